"""Policies as users write them, and quick models and worlds to evaluate."""

import ctypes
import os
import random
import time
from pathlib import Path

import numpy as np
from PIL import Image

from scout_learn.core.models.features import Features
from scout_learn.core.models.network import Network
from scout_learn.core.models.policy import CommandGrid, LearnedPolicy
from scout_learn.core.robot import load_robot
from scout_learn.core.sensing.scan import BINS


def seek(observation):
    bearing = np.arctan2(observation.goal[1], observation.goal[0])
    return 0.8 * max(np.cos(bearing), 0), 2 * bearing


def fussy(observation):
    print("thinking")
    if observation.goal[1] > 2:
        raise RuntimeError("too far left")
    return seek(observation)


def speechless(observation):
    return None


def jittery(observation):
    return np.multiply(seek(observation), random.uniform(0.5, 1))


class Tiring:
    def __init__(self):
        self.steps = 0

    def __call__(self, observation):
        self.steps += 1
        if self.steps == 3:
            raise SystemExit("<b>tired</b>")
        return 0, 0


def hang():
    ctypes.PyDLL(None).sleep(1000)  # in C, and holding the interpreter's lock


MISHAPS = {
    "raise": lambda: 1 / 0,
    "dawdle": lambda: time.sleep(0.5),
    "hang": hang,
    "exit": lambda: os._exit(0),
}


def moody(observation):
    """A file such as mood.hang causes that mishap, once. Only that call asks to turn."""
    Path("pid").write_text(str(os.getpid()))
    if mood := next(Path().glob("mood.*"), None):
        mood.unlink()
        MISHAPS[mood.suffix[1:]]()
        return 0.3, 1.0
    return 0.3, 0.0


class Counting:
    """Its speed depends on all that it has seen."""

    def __init__(self):
        self.steps, self.total = 0, 0.0

    def __call__(self, observation):
        self.steps, self.total = self.steps + 1, self.total + observation.goal[0]
        return 0.5 + 0.3 * np.sin(self.total), 0


class Unlucky(Counting):
    """The episodes whose first goals are listed in `mishaps.npz` meet one each."""

    def __call__(self, observation):
        if not self.steps:
            self.first = observation.goal
        for step, (name, goal) in enumerate(np.load("mishaps.npz").items() if self.steps < 8 else (), 2):
            if step == self.steps and np.allclose(goal, self.first):
                MISHAPS[name]()
        return super().__call__(observation)


def save_seeker(path, robot="scout"):
    """A linear model that steers to the goal, with small weights on the scan so that rounding matters."""
    weights = np.random.default_rng(0).normal(0, 0.01, (BINS + 3, 2)).astype(np.float32)
    weights[BINS : BINS + 2] = [[0.8, 0], [0, 2]]
    network, profile = Network(((weights, np.zeros(2, np.float32)),)), load_robot(robot)
    LearnedPolicy(Features(), network, profile, CommandGrid.spanning(-profile.limits, profile.limits)).save(
        path
    )
    return path


def save_room(folder, absolute=False):
    """A small map with a pillar. Its YAML may name the image by an absolute path."""
    pixels = np.full((50, 60), 254, np.uint8)
    pixels[20:30, 25:35] = 0
    Image.fromarray(pixels).save(folder / "room.pgm")
    image = folder / "room.pgm" if absolute else "room.pgm"
    (folder / "room.yaml").write_text(
        f"image: {image}\nresolution: 0.1\norigin: [1, -2, 0.5]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"
    )
    return folder / "room.yaml"
