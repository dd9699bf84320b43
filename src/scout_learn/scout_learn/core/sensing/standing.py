"""What stands still ahead of each robot, by how well the views of the last seconds bear it out."""

import numpy as np

from scout_learn.core.sensing.hits import Hits
from scout_learn.core.sensing.memory import Memory
from scout_learn.core.sensing.odometry import change_of_frame
from scout_learn.core.sensing.scan import BIN_DIRECTIONS, BIN_WIDTH, BINS, bin_of
from scout_learn.core.sensing.views import KEPT
from scout_learn.core.types import Array

AHEAD = np.arange(-36, 37)  # bins from right to left, a little past abeam
REACH = 3.6  # m
ANYTHING, POSSIBLE, LIKELY, SETTLED = GRADES = 0, 1, 2, 3  # each holds the hits of the next
_VIEWS = np.arange(6)[:, None]
_SETTLED_AFTER = 3  # sightings
_SAME, _PAST = np.float32(0.08), np.float32(0.15)  # m of range at which a beam found a hit, or went past it
_BESIDE = (np.arange(BINS) + np.arange(-1, 2)[:, None]) % BINS
_COLUMN = (np.arange(BINS) - AHEAD[0]) % BINS


def standing_ahead(memory: Memory) -> Array:
    """Ranges (N, GRADES, AHEAD); +inf where there is nothing within REACH.

    A tracker needs a stride to be sure of someone, and may pass from a walker to a bystander. So the views
    have the last word: a hit has not stood there if one saw through its place, and has if most found it.
    """
    hits = memory.hits.joined(_hidden(memory))
    column, ranges = _COLUMN.take(bin_of(hits.place)), np.abs(hits.place)
    which = np.flatnonzero((ranges < REACH) & (column < len(AHEAD)))
    robot = hits.robot.take(which)
    sightings, doubts, came = _looked_back(memory, robot, hits.place.take(which))
    # Without odometry there is only the one view, which has to be believed.
    enough = np.where(np.isnan(memory.odometer.pose[:, 0]), 0, _SETTLED_AFTER).take(robot)
    likely = sightings > 2 * doubts
    settled = likely & (sightings >= enough)
    grade = (POSSIBLE + likely + settled) * (~came & (settled | ~hits.moves.take(which)))
    standing = np.full((len(memory.pose), len(GRADES), len(AHEAD)), np.inf, np.float32)
    cells = (robot * len(GRADES) + grade) * len(AHEAD) + column.take(which)
    np.minimum.at(standing.ravel(), cells, ranges.take(which))
    for wider in LIKELY, POSSIBLE, ANYTHING:
        np.minimum(standing[:, wider], standing[:, wider + 1], out=standing[:, wider])
    return standing


def _hidden(memory: Memory) -> Hits:
    """The hits of an earlier view that something now stands in front of. They count only if settled."""
    views, rows = memory.views, np.arange(len(memory.pose))
    slots = views.slots(rows, np.array(_SETTLED_AFTER))
    turn, shift = change_of_frame(views.poses[rows, slots], memory.pose)
    places = (
        np.fmin(views.ranges[rows, slots], np.float32(1e3)) * (BIN_DIRECTIONS * turn[:, None])
        + shift[:, None]
    )
    behind = np.abs(places) > memory.ranges[rows[:, None], bin_of(places)] + 2 * _PAST
    return Hits.of(np.where(behind, places, np.nan), behind)


def _looked_back(memory: Memory, robot: Array, place: Array) -> tuple[Array, Array, Array]:
    """How many views found each place, how many may have seen through it, and whether any surely did."""
    views, rows = memory.views, np.arange(len(memory.pose))
    slots = views.slots(rows, _VIEWS)
    turn, shift = change_of_frame(memory.pose, views.poses[rows, slots])
    seen = place * turn.take(robot, axis=1) + shift.take(robot, axis=1)  # (views, places)
    distance, first_bins = np.abs(seen), ((rows * KEPT + slots) * BINS).take(robot, axis=1)
    beyond = views.ranges.take(first_bins + _BESIDE.take(bin_of(seen), axis=1)) - distance
    found = (np.abs(beyond) < _SAME + distance * np.float32(BIN_WIDTH / 2)).any(axis=0)
    # No return, or a beam that may have slipped by a leg, is only a doubt.
    through = (beyond.min(axis=0) > _PAST) & (beyond[1] < np.inf)
    return found.sum(axis=0), ((beyond[1] > _PAST) & ~found).sum(axis=0), through.any(axis=0)


def standing_in(ranges: Array) -> Array:
    """The same from binned scans (N, BINS) alone, as if all in them had always been there."""
    ahead = ranges[:, None, AHEAD]
    return np.where(ahead < REACH, ahead, np.inf).repeat(len(GRADES), axis=1)
