"""The BARN benchmark (Perille, Truong, Xiao and Stone, 2020), from its own folder of worlds."""

import math
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import read_text
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.worlds.clutter import grow_clumps, if_passable
from scout_learn.sim.worlds.scenario import Rules, Scenario, Split, scenario_rng

_START, _GOAL = np.array([-2.25, 3.0, 1.57]), np.array([-2.25, 13.0])
_RADIUS = 0.075
_FIELD = 5.1, 9.6  # m; the obstacles lie between these values of y
_GROWN_SHARE = 0.85  # of training episodes
_RULES = Rules("BARN", tolerance=1.0, localised=False, lidar="tidy")
# The benchmark's own robot collides by a smaller body than its data sheet's.
_CONTACT_BODIES = {(0.508, 0.432): (0.458, 0.416)}
_CYLINDER = re.compile(
    r"<model name=['\"]unit_cylinder[^>]*>\s*<static>\w+</static>\s*<pose[^>]*>\s*(\S+)\s+(\S+)"
)


class Barn:
    """Worlds 0, 6, …, 294 are the test set. Of the rest, every tenth is for validation."""

    def __init__(self, folder: Path, robot: Robot) -> None:
        self._folder, self._robot = folder, robot
        matches = (re.fullmatch(r"world_(\d+)", path.stem) for path in folder.glob("world_*.world"))
        numbers = sorted(int(match[1]) for match in matches if match and int(match[1]) < 300)
        others = [number for number in numbers if number % 6]
        validation = others[5::10]
        self._worlds = {
            "test": [number for number in numbers if number % 6 == 0],
            "validation": validation,
            "train": [number for number in others if number not in validation],
        }
        if not numbers:
            raise ScoutError(
                f"{folder}: holds no world_N.world files; give the BARN benchmark's folder of worlds"
            )

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        worlds = self._worlds[split]
        if not worlds:
            raise ScoutError(f"{self._folder}: holds none of BARN's {split} worlds; give the whole folder")
        circles, optimal_time = _read_world(self._folder, worlds[seed % len(worlds)])
        body = _CONTACT_BODIES.get((self._robot.length, self._robot.width))
        scenario = Scenario(
            seed=seed,
            start=_START,
            goal=_GOAL,
            time_limit=100.0,
            bounds=np.array([[-4.6, 2.0], [0.1, 13.3]]),
            circles=circles,
            rules=replace(_RULES, contact_body=body, optimal_time=optimal_time),
        )
        if split == "test":
            return scenario
        rng = scenario_rng(seed, split)
        flipped = replace(scenario, circles=_flipped(circles, rng), start=_START + rng.uniform(-0.3, 0.3, 3))
        return flipped if split == "validation" else self._varied(flipped, rng)

    def _varied(self, scenario: Scenario, rng: np.random.Generator) -> Scenario:
        """A few hundred worlds are soon learnt by heart, so mostly grow new ones, and often start inside."""
        fence = scenario.circles[scenario.circles[:, 1] < _FIELD[0]]
        for _ in range(20 if rng.random() < _GROWN_SHARE else 0):
            centres = _RADIUS * (2 * grow_clumps(30, 30, rng) + (-59, 1)) + (0, _FIELD[0])
            grown = np.vstack([fence, np.column_stack([centres, np.full(len(centres), _RADIUS)])])
            among = _FIELD[0] - 0.6, _FIELD[1] - 1
            if varied := if_passable(replace(scenario, circles=grown), self._robot, among, rng):
                return varied
        return scenario


def score(success: Array, time: Array, optimal_time: Array) -> Array:
    """The benchmark's score of each run; at most 0.5."""
    return success * optimal_time / np.clip(time, 2 * optimal_time, 8 * optimal_time)


def _flipped(circles: Array, rng: np.random.Generator) -> Array:
    x, y, radius = circles.T
    x = 2 * _START[0] - x if rng.random() < 0.5 else x
    y = np.where(y > _FIELD[0], sum(_FIELD) - y, y) if rng.random() < 0.5 else y
    return np.column_stack([x, y, radius])


@cache
def _read_world(folder: Path, number: int) -> tuple[Array, float]:
    """The cylinders, and the time that the reference path takes at 2 m/s."""
    world, reference = folder / f"world_{number}.world", folder / "path_files" / f"path_{number}.npy"
    try:
        centres = np.array(_CYLINDER.findall(read_text(world, max_megabytes=20)), float)
        circles = np.column_stack([centres[:, 0], centres[:, 1], np.full(len(centres), _RADIUS)])
        path = np.vstack([_START[:2], 0.15 * np.load(reference) + (-4.575, 5.075), _GOAL])
    except (OSError, ValueError, IndexError, EOFError) as error:
        raise ScoutError(f"{world}: not a BARN world with its path in {reference}: {error}") from error
    return circles, sum(map(math.dist, path, path[1:])) / 2
