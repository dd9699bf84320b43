"""Seeded offices: rooms joined by narrow doors and full of furniture, with a route between random places."""

import math
from dataclasses import dataclass, replace

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.worlds.planner import routed
from scout_learn.sim.worlds.scenario import Scenario, Split, scenario_rng

_CORNERS = np.array([-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j]) / 2  # clockwise, so that a box is seen from outside


@dataclass(frozen=True)
class Rooms:
    robot: Robot

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        rng, width = scenario_rng(seed, split), self.robot.width
        # The walls' lines: three rooms by two.
        spans = rng.uniform(0.7, rng.choice([3.5, 7]), 3), rng.uniform(0.7, 4, 2)
        xs, ys = (np.append(0, (2 * self.robot.radius + span).cumsum()) for span in spans)
        size, goal = complex(xs[-1], ys[-1]), complex(xs[1] + xs[2], ys[1]) / 2
        partitions = [(x + 1j * ys[row], x + 1j * ys[row + 1]) for x in xs[1:3] for row in range(2)]
        partitions += [(xs[column] + 1j * ys[1], xs[column + 1] + 1j * ys[1]) for column in range(3)]
        fixed = [_box(size / 2, size.real, size.imag, 1)[::-1]]
        for start, end in partitions:
            fixed += _partition(start, end, width + 0.15 + rng.exponential(0.35), rng)

        def spots(most: int) -> Array:
            places = rng.uniform(0, (size.real, size.imag), (rng.integers(most), 2)).view(complex)[:, 0]
            return places[np.abs(places - goal) > self.robot.radius + 1]

        things = [
            _box(
                spot,
                rng.uniform(0.15, 1.5),
                rng.uniform(0.15, 0.8),
                1j ** rng.choice([0, 1, rng.uniform(0, 2)]),
            )
            for spot in spots(12)
        ]
        legs, corners = spots(20), np.array(fixed + things)
        blank = Scenario(
            seed,
            np.zeros(3),
            np.array([goal.real, goal.imag]),
            math.inf,
            np.array([[0, 0], [size.real, size.imag]]),
            np.stack([corners, np.roll(corners, -1, 1)], 2).reshape(-1, 2).view(float),
            np.column_stack([legs.real, legs.imag, 0.02 + rng.exponential(0.05, len(legs))]),
            furniture=4 * len(things),
        )
        scenario = routed(blank, self.robot, rng, longest=14.0, anywhere=True)
        return replace(scenario, look_ahead=rng.uniform(1.0, 2.0))


def _partition(start: complex, end: complex, door: float, rng: np.random.Generator) -> list[Array]:
    """The wall on either side of a door. Some rooms run into each other."""
    length, thickness = abs(end - start), rng.uniform(0.05, 0.3)
    if door > length - 0.3 or rng.random() < 0.2:
        return []
    direction, jamb = (end - start) / length, rng.uniform(0.15, length - door - 0.15)
    parts = (0, jamb), (jamb + door, length)
    return [_box(start + direction * (a + b) / 2, b - a, thickness, direction) for a, b in parts]


def _box(centre: complex, length: float, width: float, direction: complex) -> Array:
    return centre + direction * (_CORNERS.real * length + 1j * _CORNERS.imag * width)
