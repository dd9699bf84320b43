"""What a policy observes, and how a model sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scout_learn.core.models import outlook
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.company import MOVERS
from scout_learn.core.sensing.past import MIRRORED_PAST, PAST_SHAPE, as_shares
from scout_learn.core.sensing.scan import BIN_WIDTH, BINS, MIRRORED_BINS, coverage
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array

GOAL_REACH = 4.0  # m; a goal farther than this gives a direction only


class Observation(NamedTuple):
    """A batch of robots, each in its own base frame. One robot is a batch of one."""

    ranges: Array  # (N, BINS), as `core.scan` defines them
    goal: Array  # (N, 2) m; NaN where there is none
    velocity: Array  # (N, 2) m/s and rad/s, from odometry
    nearest: Array  # (N, 2) range and bearing of the lidar's nearest hit, at its full resolution
    movers: Array  # (N, MOVERS, 4) x, y, vx and vy over the ground, nearest first; NaN for the rest
    past: Array  # (N, 4, 3) where it came from; see `sensing.past`

    @classmethod
    def without_memory(cls, ranges: Array, goal: Array, velocity: Array, nearest: Array) -> "Observation":
        """Nothing moves, and it has always stood here."""
        movers = np.broadcast_to(np.float32(np.nan), (len(ranges), MOVERS, 4))
        return cls(ranges, goal, velocity, nearest, movers, np.broadcast_to(0.0, (len(ranges), *PAST_SHAPE)))

    @classmethod
    def of_scans(cls, ranges: Array) -> "Observation":
        """For features that use the scan alone."""
        return cls.without_memory(ranges, *3 * [ranges[:, :0]])

    @classmethod
    def joined(cls, batches: Iterable["Observation"]) -> "Observation":
        return cls(*map(np.concatenate, zip(*batches, strict=True)))

    def take(self, rows: Array | slice) -> "Observation":
        return Observation(*(part[rows] for part in self))

    def mirrored(self) -> "Observation":
        """The same scenes with left and right swapped."""
        flip = np.array([1, -1], np.float32)
        return Observation(
            self.ranges[:, MIRRORED_BINS],
            self.goal * flip,
            self.velocity * flip,
            self.nearest * flip,
            self.movers * np.tile(flip, 2),
            self.past * MIRRORED_PAST,
        )


@dataclass(frozen=True, kw_only=True)
class Features(BaseSettings):
    """Observation → model inputs. These settings travel with the weights."""

    reach: float = setting(6.0, "hits beyond this count as open space", unit="m", low=0.5, high=200)
    unseen: tuple[int, ...] = setting((), "bins that the model ignores", low=0, high=BINS - 1)
    sectors: int = setting(BINS, "equal sectors that the bins are pooled into", low=0, high=BINS)
    nearest: bool = setting(False, "add the range and bearing of the nearest hit")
    goal: bool = setting(True, "add the direction and distance of the goal")
    sight_line: bool = setting(False, "add how far in front of the goal the first hit towards it lies")
    velocity: bool = setting(False, "add the measured velocity")
    remembered: bool = setting(False, "see the scan with the pilot's remembered hits filled in")
    top: tuple[float, ...] = setting(
        (), "top speed and turn rate; with these, add its outlook and its past", low=1e-6
    )
    half_width: float = setting(0.0, "half the body's width, for its outlook", unit="m", low=0, high=2)

    @classmethod
    def for_robot(cls, robot: Robot, **choices: object) -> "Features":
        """Within what the profile's lidar can see."""
        unseen = tuple(np.flatnonzero(~coverage(robot)).tolist())
        return cls.parse({"reach": min(cls.reach, 0.95 * robot.lidar.range_max), "unseen": unseen, **choices})

    @property
    def symmetric(self) -> bool:
        """Whether a mirrored scan is one that this lidar could have taken, give or take an edge."""
        return len(set(self.unseen) - set(MIRRORED_BINS[self._unseen].tolist())) <= 2

    @cached_property
    def _unseen(self) -> Array:
        return np.array(self.unseen, np.intp)

    @cached_property
    def _sector_bins(self) -> Array:
        """(sectors, bins in each); the first sector is centred straight ahead."""
        width = BINS // max(self.sectors, 1)
        return width * np.arange(self.sectors)[:, None] + np.arange(width) - width // 2

    def __call__(self, observation: Observation) -> Array:
        """(N, inputs) float32. Each sector gives its closeness."""
        closeness = outlook.closeness(np.minimum(observation.ranges, self.reach))
        if self.unseen:
            closeness[:, self._unseen] = 0
        columns = [
            closeness if self.sectors == BINS else closeness[:, self._sector_bins].max(axis=2, initial=0)
        ]
        if self.nearest:  # most hand-written controllers are a function of this one hit
            columns.append(
                np.where(observation.nearest[:, :1] < self.reach, observation.nearest, (self.reach, 0))
            )
        if self.goal:
            distance = np.hypot(observation.goal[:, :1], observation.goal[:, 1:]) + 1e-6
            columns += [observation.goal / distance, np.minimum(distance / GOAL_REACH, 1)]
            if self.sight_line:  # a goal behind a wall looks like any other in the inputs above
                towards = np.arctan2(observation.goal[:, 1], observation.goal[:, 0]) / BIN_WIDTH
                hit = observation.ranges[
                    np.arange(len(towards)), np.fmax(towards, -BINS).round().astype(int), None
                ]
                columns.append(np.fmax(np.minimum(distance, min(self.reach, GOAL_REACH)) - hit, 0))
        if self.top:
            room = outlook.room_all_round(closeness, self.half_width)
            columns += [
                outlook.ways_on(room, observation.goal),
                room[:, outlook.AHEAD],
                outlook.room_among_legs(observation.ranges, closeness, self.half_width),
                outlook.encounters(observation.movers, observation.velocity[:, 0], self.top, self.half_width),
                as_shares(observation.past, self.top),
            ]
        if self.velocity:
            columns.append(observation.velocity / (self.top or 1))
        return np.concatenate(columns, axis=1, dtype=np.float32)
