"""Which of a scan's hits may belong to something that moves."""

from typing import NamedTuple

import numpy as np

from scout_learn.core.sensing.odometry import change_of_frame
from scout_learn.core.sensing.scan import BIN_WIDTH, BINS, Scan, bin_of, round_from
from scout_learn.core.sensing.views import KEPT, Views
from scout_learn.core.types import Array

CLOSE = 2.5  # m within which even the legs of someone who stands still matter
_REACH = 9.5  # m; whoever comes on briskly is met within four seconds
_VIEWS = np.arange(3)[:, None]  # the oldest is over a second back, longer than a foot rests in mid-stride
_SAME = np.float32(0.04)  # m of range between a hit and an earlier beam that found the same thing
_CLEARLY = np.float32(0.2)  # m of range between two places that are not the same
_LEG = np.float32(0.18)  # m, wider than any
_TURN = 0.2  # rad, in which a scan's timing can misplace all that it shows
_MISPLACED = 0.15, 0.4  # shares of the hits that people may explain, and that they do not
_SIDES, _AROUND = np.array([[-1], [1]]), np.array([0, -1, 1])[:, None, None]


class Loose(NamedTuple):
    """What the views of the last second say of each bin's hit."""

    new: Array  # (N, BINS) it was not there, and is either narrow or on ground that was seen free
    free: Array  # (N, BINS) nothing was at its place, nor to either side
    came: Array  # (N, BINS) and a return from beyond proved that
    narrow: Array  # (N, BINS) see `is_narrow`; only for those that were not there, or are CLOSE
    trust: Array  # (N,) from 0, where a turn has moved even the walls, to 1


def loose_hits(scan: Scan, filled: Array, views: Views, pose: Array) -> Loose:
    """`pose` is where the scan was taken."""
    rows = np.arange(len(pose))
    slots = views.slots(rows, np.minimum(views.count - 1, _VIEWS))  # (views, N)
    turn, shift = change_of_frame(pose, views.poses[rows, slots])
    first_bins = (rows * KEPT + slots) * BINS

    seen = scan.hits * turn[-1, :, None] + shift[-1, :, None]
    distance, then = np.abs(seen), views.filled.take(bin_of(seen) + first_bins[-1, :, None])
    in_reach = distance < _REACH
    elsewhere = (np.abs(then - distance) > _SAME + distance * np.float32(BIN_WIDTH / 2)) & in_reach
    which, narrow = elsewhere.ravel().nonzero()[0], narrow_among(filled, elsewhere | (filled < CLOSE))
    robot = which // BINS
    misplaced = np.bincount(robot, minlength=len(rows)) / (in_reach.sum(axis=1) + 1)
    doubt = np.fmin(np.abs(turn[-1] - 1) / _TURN, 1) * np.interp(misplaced, _MISPLACED, (0, 1))

    seen = scan.hits.take(which) * turn.take(robot, axis=1) + shift.take(robot, axis=1)  # (views, hits)
    beams = views.filled.take(round_from(bin_of(seen) + first_bins.take(robot, axis=1), _AROUND))
    free = (beams > np.abs(seen) + _CLEARLY).all(axis=0)
    new, was_free, came = np.zeros((3, len(rows), BINS), bool)
    new.put(which, free.any(axis=0) | narrow.take(which))
    was_free.put(which, free.any(axis=0))
    came.put(which, (free & (beams[0] < np.inf)).any(axis=0))
    return Loose(new, was_free, came, narrow, 1 - doubt)


def is_narrow(ranges: Array, which: Array) -> Array:
    """Whether the hits in these of all bins lie in front of what is beside them, as legs do."""
    distance = ranges.take(which)
    width = np.minimum(_LEG / BIN_WIDTH / distance + 1, BINS // 10).astype(np.intp)
    steps = np.array([np.ones_like(width), width, 2 * width])[:, None] * _SIDES
    next_to, *flanks = ranges.take(round_from(which, steps))
    # Along a straight wall, 1 / range hardly bends. The other leg may stand at either flank.
    juts = 2 - distance * (1 / next_to).sum(axis=0) > 1.5 * _CLEARLY / distance
    return juts | (np.maximum(*flanks) > distance + _CLEARLY).all(axis=0)


def narrow_among(ranges: Array, asked: Array) -> Array:
    """`is_narrow`, for the bins that are `asked` (N, BINS)."""
    which, narrow = asked.ravel().nonzero()[0], np.zeros(ranges.shape, bool)
    narrow.put(which, is_narrow(ranges, which))
    return narrow
