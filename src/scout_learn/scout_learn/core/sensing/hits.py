"""The obstacles round each robot: the latest scan's hits, and earlier ones that were not seen to go."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.rows import Rows
from scout_learn.core.sensing.scan import BIN_DIRECTIONS, BIN_WIDTH, BINS, Scan, bin_of
from scout_learn.core.types import Array

_REACH = 8.0  # m within which hits are kept
SAME_PLACE = np.float32(0.05)  # m of range between a hit and a beam that finds it again
_MOST_BLUR = 0.06  # m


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
        reached = (beams > distance - SAME_PLACE) & (beams < np.inf)
        found = (reached & (beams < distance + SAME_PLACE)).any(axis=0) & (distance >= scan.lidar.range_min)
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
