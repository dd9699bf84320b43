"""The obstacles round each robot: the latest scan's hits, and earlier ones that were not seen to go."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.rows import Rows
from scout_learn.core.sensing.scan import BIN_DIRECTIONS, BIN_WIDTH, BINS, Scan, bin_of, with_neighbours
from scout_learn.core.types import Array

FORGET_AFTER = 5.0  # s, for a hit that is out of the way or may have left unseen
_REACH = 8.0  # m within which hits are kept
_NEAR = 2.0  # m within which a hit is never out of the way
_SAME_PLACE = np.float32(0.05)  # m of range between a hit and a beam that finds it again
_MOST_BLUR = 0.06  # m
_JUST_NOW = 1.1  # s in which something that moved off is still near its old place
_WALKING = 2.0  # m/s, at most
_BODY = 0.5  # m across a person


@dataclass
class Hits(Rows):
    """All robots' hits in flat arrays, each in its own robot's frame."""

    robot: Array  # (M,) its row
    place: Array  # (M,) x + iy
    age: Array  # (M,) s since a beam last found it
    seen_from: Array  # (M,) m away, at that time

    @classmethod
    def of(cls, places: Array) -> "Hits":
        """Just seen at `places` (N, BINS); NaN is none."""
        distance = np.abs(places)
        kept = (distance < _REACH).ravel().nonzero()[0]
        return cls(kept // BINS, places.take(kept), np.zeros(len(kept), np.float32), distance.take(kept))

    @classmethod
    def of_bins(cls, ranges: Array) -> "Hits":
        return cls.of(np.fmin(ranges, 2 * _REACH) * BIN_DIRECTIONS)

    def take(self, rows: Array) -> "Hits":
        """The hits of these robots, which are numbered anew."""
        numbers = np.full(max(self.robot.max(initial=0), rows.max(initial=0)) + 1, -1)
        numbers[rows] = np.arange(len(rows))
        robot = numbers[self.robot]
        return Hits(robot, self.place, self.age, self.seen_from).only(robot >= 0)

    def only(self, which: Array) -> "Hits":
        return Hits(self.robot[which], self.place[which], self.age[which], self.seen_from[which])

    def carried(self, turn: Array, shift: Array) -> "Hits":
        """Seen from other poses; see `change_of_frame`."""
        return Hits(
            self.robot, self.place * turn.take(self.robot) + shift.take(self.robot), self.age, self.seen_from
        )

    @property
    def blur(self) -> Array:
        """The radius of each. One that is only remembered stands for all that its bin held."""
        return np.minimum(self.seen_from * (BIN_WIDTH / 2), _MOST_BLUR) * (self.age > 0)

    def updated(self, scan: Scan, dt: float) -> "Hits":
        """The scan's own hits, and those of these that its beams neither found again nor passed through."""
        distance, beams = scan.towards(self.robot, self.place)
        reached = (beams > distance - _SAME_PLACE) & (beams < np.inf)
        found = (reached & (beams < distance + _SAME_PLACE)).any(axis=0) & (distance >= scan.lidar.range_min)
        # One beam with no return, or none there at all, may be the one that points at it.
        passed = reached.any(axis=0) & (beams < np.inf).all(axis=0)
        old = self.only(np.flatnonzero(~(found | passed)))
        old.age += dt
        return Hits(
            *map(np.concatenate, zip(vars(old).values(), vars(Hits.of(scan.hits)).values(), strict=True))
        )

    def filled_in(self, ranges: Array) -> Array:
        """Binned ranges (N, BINS) with the remembered hits put in."""
        old, ranges = self.only(np.flatnonzero(self.age)), ranges.copy()
        np.minimum.at(ranges.ravel(), old.robot * BINS + bin_of(old.place), np.abs(old.place))
        return ranges

    def thinned(self, rows: Array, scan: Scan, newcomers: Array) -> "Hits":
        """Without the hits of these robots that have moved off, may have left unseen, or are out of the way.

        `newcomers` (rows, BINS) are the places where something has just come; NaN elsewhere.
        """
        numbers = np.full(len(scan.ranges), -1)
        numbers[rows] = np.arange(len(rows))
        which = np.flatnonzero((self.age > 0) & (numbers[self.robot] >= 0))
        old = self.only(which)
        row, distance = numbers[old.robot], np.abs(old.place)
        gone = distance > np.maximum(old.seen_from + _BODY, _NEAR)
        if (aged := old.age > FORGET_AFTER).any():
            beside = _beside_holes(scan.ranges[rows])[row, bin_of(old.place)]
            gone |= beside > np.maximum(0.7 * scan.lidar.range_max, 2 * distance)
        gone &= aged
        young = np.flatnonzero((old.age < _JUST_NOW) & np.any(~np.isnan(newcomers), axis=1)[row])
        apart = np.abs(newcomers[row[young]] - old.place[young, None])
        gone[young] = (apart < _BODY + _WALKING * np.minimum(old.age[young, None], 0.5)).any(axis=1)
        kept = np.ones(len(self.age), bool)
        kept[which[gone & (scan.towards(old.robot, old.place)[0] > scan.lidar.range_min + _SAME_PLACE)]] = (
            False
        )
        return self.only(kept)


def _beside_holes(ranges: Array) -> Array:
    """For each bin (N, BINS) with no return, the range that the returns to either side lead one to expect.

    If that is far, there may just be nothing in range. A hole in something near is a dark patch.
    """
    ring = np.tile(ranges, 3)
    index, answers = np.arange(3 * BINS), ring != np.inf
    before = np.maximum.accumulate(np.where(answers, index, 0), axis=1)
    after = np.minimum.accumulate(np.where(answers, index, index[-1])[:, ::-1], axis=1)[:, ::-1]
    expected = np.where(answers, 0, np.inf)
    for side, outwards in (before, -1), (after, 1):
        edge, next_out = (
            np.take_along_axis(ring, at, axis=1) for at in (side, (side + outwards) % len(index))
        )
        receding = np.fmin(np.fmax(edge - next_out, 0), edge / 2)  # as a wall does down a corridor
        expected = np.minimum(expected, np.where(np.abs(side - index) < BINS // 4, edge + receding, np.inf))
    return with_neighbours(expected[:, BINS : 2 * BINS], np.maximum)  # the bins at its edges are part hole
