"""Whether the scans and odometry tell the same story. The pilot and `scout inspect` both ask this."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scout_learn.core.reasons import Reason
from scout_learn.core.rows import Rows
from scout_learn.core.sensing.odometry import MAX_AGE, motion_between
from scout_learn.core.sensing.prediction import Findings, View, choose_view, compare
from scout_learn.core.sensing.scan import BIN_ANGLES, BINS, with_neighbours
from scout_learn.core.sensing.views import KEPT, Views
from scout_learn.core.types import Array

_CLEAR_STEP = np.array([0.1, 0.2])  # m and rad
_REPEATED_FOR = 0.25  # s; some drivers send every scan twice
_BRAKING = 2.5  # s after a stop, from which any motion is someone else's doing
_OPEN_FIELD_GRACE = 1.0  # s of empty scans allowed once the last hits have passed behind the robot
_FROZEN_BINS = BINS // 4 - 4  # a quarter of the circle, less its edges
_ENDS = np.array([[0], [BINS // 2]]) + np.arange(-1, 2)
_AHEAD = np.abs(BIN_ANGLES) < 2


class Reading(NamedTuple):
    """A batch of scans, each with the odometry that came with it."""

    ranges: Array  # (N, BINS)
    scan_pose: Array  # (N, 3) when the scan was taken
    velocity: Array  # (N, 2) as reported
    scan_age: Array  # (N,)
    dt: Array  # (N,)
    measured: Array  # (N,) the pose is odometry's, and no guess from the commands


@dataclass
class Doubts(Rows):
    """What the comparisons with earlier views have shown, held until it is disproved."""

    dark: Array  # (N, BINS) the bins that stopped answering together
    unexplained: Array  # (N,) views in a row that no motion explains
    disagreement: Array  # (N,) the `Reason`, or zero

    @classmethod
    def start(cls, robots: int) -> "Doubts":
        return cls(np.zeros((robots, BINS), bool), np.zeros(robots, int), np.zeros(robots, np.uint8))

    def weigh(self, rows: Array, found: Findings, moved: Array, measured: Array | bool) -> Array:
        """Takes in what was found for these rows, and returns those with a fresh disagreement."""
        self.dark[rows] |= found.dark
        self.unexplained[rows] = (self.unexplained[rows] + 1) * found.unexplained
        # A robot that has stopped gives no new evidence, so the fault holds until someone moves it.
        self.disagreement[rows[found.explained & moved]] = 0
        fault = np.where(self.unexplained[rows] > 1, Reason.SCANS_DISAGREE_WITH_ODOMETRY, found.contradiction)
        new = (fault > 0) & measured
        self.disagreement[rows[new]] = fault[new]
        return rows[new]

    def doubt(self, sees: Array) -> Array:
        """The `Reason` (N,) to doubt scans that have a return in these bins, or zero."""
        if not np.count_nonzero(self.dark):
            return self.disagreement
        self.dark[2 * (self.dark & sees).sum(axis=1) > self.dark.sum(axis=1)] = False
        return np.where(self.dark.any(axis=1), np.uint8(Reason.LIDAR_PARTLY_BLIND), self.disagreement)


@dataclass
class ScanCheck(Doubts):
    """Checks scans against the ones before them, carried by odometry."""

    ranges: Array  # (N, BINS) of the last scan
    scan_pose: Array  # (N, 3) where those ranges were first seen
    lively: Array  # (N,) nearly every range has once changed from one scan to the next, as real ones do
    repeated_for: Array  # (N,) s
    blind_for: Array  # (N,) s; infinite unless the last hits were all behind the robot
    disagreed_for: Array  # (N,) s

    @classmethod
    def start(cls, robots: int) -> "ScanCheck":
        return cls(
            **vars(Doubts.start(robots)),
            ranges=np.full((robots, BINS), np.nan, np.float32),
            scan_pose=np.zeros((robots, 3)),
            lively=np.zeros(robots, bool),
            repeated_for=np.zeros(robots),
            blind_for=np.full(robots, np.inf),
            disagreed_for=np.zeros(robots),
        )

    def check(self, now: Reading, views: Views, due: Array, in_control: bool) -> Array:
        """The fault (N,) of each scan. Those of the rows `due` are also held against `views`."""
        fault, sees = np.zeros(len(now.dt), np.uint8), np.isfinite(now.ranges)
        fault[now.scan_age < -MAX_AGE] = Reason.ODOMETRY_LATE
        fault[now.scan_age > MAX_AGE] = Reason.SCANS_LATE
        fault[self.is_frozen(now, sees)] = Reason.SCANS_FROZEN
        if np.count_nonzero(fault):  # such scans cannot be placed, and would go on to contradict sound ones
            views.clear(fault > 0)
        self.disagreed_for += now.dt
        if len(rows := due[self.repeated_for[due] == 0]):
            self._review(now, views, rows, _BRAKING if in_control else 0)
        fault = np.maximum(fault, self.doubt(sees))
        fault[self.is_blind(now, sees)] = Reason.LIDAR_BLIND
        return fault

    def ends(self, ranges: Array) -> Array:
        """The ranges (N, 2) straight ahead and behind; NaN from a real lidar that is repeating itself."""
        return np.where(
            (self.lively & (self.repeated_for > 0))[:, None], np.nan, ranges[:, _ENDS].min(axis=2)
        )

    def is_frozen(self, now: Reading, sees: Array) -> Array:
        """A simulated lidar with no noise repeats itself too: at rest, and in part beside a straight wall."""
        equal = (now.ranges == self.ranges) & sees
        repeats, returns = equal.sum(axis=1, dtype=np.int16), sees.sum(axis=1, dtype=np.int16)
        if not self.lively.all():
            self.lively |= (10 * repeats < returns) & np.isfinite(self.ranges).any(axis=1)
        same = (repeats == returns) & (returns > 0) & (self.lively | now.measured)
        if repeats.max() >= _FROZEN_BINS:  # single ranges stay the same by chance, but not five side by side
            runs = with_neighbours(with_neighbours(equal, np.minimum), np.minimum)
            same |= self.lively & (runs.sum(axis=1) >= _FROZEN_BINS)
        self.ranges, self.repeated_for = now.ranges, (self.repeated_for + now.dt) * same
        self.scan_pose = np.where(same[:, None], self.scan_pose, now.scan_pose)
        if not np.count_nonzero(same):
            return same
        moved = (motion_between(self.scan_pose, now.scan_pose) > _CLEAR_STEP).any(axis=1)
        return moved & (self.repeated_for > _REPEATED_FOR)

    def is_blind(self, now: Reading, sees: Array) -> Array:
        """An empty scan is a fault, unless the robot has just driven out past the last thing in view."""
        empty = ~np.any(sees, axis=1)
        self.blind_for = np.where(empty, self.blind_for + now.dt, np.where(sees @ _AHEAD, np.inf, 0))
        if not np.count_nonzero(empty):
            return empty
        return empty & ((self.blind_for > _OPEN_FIELD_GRACE) | np.isnan(now.ranges).all(axis=1))

    def _review(self, now: Reading, views: Views, rows: Array, hold: float) -> None:
        scans = View(now.ranges[rows], now.scan_pose[rows], now.velocity[rows, 1])
        kept = views.poses[rows[:, None], views.slots(rows[:, None], np.arange(KEPT))]
        back, under_way = choose_view(kept, scans.pose)
        slots = rows, views.slots(rows, back)
        found = compare(View(views.ranges[slots], views.poses[slots], views.turn_rates[slots]), scans)
        moved = under_way & (self.disagreed_for[rows] > hold)
        self.disagreed_for[self.weigh(rows, found, moved, now.measured[rows])] = 0
