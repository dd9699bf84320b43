"""The tables that pass between the simulator, the logs and the learners."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from scout_learn.core.models.features import Observation
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array

GoalSource = Literal["plan", "goal_pose", "hindsight", "none"]


def _check_lengths(*columns: Array | None) -> None:
    if len({len(column) for column in columns if column is not None}) > 1:
        raise ValueError("a record's columns differ in length")


@dataclass(frozen=True)
class Demonstrations:
    """One bag's scans in time order, each with the command that answered it."""

    robot: Robot  # with the mount and self-hits that binned the scans
    goal_source: GoalSource
    time: Array  # (N,) s since the bag began
    episode: Array  # (N,) counts up at each gap, time jump or odometry reset
    observation: Observation
    commands: Array  # (N, 2) as demonstrated

    def __post_init__(self) -> None:
        _check_lengths(self.time, self.episode, *self.observation, self.commands)


@dataclass(frozen=True)
class Motion:
    """One unbroken stretch of commands and poses, on one clock."""

    command_time: Array  # (C,) s, ascending
    commands: Array  # (C, 2) as applied, each until the next; a base's timeout is a zero, a refused one NaN
    pose_time: Array  # (P,) s, ascending
    poses: Array  # (P, 3)

    def __post_init__(self) -> None:
        _check_lengths(self.command_time, self.commands)
        _check_lengths(self.pose_time, self.poses)


@dataclass(frozen=True)
class Trace:
    """One simulated episode, a row a scan, one period of the lidar apart."""

    scans: Array  # (T, beams) as the lidar sent them
    odometry: Array  # (T, 3) in the odom frame
    velocity: Array  # (T, 2) by odometry
    goal: Array  # (T, 2) in the odom frame
    demonstrated: Array  # (T, 2) the pilot's answer to the scan
    applied: Array  # (T, 2) what the base was sent: the same, plus any injected noise
    pose: Array  # (T, 3) ground truth, in the map frame
    people: Array  # (T, people, 3) x, y and radius, in the map frame
    blocked: Array | None = None  # (T,) ground truth for the detector
    scan_age: float = 0.0  # s by which the scans came late

    def __post_init__(self) -> None:
        _check_lengths(*(column for column in vars(self).values() if isinstance(column, np.ndarray)))
