"""A stretch of a recorded drive, rebuilt: a small map, the driver's way through it, and what moved."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scout_learn.core.records import Motion
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array


class Cell(IntEnum):
    UNSEEN = 0
    FREE = 1  # a beam that returned has crossed it, or the robot has
    WALL = 2
    OPEN = 3  # only beams that never returned have crossed it, which is no proof that it is free


@dataclass(frozen=True, eq=False)
class Scene:
    """Everything is in the odom frame as it stood at the first scan."""

    bag: Path
    cells: Array  # (rows, columns) of `Cell`, row 0 at the bottom
    origin: Array  # (2,) the lower-left corner
    resolution: float  # m a cell
    fidelity: float  # the share of held-out scans' returns within 4 m that the walls give back within 10 cm
    people: Array  # (P, 6) what moved, each as `Person.pacing` takes it
    takeover: bool  # whether a human took over from a policy here
    time: Array  # (N,) s since the bag began
    pose: Array  # (N, 3)
    velocity: Array  # (N, 2) by those poses
    commands: Array  # (N, 2) as demonstrated; NaN where the scan is no demonstration
    ranges: Array  # (N, BINS)

    @cached_property
    def along(self) -> Array:
        """(N,) metres driven."""
        return distance_along(self.pose)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top."""
        far = self.origin + self.resolution * np.array(self.cells.shape[::-1])
        return self.origin[0], far[0], self.origin[1], far[1]


class LidarQuality(NamedTuple):
    noise: float  # m, the standard deviation of a range
    reach: float  # m beyond which most beams that meet a wall bring nothing back
    dropout: float  # the share of beams that meet a wall within that reach, and bring nothing back


@dataclass(frozen=True, eq=False)
class Place:
    """All that one bag shows of where it was made, and by what."""

    robot: Robot
    stated: frozenset[str]  # the settings of the robot and its lidar that the user's own profile gives
    scenes: list[Scene]
    left_out: list[str]  # each stretch that could not be rebuilt, and why
    motions: list[Motion]
    lidar: LidarQuality


def distance_along(poses: Array, stride: float = 0.05) -> Array:
    """Metres driven up to each pose, counted in strides so that jitter on the spot adds nothing."""
    along, (last_x, last_y), total = [], poses[0, :2], 0.0
    for x, y in poses[:, :2].tolist():
        if (step := ((x - last_x) ** 2 + (y - last_y) ** 2) ** 0.5) >= stride:
            last_x, last_y, total = x, y, total + step
        along.append(total)
    return np.array(along)
