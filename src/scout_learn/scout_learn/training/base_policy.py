"""The policy that Scout ships, for any robot and any habits. Run this module to train it again.

Its network takes the robot and the habits as further inputs. For one robot those are constants, so
they fold into the first layer and leave an ordinary policy.
"""

import math
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scout_learn.core.models.model_file import open_model, save_model
from scout_learn.core.models.network import Network
from scout_learn.core.robot import Lidar, Robot
from scout_learn.core.types import Array
from scout_learn.sim.drivers.expert import expert_grid
from scout_learn.sim.drivers.habits import NO_HABITS, Habits
from scout_learn.sim.worlds.made_up import MadeUp
from scout_learn.training.course import Pupil
from scout_learn.training.practice import Practice
from scout_learn.training.rounds import Lesson, run_rounds
from scout_learn.workers import Task

FILE = Path(__file__).with_suffix(".npz")
HIDDEN = 256, 192, 128
_ROUNDS, _PUPILS, _EPISODES = 40, 10, 100  # pupils in a round, and episodes for each


def base_network(pupil: Pupil) -> Network:
    """The shipped network, made an ordinary one for this robot and these habits."""
    with open_model(FILE, "base") as (_, arrays):
        return _folded(
            Network.from_arrays({name: array.astype(np.float32) for name, array in arrays.items()}), pupil
        )


def _folded(network: Network, pupil: Pupil) -> Network:
    ((weights, bias), *others), traits = network.layers, _traits(pupil)
    return Network(((weights[: -len(traits)], bias + traits @ weights[-len(traits) :]), *others))


def _traits(pupil: Pupil) -> Array:
    """The robot and its habits as inputs, each held within what the network has met."""
    robot, habits = pupil.robot, pupil.habits
    speed, turn_rate = habits.top_command(robot)
    sides = np.array([habits.side == side for side in ("left", "right", "middle")])
    traits = [
        np.log(np.clip([speed, turn_rate], (0.08, 0.4), (1.3, 2))),
        np.clip([robot.length / 2 + robot.centre, robot.length / 2 - robot.centre], 0.03, 0.5),
        np.clip([robot.width / 2, robot.radius], 0.07, 0.55),
        [min(robot.delay + robot.lag + speed / robot.max_acceleration / 2, 1)],
        [1 / max(pupil.features.reach, 2), min(len(pupil.features.unseen), 60) / 60],
        sides,
        sides[:2] * min(habits.from_wall(robot), 1.5),
        [habits.room is not None, min(habits.room or 0, 0.7)],
    ]
    return np.concatenate(traits, dtype=np.float32)


def _random_pupil(rng: np.random.Generator) -> Pupil:
    def between(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    def one_of(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    width, speed, is_round = (
        between(0.16, 0.65),
        one_of(between(0.09, 0.6), rng.uniform(0.5, 1.3), rng.uniform(0.5, 1.3)),
        rng.random() < 0.3,
    )
    length = width * (1 if is_round else rng.uniform(0.75, 1.5))
    centre = one_of(0, rng.uniform(-0.28, 0.12)) * length
    lidar = Lidar(
        x=centre + one_of(0, 0, rng.uniform(-0.2, 0.3), rng.uniform(0.1, 0.5)) * length,
        field_of_view=one_of(*5 * [math.tau], *2 * [1.5 * math.pi], math.pi),
        range_max=one_of(between(2.5, 12), rng.uniform(8, 12)),
        noise=between(0.003, 0.025),
        dropout=one_of(0.01, between(0.005, 0.2), rng.uniform(0, 0.65)),
    )
    robot = Robot(
        length=length,
        width=width,
        corner_radius=width / 2 if is_round else rng.uniform(0, 0.25) * width,
        centre=centre,
        max_speed=speed,
        max_turn_rate=between(max(0.4, 1.2 * speed), 2),
        max_acceleration=between(max(0.4, speed), 3),
        max_turn_acceleration=between(2, 8),
        delay=one_of(0.05, between(0.03, 0.35)),
        lag=between(0.02, 0.2),
        lidar=lidar,
    )
    habits = Habits(
        side=one_of("left", "right", "left", "right", "middle", None, None),
        wall_distance=width / 2 + between(0.12, 1.1),
        room=one_of(None, between(0.1, 0.7), between(0.1, 0.7)),
    )
    return Pupil(robot, one_of(habits, NO_HABITS))


def _lesson(seed: int, network: Network | None) -> Lesson:
    """One random pupil's drives, and their mirror images as those of its mirror image."""
    rng = np.random.default_rng(seed)
    pupil = _random_pupil(rng)
    robot, habits = pupil.stand_in(), pupil.habits
    practice = Practice(
        MadeUp(robot, lanes=habits.side is not None),
        robot,
        "randomised" if seed % 4 == 0 else "nominal",
        None,
        "rude",
        habits,
    )
    seeds = rng.integers(2**31, size=_EPISODES).tolist()
    seen, labels = practice.demonstrate(
        seeds, pupil.policy(_folded(network, pupil)) if network else None, noise=0.4
    )
    inputs = [
        np.hstack([pupil.features(view), np.tile(_traits(who), (len(labels), 1))])
        for view, who in ((seen, pupil), (seen.mirrored(), replace(pupil, habits=habits.mirrored())))
    ]
    return np.vstack(inputs), np.vstack([labels, expert_grid(robot).mirrored(labels)])


def _syllabus(network: Network | None, rng: np.random.Generator) -> list[Task]:
    return [partial(_lesson, seed, network) for seed in rng.integers(2**31, size=_PUPILS).tolist()]


def rebuild(path: Path = FILE, rounds: int = _ROUNDS, workers: int = 0) -> None:
    def progress(stage: str, done: float) -> None:
        print(f"{stage}: {done:.0%}", file=sys.stderr)

    network, rows = run_rounds(_syllabus, HIDDEN, rounds, 0, workers, progress)
    arrays = {name: array.astype(np.float16) for name, array in network.arrays().items()}
    save_model(path, "base", {"rounds": rounds, "rows": rows}, arrays)


if __name__ == "__main__":
    rebuild()
