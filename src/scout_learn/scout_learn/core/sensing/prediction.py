"""Holds a scan against an earlier one that odometry has carried to the same place.

Evidence is weighed in metres of surface, so that a person close by counts for little and a wall for much.
"""

from typing import NamedTuple

import numpy as np

from scout_learn.core.geometry import wrap
from scout_learn.core.reasons import Reason
from scout_learn.core.sensing.odometry import motion_between
from scout_learn.core.sensing.scan import BIN_DIRECTIONS, BIN_WIDTH, BINS, flat_bins, with_neighbours
from scout_learn.core.types import Array

_REACH = 16.0  # m; far walls must count, or people who walk abreast could outweigh all that stands
_FAR = 8.0  # m beyond which a bin weighs no more, and may well fail to answer
_TELLING = np.array([0.3, 0.5])  # m or rad of motion, from which a wrong one shows
_MORE_THAN_PEOPLE = 1.5  # m of surface
_ROUGH = 0.2  # m
_SKID = 0.3  # rad by which odometry's turn may be out, in each metre and each radian
_DELAY, _JITTER = 0.3, 0.1  # s by which scans' stamps may be out: all alike, and each by itself
# Shares of odometry's travel, and of the slack in its turn, that an honest robot may have made.
_TRAVELS, _TURNS = np.array([1, 0.6]), np.linspace(-1, 1, 7)
# And what it does not: stand still, go backwards or sideways; not turn, or turn the other way.
_WRONG_TRAVELS, _WRONG_TURNS = np.array([0, 1, -1, 1j, -1j]), np.array([0, 1, -1])


class View(NamedTuple):
    """A batch of binned scans, and what odometry said when they were taken."""

    ranges: Array  # (N, BINS)
    pose: Array  # (N, 3)
    turn_rate: Array  # (N,)


class Findings(NamedTuple):
    explained: Array  # (N,) most of the scan is where odometry says
    contradiction: Array  # (N,) the `Reason`, if another motion explains the scan far better; else zero
    unexplained: Array  # (N,) no motion near odometry's explains it
    dark: Array  # (N, BINS) bins that should have answered, if a quarter of the circle has not


class Surfaces(NamedTuple):
    """The span of ranges (N, BINS) in which a point lies on what a scan shows."""

    nearest: Array
    farthest: Array

    @classmethod
    def of(cls, ranges: Array, tolerance: Array | float) -> "Surfaces":
        farthest = with_neighbours(np.where(ranges < np.inf, ranges, np.float32(0)), np.maximum)
        return cls(with_neighbours(ranges, np.fmin) - tolerance, farthest + tolerance)

    def hold(self, index: Array, distance: Array) -> Array:
        """For points as `carried` gives them."""
        nearest, farthest = (bound.take(index, mode="wrap") for bound in self)  # the quickest mode
        return (distance > nearest) & (distance < farthest)


def points_of(ranges: Array) -> Array:
    """The hits x + iy that are near enough to count. The others lie at zero, and so weigh nothing."""
    return np.where(ranges < _REACH, ranges, np.float32(0)) * BIN_DIRECTIONS


def surface_of(points: Array) -> Array:
    """The metres that each point stands for."""
    return np.minimum(np.abs(points), _FAR) * BIN_WIDTH


def carried(points: Array, travels: Array, turns: Array) -> tuple[Array, Array]:
    """Where points (N, BINS) are seen after each of the travels (N, T), and then each of the turns (N, U).

    Gives their flat index in scans (N, BINS), as (N, T, U, BINS), and their distance (N, T, 1, BINS).
    """
    points, travels = points[:, None, None], travels.astype(np.complex64)[..., None, None]
    x, y = points.real - travels.real, points.imag - travels.imag
    bearings = np.arctan2(y, x) - wrap(turns).astype(np.float32)[:, None, :, None]
    with np.errstate(invalid="ignore"):  # with no earlier pose, any bin will do
        return flat_bins(bearings, len(points)), np.sqrt(x * x + y * y)


def choose_view(poses: Array, pose: Array) -> tuple[Array, Array]:
    """Of the poses (N, views, 3), newest first, the first far enough from `pose`, or else the newest.

    Also tells whether the robot is under way.
    """
    moved = motion_between(poses, pose[:, None])
    apart = (moved[..., 0] > _TELLING[0]) | (moved[..., 1] > _TELLING[1])
    return apart.argmax(axis=1), apart.any(axis=1) & (moved[:, 0] > _TELLING / 10).any(axis=1)


def compare(earlier: View, now: View) -> Findings:
    points, ranges, step = points_of(earlier.ranges), now.ranges, now.pose - earlier.pose
    travel, turn = (step[:, 0] + 1j * step[:, 1]) * np.exp(-1j * earlier.pose[:, 2]), wrap(step[:, 2])
    tolerance = (0.06 + 0.2 * np.abs(travel[:, None])).astype(np.float32)
    target = Surfaces.of(ranges, tolerance)
    index, distance = (part[:, 0, 0] for part in carried(points, travel[:, None], turn[:, None]))
    there, answer, surface = ranges.take(index), target.nearest.take(index), surface_of(points)
    # What has passed out of the lidar's view or reach is no evidence, though the walls beside it may fit.
    beyond = distance > target.farthest.max(axis=1, keepdims=True) - tolerance
    in_reach = surface * ~(np.isnan(there) | ((there == np.inf) & beyond))
    answered = in_reach * (answer < np.inf)

    total, missed = answered.sum(axis=1), (answered * ~target.hold(index, distance)).sum(axis=1)
    contradiction = np.zeros(len(ranges), np.uint8)
    if len(odd := (missed > _MORE_THAN_PEOPLE).nonzero()[0]):
        # A far leg fills a bin as a wall does, so a crowd would add up to one.
        on_walls = _is_smooth(earlier.ranges[odd])
        in_reach[odd] *= on_walls
        answered[odd] *= on_walls
        total = answered.sum(axis=1)
        rates = np.array([now.turn_rate, earlier.turn_rate])
        slack = (
            _SKID * (np.abs(turn) + np.abs(travel))
            + _DELAY * np.abs(rates[0] - rates[1])
            + _JITTER * np.abs(rates).max(0)
        )
        parts = (part[odd] for part in (points, in_reach, travel, turn, slack))
        explained, contradiction[odd] = _other_motions(Surfaces(*(part[odd] for part in target)), *parts)
        missed[odd] = total[odd] - explained
    unexplained = (missed > 0.75 * total) & (missed > 2 * _MORE_THAN_PEOPLE)

    vanished, dark = (earlier.ranges < _FAR) & (answer == np.inf), np.zeros(ranges.shape, bool)
    wide = (vanished.sum(axis=1) >= BINS // 4) & ((surface * vanished).sum(axis=1) > _MORE_THAN_PEOPLE)
    dark.put(index[vanished & wide[:, None]], True)
    return Findings(missed < total / 2, contradiction, unexplained, dark)


def _is_smooth(ranges: Array) -> Array:
    """Whether each hit is in line with the two beside it. Along a straight wall, 1 / range hardly bends."""
    inverse = 1 / ranges
    bend = np.abs(np.roll(inverse, 1, axis=1) + np.roll(inverse, -1, axis=1) - 2 * inverse)
    return bend < _ROUGH * inverse * inverse


def _other_motions(
    target: Surfaces, points: Array, surface: Array, travel: Array, turn: Array, slack: Array
) -> tuple[Array, Array]:
    """The surface that the best honest motion explains, and the fault if a wrong one explains far more."""

    def best(rows: Array | slice, travels: Array, turns: Array, counted: Array | bool) -> tuple[Array, Array]:
        fits = Surfaces(*(part[rows] for part in target)).hold(*carried(points[rows], travels, turns))
        fits = (fits & counted).reshape(len(fits), -1, BINS)
        index = np.einsum("nmb,nb->nm", fits, surface[rows]).argmax(axis=1)
        return fits[np.arange(len(fits)), index], index

    travel, turn, slack = travel[:, None], turn[:, None], slack[:, None]
    honest, _ = best(slice(None), travel * _TRAVELS, turn + slack * _TURNS, True)
    explained, fault = (surface * honest).sum(axis=1), np.zeros(len(points), np.uint8)
    if len(rows := (surface.sum(axis=1) - explained > _MORE_THAN_PEOPLE).nonzero()[0]):
        travel, turn, slack, honest = travel[rows], turn[rows], slack[rows], honest[rows]
        travels, turns = travel * _WRONG_TRAVELS, turn * _WRONG_TURNS
        # One that is nearly honest could only win by luck.
        other_way = np.abs(travels - travel) > _TELLING[0] * 0.9
        other_turn = np.abs(turns - turn) > slack + 2 * BIN_WIDTH
        wrong, which = best(rows, travels, turns, (other_way[:, :, None] | other_turn[:, None, :])[..., None])
        gained, lost = ((surface[rows] * fits).sum(axis=1) for fits in (wrong & ~honest, honest & ~wrong))
        reason = np.where(which == 0, Reason.WHEELS_SLIP, Reason.SCANS_DISAGREE_WITH_ODOMETRY)
        fault[rows] = reason * (gained > np.maximum(_MORE_THAN_PEOPLE, 4 * lost))
    return explained, fault
