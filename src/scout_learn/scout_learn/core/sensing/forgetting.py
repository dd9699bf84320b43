"""When to let go of a hit that no beam has passed through.

No return is no proof of free space, so a hit stays unless there is some other sign that its thing has gone.
"""

import numpy as np

from scout_learn.core.sensing.hits import SAME_PLACE, Hits
from scout_learn.core.sensing.odometry import change_of_frame
from scout_learn.core.sensing.scan import BIN_WIDTH, BINS, Scan, bin_of, with_neighbours
from scout_learn.core.sensing.views import SPACING, Views
from scout_learn.core.types import Array

FORGET_AFTER = 5.0  # s, for a hit that is out of the way or may have left unseen
_JUST_NOW = 1.1  # s in which something that moved off is still near its old place
_NEAR = 2.0  # m within which a hit is never out of the way
_AT_HAND = 1.0  # m within which one matters even while it is hidden
_WALKING = 2.0  # m/s, at most
_BODY = 0.5  # m across a person
_ELSEWHERE = 0.15  # m of range between two places that are not the same
_HISTORY = 6  # views before a hit's last sighting that tell whether it stood there


def thinned(hits: Hits, rows: Array, scan: Scan, views: Views, pose: Array) -> Hits:
    """The hits, less those of these robots that are old enough to forget. All are seen from `pose`."""
    due = np.zeros(len(pose), bool)
    due[rows] = True
    which = np.flatnonzero((hits.age > 0) & due[hits.robot])
    # Nothing can be learnt of what is too close to measure.
    which = which[np.abs(hits.place[which] - scan.lidar.place) > scan.lidar.range_min + SAME_PLACE]
    age, distance, kept = hits.age[which], np.abs(hits.place[which]), np.ones(len(hits.age), bool)
    for asked, is_gone in (
        # A wall that has passed into a blind sector must not be taken for whoever is walking by.
        ((age < _JUST_NOW) & scan.covers(hits.robot[which], hits.place[which]), _moved_off),
        ((age >= _JUST_NOW) & (age < _JUST_NOW + 2 * SPACING), _only_passed),
        ((age >= _JUST_NOW) & (age <= FORGET_AFTER) & (distance > _AT_HAND), _stays_hidden),
        (age > FORGET_AFTER, _out_of_mind),
    ):
        if len(some := which[asked]):
            kept[some] &= ~is_gone(hits.only(some), scan, views, pose)
    return hits.only(kept)


def _moved_off(hits: Hits, scan: Scan, views: Views, pose: Array) -> Array:
    """Something has come close by, where a second ago there was nothing.

    A hit beside a wall that still stands is more of that wall, whoever walks by.
    """
    rows, row = np.unique(hits.robot, return_inverse=True)
    places, came = scan.hits[rows], np.ones((len(rows), BINS), bool)
    for slots in views.slots(
        rows, np.array([[1], [2]])
    ):  # two views, since a surface may fail to answer in one
        turn, shift = change_of_frame(pose[rows], views.poses[rows, slots])
        seen = places * turn[:, None] + shift[:, None]
        free = with_neighbours(views.filled[rows, slots], np.minimum)
        came &= np.take_along_axis(free, bin_of(seen), axis=1) > np.abs(seen) + _ELSEWHERE
    gone = np.any(came, axis=1)[row]
    near = _BODY + _WALKING * np.minimum(hits.age[gone, None], SPACING)
    apart, own = np.abs(places[row[gone]] - hits.place[gone, None]), row[gone]
    walled = (_on_walls(places)[own] & (apart < _BODY)).any(axis=1)
    gone[gone] = (came[own] & (apart < near)).any(axis=1) & ~walled
    return gone


def _on_walls(places: Array) -> Array:
    """Whether each hit (N, BINS) is in an unbroken run that is wider than anyone."""
    begins = ~(np.abs(np.diff(places, prepend=np.nan)) < _ELSEWHERE).ravel()
    firsts = np.flatnonzero(begins)
    widths = np.abs(places.take(np.append(firsts[1:], places.size) - 1) - places.take(firsts))
    return (widths > _BODY)[begins.cumsum() - 1].reshape(places.shape)


def _only_passed(hits: Hits, scan: Scan, views: Views, pose: Array) -> Array:
    """Its place was mostly empty in the seconds before it was seen."""
    ranges, distance = views.towards(hits.robot, _before_last_seen(hits, _HISTORY), hits.place, pose)
    there = (np.abs(ranges - distance) < _ELSEWHERE / 2 + distance * BIN_WIDTH / 2).any(axis=0)
    empty = (ranges[1] > distance) & ~there & (distance < 0.9 * scan.lidar.range_max)
    return empty.sum(axis=1) > 2 * there.sum(axis=1)


def _stays_hidden(hits: Hits, scan: Scan, views: Views, pose: Array) -> Array:
    """The robot has had something fixed between them for a second.

    It would come back into view only roughly in its place, where no beam could clear it if there is nothing
    in range beyond. Someone who steps in front of it tells nothing.
    """
    screen = scan.hits[hits.robot, bin_of(hits.place)]
    ranges, distance = views.towards(hits.robot, np.arange(2), hits.place, pose)
    gone = (ranges[1] < distance - _ELSEWHERE).all(axis=1)
    gone &= scan.ranges[hits.robot, bin_of(hits.place)] < np.abs(hits.place) - _ELSEWHERE
    ranges, distance = views.towards(hits.robot[gone], _before_last_seen(hits, 2)[gone], screen[gone], pose)
    gone[gone] = ~np.any(ranges.min(axis=0) > distance + _ELSEWHERE, axis=1)
    return gone


def _before_last_seen(hits: Hits, views: int) -> Array:
    """How far back (N, views) those lie that came just before each hit's last sighting."""
    return (hits.age[:, None] / SPACING).astype(int) + np.arange(views)


def _out_of_mind(hits: Hits, scan: Scan, views: Views, pose: Array) -> Array:
    """The robot has moved away from it, or would get no return from there if it had left.

    A hole in something near is a dark patch. One that opens on the distance may just have nothing in range.
    """
    rows, row = np.unique(hits.robot, return_inverse=True)
    distance, sides = np.abs(hits.place), _beside_holes(scan.ranges[rows])[:, row, bin_of(hits.place)]
    opens = (sides.min(axis=0) > 2 * distance) & (sides.max(axis=0) > 0.7 * scan.lidar.range_max)
    return opens | (distance > np.maximum(hits.seen_from + _BODY, _NEAR))


def _beside_holes(ranges: Array) -> Array:
    """For each bin with no return, the ranges (2, N, BINS) that the returns to each side suggest."""
    ring, sides = np.tile(ranges, 3), []
    index, answers = np.arange(3 * BINS), ring != np.inf
    before = np.maximum.accumulate(np.where(answers, index, 0), axis=1)
    after = np.minimum.accumulate(np.where(answers, index, index[-1])[:, ::-1], axis=1)[:, ::-1]
    for side, outwards in (before, -1), (after, 1):
        edge, next_out = (np.take_along_axis(ring, at, 1) for at in (side, (side + outwards) % len(index)))
        receding = np.fmin(np.fmax(edge - next_out, 0), edge / 2)  # as a wall does down a corridor
        expected = np.where(np.abs(side - index) < BINS // 4, edge + receding, np.inf)
        expected = np.where(answers, 0, expected)[:, BINS : 2 * BINS]
        sides.append(with_neighbours(expected, np.maximum))  # the bins at a hole's edges are part hole
    return np.array(sides)
