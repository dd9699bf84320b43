"""Which of a scan's hits may belong to something that moves."""

from typing import NamedTuple

import numpy as np

from scout_learn.core.sensing.odometry import change_of_frame
from scout_learn.core.sensing.scan import BIN_WIDTH, BINS, Scan, bin_of
from scout_learn.core.sensing.views import KEPT, Views
from scout_learn.core.types import Array

REACH = 7.0  # m
_VIEWS_BACK = 2  # over a second, which is longer than a foot rests in mid-stride
_SAME = np.float32(0.08)  # m of range between a hit and an earlier beam that found the same thing
_CLEARLY = np.float32(0.2)  # m of range between two places that are not the same
_LEG = np.float32(0.18)  # m, wider than any
_BESIDE = np.arange(-1, 2)[:, None]
_FLANKS = np.array([[-1, -2], [1, 2]])[..., None]  # widths of a leg; the other leg may stand at either


class Loose(NamedTuple):
    """Each (N, BINS), for the hit in that bin."""

    new: Array  # it was not there a second ago, and is either in ground seen free or as narrow as a leg
    came: Array  # a beam passed through its place a second ago


def loose_hits(scan: Scan, filled: Array, views: Views, pose: Array) -> Loose:
    """`filled` is the scan with the remembered hits put in, and `pose` is where it was taken."""
    rows = np.arange(len(pose))
    slots = views.slots(rows, np.minimum(views.count - 1, _VIEWS_BACK))
    turn, shift = change_of_frame(pose, views.poses[rows, slots])
    which = (scan.ranges < REACH).ravel().nonzero()[0]
    row = which // BINS
    seen = scan.hits.take(which) * turn.take(row) + shift.take(row)
    distance = np.abs(seen)
    then = (rows * KEPT + slots).take(row) * BINS + (bin_of(seen) + _BESIDE) % BINS
    beyond = views.filled.take(then) - distance
    elsewhere = np.flatnonzero(
        ~(np.abs(beyond) < _SAME + distance * np.float32(BIN_WIDTH / 2)).any(axis=0) & (distance > 0)
    )
    which, beyond = which[elsewhere], beyond[:, elsewhere]
    free = beyond.min(axis=0) > _CLEARLY
    loose = Loose(*np.zeros((2, len(pose), BINS), bool))
    loose.new.put(which, free | stands_out(filled, which))
    loose.came.put(which, free & (beyond[1] < np.inf))  # no return is no proof of free space
    return loose


def stands_out(ranges: Array, which: Array) -> Array:
    """Whether the hits in these of all bins lie clearly in front of what is to both sides of them."""
    distance, own = ranges.take(which), which % BINS
    width = np.minimum(_LEG / BIN_WIDTH / distance + 1, BINS // 10).astype(np.intp)
    flanks = ranges.take(which - own + (own + _FLANKS * width) % BINS)
    return (flanks > distance + _CLEARLY).any(axis=1).all(axis=0)
