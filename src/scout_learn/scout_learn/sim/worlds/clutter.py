"""Seeded clutter: clumps grown by a cellular automaton, with a goal beyond them and no route."""

import math
from dataclasses import dataclass, replace

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.worlds.planner import Field
from scout_learn.sim.worlds.scenario import Scenario, Split, scenario_rng, time_allowed, walls_round

_EASY_SHARE = 0.3  # of the worlds with a wide way through are kept


@dataclass(frozen=True)
class Clutter:
    robot: Robot

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        rng = scenario_rng(seed, split)
        while True:
            cell, (rows, columns) = self.robot.radius * rng.uniform(0.38, 0.55), rng.integers(24, 36, 2)
            centres = cell * (grow_clumps(rows, columns, rng) + 0.5)
            width, depth, before, beyond = cell * columns, cell * rows, *rng.uniform((1, 1.5), (3, 5))
            bounds = np.array([[0, -before - 1], [width, depth + beyond + 1]])
            start, goal = width * rng.uniform(0.3, 0.7, 2)
            # The far end is open, and the sides may stop where the clumps do.
            walls = walls_round(
                np.array([[0, -before - rng.uniform(1, 3)], [width, depth + rng.choice([0, 9])]])
            )
            blank = Scenario(
                seed,
                np.array([start, -before, rng.normal(math.pi / 2, 0.3)]),
                np.array([goal, depth + beyond]),
                time_allowed(2 * (before + depth + beyond), self.robot.max_speed),
                bounds,
                walls[[0, 1, 3]],
                np.column_stack([centres, np.full(len(centres), cell * rng.uniform(0.4, 0.7))]),
            )
            if scenario := if_passable(blank, self.robot, (-0.6, depth - 1), rng):
                return scenario


def grow_clumps(rows: int, columns: int, rng: np.random.Generator) -> Array:
    """The column and row (cells, 2) of each filled cell that a beam could reach. Both sides are filled."""
    from scipy.ndimage import binary_erosion, convolve

    filled = rng.random((rows, columns)) < rng.uniform(0.17, 0.3)
    filled[:, [0, -1]] = True
    for _ in range(rng.integers(2, 5)):
        walled = np.pad(filled.astype(int), ((0, 0), (1, 1)), constant_values=1)
        neighbours = convolve(walled, np.ones((3, 3), int), mode="constant")[:, 1:-1] - filled
        filled = (neighbours > 4) | (filled & (neighbours > 1))
    return np.argwhere(filled & ~binary_erosion(filled))[:, ::-1]


def if_passable(
    scenario: Scenario, robot: Robot, among: tuple[float, float], rng: np.random.Generator
) -> Scenario | None:
    """None if no way leads through, and mostly if a wide one does. Half start `among` these values of y.

    A pupil that is always left a wide way learns to pass narrow ones by, and circles where there is no other.
    """
    field = Field(scenario, robot)
    open_way = field.region(scenario.goal, max(0.75 * robot.radius, 0.45 * robot.width) + 0.06)
    if not field.at(open_way, scenario.start):
        return None
    wide = robot.radius + 0.08
    if rng.random() > _EASY_SHARE and field.at(field.region(scenario.goal, wide), scenario.start):
        return None
    places = field.points(open_way & (field.clearance > robot.radius + 0.04))
    places = places[(among[0] < places[:, 1]) & (places[:, 1] < among[1])]
    if rng.random() < 0.5 or not len(places):
        return scenario
    return replace(scenario, start=np.append(rng.choice(places), rng.normal(math.pi / 2, 1)))
