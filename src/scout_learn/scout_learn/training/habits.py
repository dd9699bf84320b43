"""Habits, read from what a robot saw and how it moved. The same reading serves a driver and a policy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import BIN_ANGLES
from scout_learn.core.types import Array
from scout_learn.sim.drivers.habits import NO_HABITS, SLOWEST_TURN, Habits

_LEAST_WAY = 2.0  # m of driving that show a speed, or a side
_LEAST_TURNING = math.pi / 2  # rad in all, in turns that each go through _A_TURN
_A_TURN = math.radians(40)  # less is a correction of course, which says nothing of how fast it turns
_LEAST_PASSES = 3
_SAMPLE_SPACING = 0.1  # m between the scans in which walls and things are sought
_ABEAM = 2.0  # m ahead and behind within which a wall is sought
_WALL_LENGTH = 1.5  # m; anything shorter is a thing, unless it is so near that it fills the view
_WALL_ANGLES = np.radians(np.arange(-14, 15, 2))  # to the heading, of a wall that is being followed
_FOLLOWED = 1.5  # m; a wall farther off is not being followed
_OFF_CENTRE = 0.1  # of the half width, from which a place is to one side of the middle
_DIRECTIONS = np.exp(1j * BIN_ANGLES)


class Driving(NamedTuple):
    """One unbroken stretch, a row a scan."""

    time: Array  # (N,) s
    ranges: Array  # (N, BINS)
    velocity: Array  # (N, 2)
    weight: float = 1.0  # how much each metre of it counts


class _Shown(NamedTuple):
    """Samples of each habit. The last column of each is the sample's weight."""

    speeds: Array  # (·, 2)
    turn_rates: Array  # (·, 2)
    sides: Array  # (·, 5) the distance to the wall on the left and right, or NaN; the room on each side
    passes: Array  # (·, 2)


def read_habits(stretches: Sequence[Driving], robot: Robot) -> Habits:
    """A habit that the driving does not show is None."""
    if not stretches:
        return NO_HABITS
    shown = _Shown(*map(np.concatenate, zip(*(_shown(one, robot) for one in stretches), strict=True)))
    side, wall_distance = _side(shown.sides)
    turn_rate = _typical(shown.turn_rates, _LEAST_TURNING, 0.75, 0.95)  # a turn starts and ends slowly
    return Habits.parse(
        {
            "speed": _typical(shown.speeds, _LEAST_WAY, 0.4, 0.8),  # it slows for corners and things
            "turn_rate": turn_rate and max(turn_rate, SLOWEST_TURN),
            "side": side,
            "wall_distance": wall_distance,
            "room": _typical(shown.passes, _LEAST_PASSES),
        }
    )


def _shown(driving: Driving, robot: Robot) -> _Shown:
    speed, turn_rate = driving.velocity.T
    lasts = np.diff(driving.time, append=driving.time[-1])
    way, turned = np.where(speed > 0.02, speed, 0) * lasts, np.abs(turn_rate) * lasts
    straight = np.abs(turn_rate) < np.maximum(speed, 0.1)  # on a radius of over a metre
    turning = np.sign(turn_rate) * (np.abs(turn_rate) > 0.1)
    turn = np.cumsum(np.diff(turning, prepend=0) != 0)
    in_a_turn = (turning != 0) & (np.bincount(turn, turned)[turn] > _A_TURN)

    rows = np.flatnonzero(np.diff(way.cumsum() // _SAMPLE_SPACING, prepend=0))
    ranges = driving.ranges[rows]
    points = np.where(np.isfinite(ranges), ranges, np.nan) * _DIRECTIONS
    (left, room_left), (right, room_right) = _beside(points), _beside(points.conj())
    passes = _passes(points, robot)

    def weighted(weights: Array, *columns: Array) -> Array:
        return np.column_stack([*columns, driving.weight * weights])[weights > 0]

    return _Shown(
        weighted(way, speed),
        weighted(turned * in_a_turn, np.abs(turn_rate)),
        weighted(np.diff(way.cumsum()[rows], prepend=0) * straight[rows], left, right, room_left, room_right),
        weighted(np.ones(len(passes)), passes),
    )


def _beside(points: Array) -> tuple[Array, Array]:
    """For scans as x + iy: the distance to a wall that runs along the left, or NaN; and to anything there."""
    there = (points.imag > 0) & (np.abs(points.real) < _ABEAM)
    count, rows = there.sum(axis=1), np.arange(len(points))
    most, wall = np.maximum(0.45 * count, 5), np.full(len(points), np.nan)
    for angle in _WALL_ANGLES:
        seen = np.where(there, points * np.exp(-1j * angle), np.nan * 1j)
        offset = np.sort(seen.imag, axis=1)[rows, count // 2]  # the median, as NaN sorts last
        fit = np.nan_to_num(1 - ((seen.imag - offset[:, None]) / 0.08) ** 2).clip(0)
        along = np.where(fit > 0, seen.real, 0)
        better = (fit.sum(axis=1) > most) & (np.ptp(along, axis=1) > np.minimum(_WALL_LENGTH, 2 * offset))
        most[better], wall[better] = fit.sum(axis=1)[better], offset[better]
    room = np.where(there & (np.abs(points.real) < points.imag), points.imag, np.inf).min(axis=1)
    return wall, np.where(np.isnan(wall), room, wall)


def _side(samples: Array) -> tuple[str | None, float | None]:
    """The side that it kept wherever a wall ran beside it, and how far it kept from that wall."""
    walls, room, weight = samples[:, :2], samples[:, 2:4], samples[:, 4]
    nearer = (walls < _FOLLOWED) & (walls * (1 + _OFF_CENTRE) < room[:, ::-1] * (1 - _OFF_CENTRE))
    # With a thing on one side, the distance to the wall on the other was not the driver's choice.
    counted = weight * (nearer.any(axis=1) | (walls < 2 * _FOLLOWED).all(axis=1))
    if counted.sum() < max(_LEAST_WAY, 0.25 * weight.sum()):
        return None, None
    for side, wall, kept in zip(("left", "right"), walls.T, nearer.T, strict=True):
        # Detours lead away from the wall. In a narrow hall, the usual distance from it is the middle.
        distance = _typical(np.column_stack([wall, weight])[kept], 0.4 * counted.sum(), 0.2, 0.7)
        if distance and counted @ (kept | (np.abs(wall - distance) < 0.1)) > 2 / 3 * counted.sum():
            return side, distance
    central = np.abs(walls[:, 0] - walls[:, 1]) < 2 * _OFF_CENTRE * walls.sum(axis=1)
    return "middle" if counted @ central > 0.6 * counted.sum() else None, None


def _passes(points: Array, robot: Robot) -> Array:
    """The gap between the body and each thing that it passed, where that was least."""
    from scipy.signal import find_peaks

    gaps = np.nan_to_num(robot.clearance(points.real, points.imag), nan=np.inf)
    least = np.minimum(gaps.min(axis=1), 1)
    rows, _ = find_peaks(-least, prominence=0.04, distance=1 / _SAMPLE_SPACING)
    return least[[row for row in rows if _is_thing_beside(points[row], gaps[row])]].clip(0)


def _is_thing_beside(points: Array, gaps: Array) -> bool:
    """Whether a scan's nearest hit is beside the robot, on something too short to be a wall."""
    points, nearest = points[np.isfinite(gaps)], gaps[np.isfinite(gaps)].argmin()
    objects = np.cumsum(np.abs(points - np.roll(points, 1)) > 0.25)
    objects %= max(objects[-1], 1)  # the scan is a ring
    own = points[objects == objects[nearest]]
    beside = abs(points[nearest].imag) > 0.5 * abs(points[nearest].real)
    return beside and len(own) > 1 and np.abs(own - own[:, None]).max() < _WALL_LENGTH


def _typical(samples: Array, least: float, low: float = 0.25, high: float = 0.75) -> float | None:
    """The weighted mean between two quantiles: deaf to outliers, and unlike a median, moved by every vote."""
    values, weights = samples[np.argsort(samples[:, 0])].T
    if not len(values) or weights.sum() < least:
        return None
    shares = np.diff(np.clip(weights.cumsum() / weights.sum(), low, high), prepend=low)
    return round(float(np.average(values, weights=shares)), 3)
