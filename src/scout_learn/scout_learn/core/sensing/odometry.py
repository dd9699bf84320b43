"""Where the robot was a moment ago, and how to carry what it saw from there."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.geometry import wrap
from scout_learn.core.rows import Rows
from scout_learn.core.types import Array

MAX_AGE = 0.6  # s by which a scan and odometry may be apart
_SPACING = 0.08  # s, at least, between the poses kept
_KEPT = round(MAX_AGE / _SPACING) + 2
_LEAP = np.array([0.15, 0.3])  # m and rad between two poses, beyond what the speed explains


def change_of_frame(start: Array, end: Array) -> tuple[Array, Array]:
    """`turn` and `shift`: a point x + iy seen from `start` is at `point * turn + shift` from `end`."""
    apart = start - end
    shift = (apart[..., 0] + 1j * apart[..., 1]) * np.exp(-1j * end[..., 2])
    return np.exp(1j * apart[..., 2]).astype(np.complex64), shift.astype(np.complex64)


def motion_between(start: Array, end: Array) -> Array:
    """The distance and the angle (..., 2) between poses."""
    apart = end - start
    apart[..., 1] = np.hypot(apart[..., 0], apart[..., 1])
    apart[..., 2] = np.abs(wrap(apart[..., 2]))
    return apart[..., 1:]


def is_leap(moved: Array, fastest: Array, elapsed: Array) -> Array:
    """Whether a distance and a turn (N, 2) are more than a robot can make at these speeds (N, 2)."""
    too_far = moved > _LEAP + 2 * fastest * elapsed
    return too_far[:, 0] | too_far[:, 1]


@dataclass
class Trail(Rows):
    """The last poses, newest first."""

    poses: Array  # (N, kept, 3); NaN before the first
    ages: Array  # (N, kept) s

    @classmethod
    def start(cls, robots: int) -> "Trail":
        return cls(np.full((robots, _KEPT, 3), np.nan), np.tile(np.arange(_KEPT, dtype=float), (robots, 1)))

    def add(self, pose: Array, age: Array, dt: float, anew: Array) -> None:
        """The rows that start `anew` have no past, as if they had stood here."""
        self.ages += dt
        spaced = (self.ages[:, 1] - self.ages[:, 0] >= _SPACING) & (self.ages[:, 0] > age + 1e-3)
        self.poses[spaced, 1:], self.ages[spaced, 1:] = self.poses[spaced, :-1], self.ages[spaced, :-1]
        self.poses[:, 0], self.ages[:, 0] = pose, age
        if np.count_nonzero(anew):
            self.poses[anew] = pose[anew, None]

    def at(self, age: Array) -> Array:
        """The poses (N, 3) that long ago. Past the newest, the last motion goes on."""
        rows, newer = np.arange(len(age)), (self.ages[:, 1:-1] < age[:, None]).sum(axis=1)
        pose, begun = self.poses[rows, newer], self.ages[rows, newer]
        step = self.poses[rows, newer + 1] - pose
        step[:, 2] = wrap(step[:, 2])
        share = (age - begun) / np.maximum(self.ages[rows, newer + 1] - begun, 0.01)
        return pose + np.minimum(share, 1)[:, None] * step
