"""What the expert's kernels share: its robot and its map. Places and directions are x + iy."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from scout_learn.core.types import Array
from scout_learn.kernels import inner
from scout_learn.sim.worlds.planner import CELL

STEPS = 6  # of a rollout
TOO_CLOSE = 0.065  # m; wider than the safety stage's margin, so that it seldom overrules the expert
ROOM, TO_GO = 0, 1  # the layers of the map
kernel = njit(cache=True, fastmath=True, error_model="numpy")


class Driver(NamedTuple):
    """Places on the robot are from the point that it turns on."""

    speeds: Array
    turn_rates: Array
    circles: Array  # (·, 3) that stand for the body
    box: tuple[float, float, float]  # the body's centre, half its length and half its width
    pivot: float  # m ahead of the base origin
    radius: float
    accelerations: tuple[float, float]
    delay: float
    lag: float
    horizon: float  # s of rollout
    wary: float  # m from the body within which closeness costs


class Area(NamedTuple):
    """Where one robot's map lies among all cells."""

    first: int
    rows: int
    columns: int


class Rollouts(NamedTuple):
    """Where each of one robot's commands leads."""

    x: Array  # (STEPS, commands) float32
    y: Array
    cos: Array
    sin: Array
    speed: Array
    way_on: Array  # (commands,) the direction of the goal from its end
    left: Array  # (commands,) m from its end to the goal


@inner
def sample(cells: Array, layer: int, area: Area, place: complex) -> float:
    u = min(max(place.real * (1 / CELL), 0.0), area.columns - 1.001)
    v = min(max(place.imag * (1 / CELL), 0.0), area.rows - 1.001)
    low = np.uint64(area.first + int(v) * area.columns + int(u))
    high, one = low + np.uint64(area.columns), np.uint64(1)
    u, v = u - int(u), v - int(v)
    below = cells[low, layer] + u * (cells[low + one, layer] - cells[low, layer])
    above = cells[high, layer] + u * (cells[high + one, layer] - cells[high, layer])
    return below + v * (above - below)


@inner
def nearest_cell(area: Area, place: complex) -> np.uint64:
    column = int(min(max(place.real * (1 / CELL) + 0.5, 0.0), area.columns - 1.0))
    row = int(min(max(place.imag * (1 / CELL) + 0.5, 0.0), area.rows - 1.0))
    return np.uint64(area.first + row * area.columns + column)


@inner
def direction(angle: float) -> complex:
    return complex(math.cos(angle), math.sin(angle))


@inner
def length(vector: complex) -> float:
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag)
