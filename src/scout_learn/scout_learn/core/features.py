"""What a policy observes, and how a model sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.scan import BIN_ANGLES, BINS, MIRRORED_BINS, coverage
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array

GOAL_REACH = 4.0  # m; a goal farther than this gives a direction only
LOOK_AHEAD = 1.5  # m along a route to the point that serves as the goal
_HALF_CLOSE = np.float32(0.5)  # m; the range at which closeness is one half
_BEARINGS = np.stack([np.cos(BIN_ANGLES), np.sin(BIN_ANGLES), BIN_ANGLES / np.pi], 1).astype(np.float32)


class Observation(NamedTuple):
    """A batch of robots, each in its own base frame. One robot is a batch of one."""

    ranges: Array  # (N, BINS), as `core.scan` defines them
    goal: Array  # (N, 2) m; NaN where there is none
    velocity: Array  # (N, 2) m/s and rad/s, from odometry

    @classmethod
    def joined(cls, batches: Iterable["Observation"]) -> "Observation":
        return cls(*map(np.concatenate, zip(*batches, strict=True)))

    def take(self, rows: Array | slice) -> "Observation":
        return Observation(*(part[rows] for part in self))

    def mirrored(self) -> "Observation":
        """The same scenes with left and right swapped."""
        flip = np.array([1, -1], np.float32)
        return Observation(self.ranges[:, MIRRORED_BINS], self.goal * flip, self.velocity * flip)


@dataclass(frozen=True, kw_only=True)
class Features(BaseSettings):
    """Observation → model inputs. These settings travel with the weights."""

    reach: float = setting(6.0, "hits beyond this count as open space", unit="m", low=0.5, high=200)
    unseen: tuple[int, ...] = setting((), "bins that the model ignores", low=0, high=BINS - 1)
    nearest: bool = setting(False, "add the closeness and bearing of the nearest hit")
    goal: bool = setting(True, "add the direction and distance of the goal")
    velocity: bool = setting(False, "add the measured velocity")

    @classmethod
    def for_robot(cls, robot: Robot, **choices: bool) -> "Features":
        """Within what the profile's lidar can see."""
        unseen = tuple(np.flatnonzero(~coverage(robot)).tolist())
        return cls.parse({"reach": min(cls.reach, 0.95 * robot.lidar.range_max), "unseen": unseen, **choices})

    def __call__(self, observation: Observation) -> Array:
        """(N, inputs) float32. The first BINS are closeness: 1 is touching, and so is unknown."""
        closeness = np.fmin(_HALF_CLOSE / (np.minimum(observation.ranges, self.reach) + _HALF_CLOSE), 1)
        if self.unseen:
            closeness[:, self.unseen] = 0
        columns = [closeness]
        if self.nearest:
            hits = np.where(closeness < 1, closeness, 0)
            columns += [hits.max(axis=1, keepdims=True), _BEARINGS[hits.argmax(axis=1)]]
        if self.goal:
            distance = np.hypot(observation.goal[:, :1], observation.goal[:, 1:]) + 1e-6
            columns += [observation.goal / distance, np.minimum(distance / GOAL_REACH, 1)]
        if self.velocity:
            columns.append(observation.velocity)
        return np.concatenate(columns, axis=1, dtype=np.float32)
