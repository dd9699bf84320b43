"""Seeded open floors, with a goal near or far, and perhaps a crowd."""

import math
from dataclasses import dataclass, replace

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.sim.worlds.planner import Field
from scout_learn.sim.worlds.scenario import Scenario, Split, scenario_rng, time_allowed, walls_round
from scout_learn.sim.worlds.wanderers import with_wanderers

_LEEWAY = 3.0  # m round the start and the goal that a robot may need
_OUTWARDS = np.array([[-1], [1]])


@dataclass(frozen=True)
class Squares:
    """`floor_each` gives the fewest and the most m² for each person."""

    robot: Robot
    distances: tuple[float, float] = (5.0, 12.0)  # m from start to goal
    floor_each: tuple[float, float] | None = (5.0, 30.0)

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        rng, room = scenario_rng(seed, split), self.robot.radius + 0.4
        way = rng.uniform(*self.distances) * np.exp(
            1j * rng.choice([rng.normal(0, 0.2), rng.uniform(0, math.tau)])
        )
        ends = np.array([[0, 0], [way.real, way.imag]])
        # One wall always stays within the lidar's range, or the pilot would take it for blind.
        spare = rng.uniform(room + _LEEWAY * bool(self.floor_each), 6.5, (2, 2))
        spare[0, 1] = min(spare[0, 1], max(0.7 * self.robot.lidar.range_max - abs(way.imag), room))
        bounds = np.sort(ends, axis=0) + spare * _OUTWARDS
        posts = rng.uniform(bounds[0], bounds[1], (rng.integers(6), 2))
        posts = posts[np.linalg.norm(posts[:, None] - ends, axis=2).min(axis=1) > room + 0.4]
        facing = (
            rng.choice([np.angle(way), rng.uniform(-math.pi, math.pi)])
            if self.floor_each
            else rng.uniform(-math.pi, math.pi)
        )
        scenario = Scenario(
            seed,
            np.array([0, 0, facing]),
            ends[1],
            time_allowed(abs(way), self.robot.max_speed),
            bounds,
            walls_round(bounds),
            np.column_stack([posts, rng.uniform(0.04, 0.3, len(posts))]),
        )
        if self.floor_each:
            floor_each = math.exp(rng.uniform(*np.log(self.floor_each)))
            scenario = with_wanderers(scenario, Field(scenario, self.robot), floor_each, rng, giving_way=0.2)
        return replace(scenario, bounds=np.clip(np.sort(ends, axis=0) + _LEEWAY * _OUTWARDS, *bounds))
