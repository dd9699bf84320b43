"""Holds a scan against an earlier one that odometry has carried to the same place.

Evidence is weighed in metres of surface, so that a person close by counts for little and a wall for much.
"""

from typing import NamedTuple

import numpy as np

from scout_learn.core.geometry import wrap
from scout_learn.core.reasons import Reason
from scout_learn.core.sensing.odometry import motion_between
from scout_learn.core.sensing.scan import BIN_DIRECTIONS, BIN_WIDTH, BINS, bin_of, with_neighbours
from scout_learn.core.sensing.views import KEPT, Views
from scout_learn.core.types import Array

_REACH = 8.0  # m
_TELLING = np.array([0.3, 0.5])  # m or rad of motion, from which a wrong one shows
_MORE_THAN_PEOPLE = 1.5  # m of surface
_SKID = 0.3  # rad by which odometry's turn may be out, in each metre and each radian
_DELAY, _JITTER = 0.3, 0.1  # s by which scans' stamps may be out: all alike, and each by itself
# Shares of odometry's travel, and of the slack in its turn, that an honest robot may have made.
_TRAVELS, _TURNS = np.array([1, 0.6]), np.linspace(-1, 1, 7)
# And what it does not: stand still, go backwards or sideways; not turn, or turn the other way.
_WRONG_TRAVELS, _WRONG_TURNS = np.array([0, 1, -1, 1j, -1j]), np.array([0, 1, -1])


class Findings(NamedTuple):
    confirmed: Array  # (N,) the robot is moving, and as odometry says
    contradiction: Array  # (N,) the `Reason`, if another motion explains the scan far better; else zero
    unexplained: Array  # (N,) no motion near odometry's explains it
    dark: Array  # (N, BINS) bins that should have answered, if a quarter of the circle has not


class _Target(NamedTuple):
    """The span of ranges (N, BINS) in which a point lies on what the new scan shows."""

    nearest: Array
    farthest: Array

    def holds(self, points: Array) -> Array:
        """For points (N, ..., BINS)."""
        index = bin_of(points) + BINS * np.arange(len(points)).reshape(-1, *[1] * (points.ndim - 1))
        distance = np.abs(points)
        return (distance > self.nearest.take(index)) & (distance < self.farthest.take(index))


def compare(views: Views, rows: Array, ranges: Array, pose: Array, turn_rate: Array) -> Findings:
    """Each scan is held against the last view taken far enough away, or else against the very last."""
    slots = views.slots(rows[:, None], np.arange(KEPT))
    moved = motion_between(views.poses[rows[:, None], slots], pose[:, None])
    apart = np.any(moved > _TELLING, axis=2)
    view = rows, slots[np.arange(len(rows)), apart.argmax(axis=1)]
    earlier, start = views.ranges[view], views.poses[view]
    seen = earlier < _REACH
    points = np.where(seen, earlier, np.float32(0)) * BIN_DIRECTIONS
    travel = (pose[:, 0] - start[:, 0] + 1j * (pose[:, 1] - start[:, 1])) * np.exp(-1j * start[:, 2])
    turn = wrap(pose[:, 2] - start[:, 2])

    tolerance = (0.06 + 0.2 * np.abs(travel[:, None])).astype(np.float32)
    nearest = with_neighbours(ranges, np.fmin)
    farthest = with_neighbours(np.where(ranges < np.inf, ranges, np.float32(0)), np.maximum)
    target = _Target(nearest - tolerance, farthest + tolerance)
    expected = _carried(points, travel, turn)
    bins, fits = bin_of(expected), target.holds(expected)
    answer, surface = np.take_along_axis(nearest, bins, axis=1), np.abs(points) * BIN_WIDTH
    # What has passed out of the lidar's view or reach is no evidence, though the walls beside it may fit.
    there, beyond = np.take_along_axis(ranges, bins, axis=1), np.abs(expected) > farthest.max(axis=1)[:, None]
    in_reach = surface * ~(np.isnan(there) | ((there == np.inf) & beyond))
    answered = in_reach * (answer < np.inf)

    total, missed = answered.sum(axis=1), (answered * ~fits).sum(axis=1)
    contradiction = np.zeros(len(rows), np.uint8)
    if len(odd := np.flatnonzero(missed > _MORE_THAN_PEOPLE)):
        rates = np.array([turn_rate, views.turn_rates[view]])
        slack = (
            _SKID * (np.abs(turn) + np.abs(travel))
            + _DELAY * np.ptp(rates, 0)
            + _JITTER * np.abs(rates).max(0)
        )
        parts = (part[odd] for part in (points, in_reach, travel, turn, slack))
        explained, contradiction[odd] = _other_motions(_Target(*(part[odd] for part in target)), *parts)
        missed[odd] = total[odd] - explained
    unexplained = (missed > 0.75 * total) & (missed > 2 * _MORE_THAN_PEOPLE)

    vanished, dark = seen & (answer == np.inf), np.zeros_like(seen)
    wide = (vanished.sum(axis=1) >= BINS // 4) & ((surface * vanished).sum(axis=1) > _MORE_THAN_PEOPLE)
    for row in np.flatnonzero(wide):
        dark[row, bins[row, vanished[row]]] = True
    under_way = apart.any(axis=1) & (moved[:, 0] > _TELLING / 10).any(axis=1)
    return Findings(under_way & (missed < total / 2), contradiction, unexplained, dark)


def _carried(points: Array, travel: Array, turn: Array) -> Array:
    """Points (..., BINS) as a robot sees them after it has made this travel and turn (...)."""
    back = np.exp(-1j * turn).astype(np.complex64)
    return (points - travel.astype(np.complex64)[..., None]) * back[..., None]


def _other_motions(
    target: _Target, points: Array, surface: Array, travel: Array, turn: Array, slack: Array
) -> tuple[Array, Array]:
    """The surface that the best honest motion explains, and the fault if a wrong one explains far more."""

    def best(travels: Array, turns: Array, counted: Array | bool = True) -> tuple[Array, Array]:
        fits = target.holds(_carried(points[:, None, None], travels[:, :, None], turns[:, None, :]))
        fits = (fits & counted).reshape(len(points), -1, BINS)
        index = (fits * surface[:, None]).sum(axis=2).argmax(axis=1)
        return fits[np.arange(len(points)), index], index

    honest, _ = best(travel[:, None] * _TRAVELS, turn[:, None] + slack[:, None] * _TURNS)
    travels, turns = travel[:, None] * _WRONG_TRAVELS, turn[:, None] * _WRONG_TURNS
    # One that is nearly honest could only win by luck.
    other_way = np.abs(travels - travel[:, None]) > _TELLING[0] * 0.9
    other_turn = np.abs(turns - turn[:, None]) > slack[:, None] + 2 * BIN_WIDTH
    wrong, which = best(travels, turns, (other_way[:, :, None] | other_turn[:, None, :])[..., None])
    only_wrong, only_honest = ((surface * fits).sum(axis=1) for fits in (wrong & ~honest, honest & ~wrong))
    fault = np.where(which == 0, Reason.WHEELS_SLIP, Reason.SCANS_DISAGREE_WITH_ODOMETRY)
    return (surface * honest).sum(axis=1), fault * (
        only_wrong > np.maximum(_MORE_THAN_PEOPLE, 4 * only_honest)
    )
