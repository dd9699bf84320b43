"""The obstacles round each robot: the latest scan's hits, and earlier ones that were not seen to go."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.rows import Items
from scout_learn.core.sensing.scan import BIN_DIRECTIONS, BIN_WIDTH, BINS, Scan, bin_of
from scout_learn.core.types import Array

_REACH = 8.0  # m within which hits are kept
SAME_PLACE = np.float32(0.05)  # m of range between a hit and a beam that finds it again
_MOST_BLUR = 0.06  # m


@dataclass
class Hits(Items):
    """All robots' hits in flat arrays, each in its own robot's frame."""

    place: Array  # (M,) x + iy
    age: Array  # (M,) s since a beam last found it
    seen_from: Array  # (M,) m away, at that time
    moves: Array  # (M,) it is on something that walks, and will have left by the next scan

    @classmethod
    def of(cls, places: Array, moving: Array | None = None) -> "Hits":
        """Just seen at `places` (N, BINS); NaN is none. `moving` has the same shape."""
        distance = np.abs(places)
        kept = (distance < _REACH).ravel().nonzero()[0]
        moves = np.zeros(len(kept), bool) if moving is None else moving.take(kept)
        return cls(
            kept // BINS, places.take(kept), np.zeros(len(kept), np.float32), distance.take(kept), moves
        )

    @classmethod
    def of_bins(cls, ranges: Array) -> "Hits":
        return cls.of(np.fmin(ranges, 2 * _REACH) * BIN_DIRECTIONS)

    def carried(self, turn: Array, shift: Array) -> "Hits":
        """Seen from other poses; see `change_of_frame`."""
        place = self.place * turn.take(self.robot) + shift.take(self.robot)
        return Hits(self.robot, place, self.age, self.seen_from, self.moves)

    @property
    def blur(self) -> Array:
        """The radius of each. One that is only remembered stands for all that its bin held."""
        return np.minimum(self.seen_from * (BIN_WIDTH / 2), _MOST_BLUR) * (self.age > 0)

    def unanswered(self, scan: Scan, dt: float) -> "Hits":
        """Those on things that stand, which the scan's beams neither found again nor passed through."""
        distance, beams = scan.towards(self.robot, self.place)
        reached = (beams > distance - SAME_PLACE) & (beams < np.inf)
        found = (reached & (beams < distance + SAME_PLACE)).any(axis=0) & (distance >= scan.lidar.range_min)
        # One beam with no return, or none there at all, may be the one that points at it.
        passed = reached.any(axis=0) & (beams < np.inf).all(axis=0)
        old = self.only(np.flatnonzero(~(found | passed | self.moves)))
        old.age += dt
        return old

    def filled_in(self, ranges: Array) -> Array:
        """Binned ranges (N, BINS) with these hits put in."""
        ranges = ranges.copy()
        np.minimum.at(ranges.ravel(), self.robot * BINS + bin_of(self.place), np.abs(self.place))
        return ranges
