"""Geometry that a network would learn only roughly: how far the body fits, and whom it would meet."""

from functools import lru_cache

import numpy as np

from scout_learn.core.sensing.scan import BIN_ANGLES, BINS
from scout_learn.core.sensing.tracks import MOVER_RADIUS
from scout_learn.core.types import Array

_HALF_CLOSE = np.float32(0.5)  # m; the range at which closeness is one half
_AHEAD = np.arange(-BINS // 4, BINS // 4 + 1, 2)  # the bins that it may head for
_LEVELS = 128  # of closeness, in the table of a hit's effect
_TURNS = np.array([-1, -0.7, -0.45, -0.25, -0.1, 0, 0.1, 0.25, 0.45, 0.7, 1])  # shares of the top turn rate
_SPEEDS = np.array([0.25, 0.6, 1])  # shares of the top speed
_LEGS = np.array([1.1, 2.6], np.float32)[:, None, None]  # s of bending, and then of going straight on
_WIDE_BERTH = np.float32(1.0)  # m between the body and a mover, beyond which it does not matter


def closeness(ranges: Array) -> Array:
    """1 is touching, and so is unknown."""
    return np.fmin(_HALF_CLOSE / (ranges + _HALF_CLOSE), 1)


def room_ahead(close: Array, half_width: float) -> Array:
    """From each bin's closeness, that of what a body this wide would meet first in each direction ahead."""
    rows = (close * (_LEVELS - 1) + 0.5).astype(np.intp) + _LEVELS * np.arange(BINS)
    return _obstruction(half_width).take(rows.T, axis=0).max(axis=0) * np.float32(1 / 255)


@lru_cache(maxsize=4)
def _obstruction(half_width: float) -> Array:
    """(bins · levels, directions) bytes: what one hit makes of each direction."""
    ranges = _HALF_CLOSE * ((_LEVELS - 1) / np.maximum(np.arange(_LEVELS), 1e-3) - 1)
    seen = ranges[:, None] * np.exp(1j * (BIN_ANGLES[:, None, None] - BIN_ANGLES[_AHEAD]))
    meets = (seen.real > 0) & (np.abs(seen.imag) < half_width)
    free = np.maximum(seen.real - np.sqrt(np.maximum(half_width**2 - seen.imag**2, 0)), 0)
    return (255 * meets * closeness(free)).astype(np.uint8).reshape(-1, len(_AHEAD))


def encounters(movers: Array, speed: Array, top: tuple[float, ...], radius: float) -> Array:
    """How nearly each manoeuvre would meet a mover that keeps its course: 1 is touching, and 0 is wide.

    A manoeuvre is standing still, or a bend and then a straight. Each of the two legs gets its own value.
    """
    bend, onwards = _manoeuvres(top)
    near = np.zeros((len(movers), 2, len(bend)), np.float32)
    robot, slot = np.nonzero(movers[..., 0] < np.inf)
    if len(robot):
        place, velocity = movers[robot, slot].view(np.complex64).T[..., None]
        # The speed that it has now takes a while to change.
        first = velocity - bend - np.float32(0.35) * (speed[robot, None].astype(np.float32) - np.abs(onwards))
        start = np.array([np.broadcast_to(place, first.shape), place + first * _LEGS[0]])
        drift = np.array([first, velocity - onwards])
        along = -(start * drift.conj()).real / (drift.real**2 + drift.imag**2 + np.float32(1e-6))
        when = np.minimum(np.maximum(along, 0), _LEGS)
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
    turn, speed = top[1] * _TURNS * _LEGS.flat[0], top[0] * _SPEEDS[:, None]
    bend, onwards = speed * np.sinc(turn / (2 * np.pi)) * np.exp(0.5j * turn), speed * np.exp(1j * turn)
    return np.append(0, bend).astype(np.complex64), np.append(0, onwards).astype(np.complex64)
