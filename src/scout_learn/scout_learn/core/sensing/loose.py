"""Which of a scan's hits may belong to something that moves."""

from typing import NamedTuple

import numpy as np

from scout_learn.core.sensing.odometry import change_of_frame
from scout_learn.core.sensing.scan import BIN_WIDTH, BINS, Scan, bin_of
from scout_learn.core.sensing.views import KEPT, Views
from scout_learn.core.types import Array

_REACH = 9.5  # m; whoever comes on briskly is met within four seconds
_VIEWS_BACK = 2  # over a second, which is longer than a foot rests in mid-stride
_SAME = np.float32(0.04)  # m of range between a hit and an earlier beam that found the same thing
_CLEARLY = np.float32(0.2)  # m of range between two places that are not the same
_LEG = np.float32(0.18)  # m, wider than any
_SIDES = np.array([[-1], [1]])
_ROUND = np.arange(2 * BINS) % BINS


class Loose(NamedTuple):
    """Each (N, BINS), for the hit in that bin, and held against the scan of a second ago."""

    new: Array  # it was not there, and is either narrow or on ground that was seen free
    passed: Array  # a beam went through its place
    came: Array  # so did the beams to both sides, and it is narrow: no slip of the bearing explains it


def loose_hits(scan: Scan, filled: Array, views: Views, pose: Array) -> Loose:
    """`pose` is where the scan was taken."""
    rows = np.arange(len(pose))
    slots = views.slots(rows, np.minimum(views.count - 1, _VIEWS_BACK))
    turn, shift = change_of_frame(pose, views.poses[rows, slots])
    seen = scan.hits * turn[:, None] + shift[:, None]
    distance, then = np.abs(seen), bin_of(seen) + ((rows * KEPT + slots) * BINS)[:, None]
    beyond = views.filled.take(then) - distance
    elsewhere = (np.abs(beyond) > _SAME + distance * np.float32(BIN_WIDTH / 2)) & (distance < _REACH)
    which, loose = elsewhere.ravel().nonzero()[0], Loose(*np.zeros((3, len(pose), BINS), bool))
    beyond, beside = beyond.take(which), views.filled.take(_along(then.take(which), _SIDES))
    free = (beyond > _CLEARLY) & (beside > distance.take(which) + _CLEARLY).all(axis=0)
    passed = (beyond > _CLEARLY) & (beyond < np.inf)  # no return is no proof of free space
    narrow = is_narrow(filled, which)
    loose.new.put(which, free | narrow)
    loose.passed.put(which, passed)
    loose.came.put(which, passed & free & narrow)
    return loose


def is_narrow(ranges: Array, which: Array) -> Array:
    """Whether the hits in these of all bins lie in front of what is beside them, as legs do."""
    distance = ranges.take(which)
    width = np.minimum(_LEG / BIN_WIDTH / distance + 1, BINS // 10).astype(np.intp)
    next_to, *flanks = ranges.take(
        _along(which, np.array([1 + 0 * width, width, 2 * width])[:, None] * _SIDES)
    )
    # Along a straight wall, 1 / range hardly bends. The other leg may stand at either flank.
    juts = 2 - distance * (1 / next_to).sum(axis=0) > 1.5 * _CLEARLY / distance
    return juts | (np.maximum(*flanks) > distance + _CLEARLY).all(axis=0)


def _along(which: Array, steps: Array) -> Array:
    """The bins that lie this many steps round the circle from these of all bins."""
    first = which // BINS * BINS
    return first + _ROUND.take(which - first + steps)  # several times as fast as %
