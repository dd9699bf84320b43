"""Whether odometry agrees with itself, and with the commands."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.reasons import Reason
from scout_learn.core.rows import Rows
from scout_learn.core.sensing.odometry import MAX_AGE, is_leap, motion_between
from scout_learn.core.types import Array

_CLEAR_MOTION = np.array([0.04, 0.4])  # m/s and rad/s
_FROZEN_FOR = 0.5  # s of a reported speed with no change of pose
_IGNORED_FOR = 1.5  # s of a command with none; a slow base takes half of that to start
_SEEN_STANDING_FOR = 8.0  # s instead, where the lidar shows that the robot really stands still
_STANDING = 0.1  # m of range


@dataclass
class Odometer(Rows):
    pose: Array  # (N, 3) as last reported
    speed: Array  # (N, 2) the greater of the last reported and the last measured
    idle_for: Array  # (N, 2, 2) s in which the pose stood still, against [reported, commanded][advance, turn]
    ends: Array  # (N, 2) the ranges ahead and behind when it last moved, or was not told to
    fault: Array  # (N,) holds until the pose moves again

    @classmethod
    def start(cls, robots: int) -> "Odometer":
        pose, (speed, ends) = np.full((robots, 3), np.nan), np.zeros((2, robots, 2))
        return cls(pose, speed, np.zeros((robots, 2, 2)), ends, np.zeros(robots, np.uint8))

    def check(self, pose: Array, velocity: Array, dt: Array, command: Array, ends: Array) -> Array:
        """The fault (N,) of each pose. `command` was sent since the last, or is zero if that is unknown."""
        moved, dt = motion_between(self.pose, pose), dt[:, None]
        expected, rate = np.abs(np.array([velocity, command])).transpose(1, 0, 2), moved / dt
        leapt = is_leap(moved, np.maximum(self.speed, expected.max(axis=1)), np.minimum(dt, MAX_AGE))
        idle = (expected > _CLEAR_MOTION) & (rate[:, None] < 0.1 * np.minimum(expected, 0.5))
        self.ends = np.where(idle[:, 1].any(axis=1, keepdims=True), self.ends, ends)
        self.idle_for *= idle
        if np.count_nonzero(self.fault):
            self.fault[(rate > _CLEAR_MOTION).any(axis=1) & ~idle.any(axis=(1, 2))] = 0
        if np.count_nonzero(idle):
            waited: Array = idle * np.minimum(dt, _FROZEN_FOR / 2)[:, None]
            waited[(np.abs(ends - self.ends) < _STANDING).any(axis=1), 1] *= _IGNORED_FOR / _SEEN_STANDING_FOR
            self.idle_for += waited
            self.fault[self.idle_for[:, 1].max(axis=1) > _IGNORED_FOR] = Reason.BASE_DOES_NOT_MOVE
            self.fault[self.idle_for[:, 0].max(axis=1) > _FROZEN_FOR] = Reason.ODOMETRY_FROZEN
        self.pose = np.where(np.isnan(pose), self.pose, pose)
        self.speed = np.fmax(expected[:, 0], rate * ~leapt[:, None])
        return np.where(leapt, np.uint8(Reason.ODOMETRY_JUMPED), self.fault)
