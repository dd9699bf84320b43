"""Geometry that a network would learn only roughly: how far the body fits, and whom it would meet."""

from functools import lru_cache

import numpy as np

from scout_learn.core.sensing.loose import CLOSE, narrow_among
from scout_learn.core.sensing.scan import BIN_DIRECTIONS, BINS, with_neighbours
from scout_learn.core.sensing.tracks import MOVER_RADIUS
from scout_learn.core.types import Array

_HALF_CLOSE = np.float32(0.5)  # m; the range at which closeness is one half
_ALL_ROUND, AHEAD = range(BINS), range(-BINS // 4, BINS // 4 + 1, 2)  # bins
_SECTORS = np.arange(-1, 2)[:, None] + np.arange(0, BINS, 3)  # (bins in each, sectors)
_SIGHT = np.float32(4.5)  # m that make a direction open
_OPENING = np.float32(0.5)  # m past an edge that a way must lead
_LEVELS = 128  # of closeness, in the table of a hit's effect
_TURNS = np.array([-1, -0.7, -0.45, -0.25, -0.1, 0, 0.1, 0.25, 0.45, 0.7, 1])  # shares of the top turn rate
_SPEEDS = np.array([0.25, 0.6, 1])  # shares of the top speed
_STAGES = np.array([1.1, 2.6], np.float32)[:, None, None]  # s of bending, and then of going straight on
_WIDE_BERTH = np.float32(1.0)  # m between the body and a mover, beyond which it does not matter


def closeness(ranges: Array) -> Array:
    """1 is touching, and so is unknown."""
    return np.fmin(_HALF_CLOSE / (ranges + _HALF_CLOSE), 1)


def room_all_round(close: Array, half_width: float) -> Array:
    """From each bin's closeness, that of what a body this wide would meet first in each bin's direction."""
    return _obstructed(close, half_width, _ALL_ROUND)


def room_ahead(close: Array, half_width: float) -> Array:
    """The same for the directions `AHEAD`."""
    return _obstructed(close, half_width, AHEAD)


def ways_on(room: Array, goal: Array) -> Array:
    """How short a way to the goal begins in each of some sectors: 1 is straight there, and 0 is none.

    `room` is from `room_all_round`. A way leads to the goal, or else past the edge of something, from where
    it is taken to be straight. So a dead end offers only its entrance.
    """
    free = np.minimum(_HALF_CLOSE / np.maximum(room, np.float32(1e-3)) - _HALF_CLOSE, _SIGHT)
    place = (goal[:, :1] + 1j * goal[:, 1:]).astype(np.complex64)
    distance, along = np.abs(place), (place * BIN_DIRECTIONS.conj()).real
    edge = with_neighbours(with_neighbours(free, np.minimum), np.minimum)
    goes = np.where(free > edge + _OPENING, edge + _OPENING, np.float32(np.inf))
    # An open direction leads as near to the goal as it can.
    is_open = (free >= _SIGHT) | ((free > distance) & (along > 0.99 * distance))
    goes = np.where(is_open, np.minimum(np.maximum(along, 1), np.minimum(distance, _SIGHT)), goes)
    detour = goes + np.sqrt(np.abs(goes * (goes - 2 * along) + distance * distance)) - distance
    merit = 1 / (1 + detour.take(_SECTORS, axis=1).min(axis=1))
    return np.fmax(merit, 0)


def room_among_legs(ranges: Array, close: Array, half_width: float) -> Array:
    """`room_ahead`, among only the narrow things close by, as if each were someone's leg."""
    return room_ahead(close * narrow_among(ranges, ranges < CLOSE), half_width + MOVER_RADIUS)


def _obstructed(close: Array, half_width: float, directions: range) -> Array:
    rows = (close * (_LEVELS - 1) + 0.5).astype(np.intp) + _LEVELS * np.arange(BINS)
    return _obstruction(half_width, directions).take(rows.T, axis=0).max(axis=0) * np.float32(1 / 255)


@lru_cache(maxsize=6)
def _obstruction(half_width: float, directions: range) -> Array:
    """(bins · levels, directions) bytes: what one hit makes of each direction."""
    ranges = _HALF_CLOSE * ((_LEVELS - 1) / np.maximum(np.arange(_LEVELS), 1e-3) - 1)
    seen = ranges[:, None] * BIN_DIRECTIONS
    meets = (seen.real > 0) & (np.abs(seen.imag) < half_width)
    free = np.maximum(seen.real - np.sqrt(np.maximum(half_width**2 - seen.imag**2, 0)), 0)
    by_offset = (255 * meets * closeness(free)).astype(np.uint8)
    return (
        by_offset[:, (np.arange(BINS)[:, None] - directions) % BINS]
        .swapaxes(0, 1)
        .reshape(-1, len(directions))
        .copy()
    )


def encounters(movers: Array, speed: Array, top: tuple[float, ...], radius: float) -> Array:
    """How nearly each manoeuvre would meet a mover that keeps its course: 1 is touching, and 0 is wide.

    A manoeuvre is standing still, or a bend and then a straight. Each of the two stages gets its own value.
    """
    bend, onwards = _manoeuvres(top)
    near = np.zeros((len(movers), 2, len(bend)), np.float32)
    robot, slot = np.nonzero(movers[..., 0] < np.inf)
    if len(robot):
        place, velocity = movers[robot, slot].view(np.complex64).T[..., None]
        # The speed that it has now takes a while to change.
        first = velocity - bend - np.float32(0.35) * (speed[robot, None].astype(np.float32) - np.abs(onwards))
        start = np.array([np.broadcast_to(place, first.shape), place + first * _STAGES[0]])
        drift = np.array([first, velocity - onwards])
        along = -(start * drift.conj()).real / (drift.real**2 + drift.imag**2 + np.float32(1e-6))
        when = np.minimum(np.maximum(along, 0), _STAGES)
        nearness = np.maximum(
            1 - (np.abs(start + drift * when) - np.float32(radius + MOVER_RADIUS)) / _WIDE_BERTH, 0
        )
        nearness *= nearness * (1 - when * np.float32(0.25))  # what is far off may yet turn out otherwise
        begins = np.flatnonzero(slot == 0)
        near[robot[begins]] = np.maximum.reduceat(nearness, begins, axis=1).swapaxes(0, 1)
    return near.reshape(len(movers), -1)


@lru_cache(maxsize=4)
def _manoeuvres(top: tuple[float, ...]) -> tuple[Array, Array]:
    """The mean velocity x + iy of each one's bend, and that of its straight."""
    turn, speed = top[1] * _TURNS * _STAGES.flat[0], top[0] * _SPEEDS[:, None]
    bend, onwards = speed * np.sinc(turn / (2 * np.pi)) * np.exp(0.5j * turn), speed * np.exp(1j * turn)
    return np.append(0, bend).astype(np.complex64), np.append(0, onwards).astype(np.complex64)
