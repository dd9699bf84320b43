"""One episode's world and task."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np

from scout_learn.core.control.route import LOOK_AHEAD
from scout_learn.core.types import Array
from scout_learn.sim.engine.occupancy import Occupancy

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")

PERSON_RADIUS = 0.22  # m


class Person(NamedTuple):
    track: Array  # (T, 3) x, y and the room there is to step aside
    spacing: float  # s between its points
    clock: float = 0.0  # s along it at the start; negative for someone who has yet to appear
    onwards: int = 1  # or -1, for someone who is walking it backwards
    gives_way: bool = True
    returns: bool = True  # at either end it turns round; else it is gone

    @classmethod
    def pacing(cls, x0: float, y0: float, x1: float, y1: float, share: float, speed: float) -> "Person":
        """Between two places, from this share of the way along, at this signed speed."""
        duration = math.dist((x0, y0), (x1, y1)) / abs(speed)
        return cls(np.array([[x0, y0, 0], [x1, y1, 0]]), duration, share * duration, 1 if speed > 0 else -1)


@dataclass(frozen=True)
class Rules:
    """How an episode is run and judged. A benchmark brings its own."""

    benchmark: str | None = None
    tolerance: float = 0.5  # m from the goal that counts as arriving
    localised: bool = True  # the goal is kept in place as odometry drifts; else it is fixed in the odom frame
    lidar: Literal["tidy", "rude"] = "rude"  # unless the user says
    bumps_count: bool = True  # someone walking into the robot ends the episode, as its driving into them does
    contact_body: tuple[float, float] | None = None  # length and width, if not the profile's
    optimal_time: float = math.nan  # s, for a benchmark's score


@dataclass(frozen=True, eq=False)
class Scenario:
    """Everything is in the map frame."""

    seed: int  # also keys the episode's sensor noise, slip and floor
    start: Array  # (3,)
    goal: Array  # (2,)
    time_limit: float  # s
    bounds: Array  # (2, 2): the lower-left and upper-right corners of where the robot may need to go
    # (S, 4) from (x, y) to (x, y), each seen only from its left side
    walls: Array = field(default_factory=lambda: np.zeros((0, 4)))
    circles: Array = field(default_factory=lambda: np.zeros((0, 3)))  # (C, 3) x, y, radius
    people: tuple[Person, ...] = ()
    occupancy: Occupancy | None = None
    rules: Rules = Rules()
    route: Array | None = None  # (L, 2); if given, the pilot's goal is a look-ahead point on it
    look_ahead: float = LOOK_AHEAD
    blocked_at: Array | None = None  # (2,) the last reachable point, where the goal cannot be reached
    blockage: Array | None = None  # (2, 2) the ends of a line across the corridor, where a blockage begins
    furniture: int = 0  # how many of the last walls are the sides of things that stand about


class Worlds(Protocol):
    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        """The same scenario for the same arguments. No two splits share one."""


def scenario_rng(seed: int, split: Split) -> np.random.Generator:
    return np.random.default_rng([SPLITS.index(split), seed])


def walls_round(bounds: Array) -> Array:
    """The four walls of a room between two corners, from the bottom one on."""
    corners = np.column_stack([bounds[[0, 1, 1, 0], 0], bounds[[0, 0, 1, 1], 1]])
    return np.hstack([corners, np.roll(corners, -1, axis=0)])


def time_allowed(distance: float, max_speed: float) -> float:
    return 15 + 3 * distance / min(max_speed, 1.0)
