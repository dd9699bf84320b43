"""The cost of the way to the goal from anywhere nearby, planned afresh on one scan."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from scout_learn.core.sensing.scan import BIN_WIDTH, BINS, bin_of
from scout_learn.core.types import Array
from scout_learn.kernels import inner

# The grid's first axis points at the goal, so that it holds still while the robot turns.
_CELL, _SIDE = 0.1, 72
_BEHIND, _BESIDE = 22, 36  # the robot's cell
_PLACES = _CELL * (np.arange(_SIDE)[:, None] - _BEHIND + 1j * (np.arange(_SIDE) - _BESIDE))
_RANGES, _BINS = np.abs(_PLACES).astype(np.float32), bin_of(_PLACES).astype(np.uint16)
_FAR = np.float32(1e4)
_BENDS = 6  # times that a way may change from running along one axis to the other; an even number


class Terrain(NamedTuple):
    """What a metre costs, above the 1 of open floor."""

    margin: float  # m that the body needs to each side
    berth: float  # m beyond that within which a hit adds to it
    tight: float  # where the body just fits
    blocked: float  # where it does not
    hidden: float  # behind a hit


def cost_to_go(ranges: Array, hits: Array, goal: complex, half_width: float, terrain: Terrain) -> Array:
    """The grid of costs, given a scan (BINS,), and the hits (M,) in it that stay put, as x + iy."""
    bearing = np.angle(goal)
    turned = hits * np.exp(-1j * bearing)
    tolls = _tolls(ranges, round(bearing / BIN_WIDTH) % BINS, turned, half_width, *terrain)
    return _spread(tolls, abs(goal))


@njit(cache=True, fastmath=True)
def cost_at(grid: Array, goal: complex, xs: Array, ys: Array) -> Array:
    """The grid, interpolated at places (M,) in the base frame. Beyond its edge it is as at the edge."""
    to_cells = np.complex64(np.exp(-1j * np.angle(goal)) / _CELL)
    costs, zero, last = np.empty(len(xs), np.float32), np.float32(0), np.float32(_SIDE - 1.001)
    for index in range(len(xs)):
        place = complex(xs[index], ys[index]) * to_cells
        x = min(max(place.real + np.float32(_BEHIND), zero), last)
        y = min(max(place.imag + np.float32(_BESIDE), zero), last)
        row, column, up, over = np.uint32(x), np.uint32(y), x - np.floor(x), y - np.floor(y)
        near = grid[row, column] + over * (grid[row, column + 1] - grid[row, column])
        far = grid[row + 1, column] + over * (grid[row + 1, column + 1] - grid[row + 1, column])
        costs[index] = near + up * (far - near)
    return costs


@njit(cache=True, fastmath=True)
def _tolls(
    ranges: Array,
    first_bin: int,
    hits: Array,
    half_width: float,
    margin: float,
    berth: float,
    tight: float,
    blocked: float,
    hidden: float,
) -> Array:
    """The cost of crossing each cell."""
    squares, reach = np.full((_SIDE, _SIDE), _FAR), (half_width + margin + berth) / _CELL
    for hit in hits:
        x, y = hit.real / _CELL + _BEHIND, hit.imag / _CELL + _BESIDE
        for row in range(max(math.ceil(x - reach), 0), min(math.ceil(x + reach), _SIDE)):
            line, along, beside = squares[row], np.float32((row - x) ** 2), np.float32(y)
            for column in range(_SIDE):
                across = np.float32(column) - beside
                line[column] = min(line[column], along + across * across)
    tolls, seen = np.empty_like(squares), np.roll(ranges, -first_bin)
    for row in range(_SIDE):
        for column in range(_SIDE):
            room = math.sqrt(squares[row, column]) * _CELL - half_width - margin
            closeness, overlap = max(1 - room / berth, 0), min(max(-room / _CELL, 0), 1)
            unknown = _RANGES[row, column] > seen[_BINS[row, column]]
            tolls[row, column] = _CELL * (1 + tight * closeness**2 + blocked * overlap + hidden * unknown)
    return tolls


@njit(cache=True, fastmath=True)
def _spread(tolls: Array, distance: float) -> Array:
    """The least cost from each cell to a goal this far ahead. Beyond the grid, the way is straight."""
    costs, goal = np.full((_SIDE, _SIDE), _FAR), distance / _CELL + _BEHIND
    for row in range(_SIDE):
        for column in range(_SIDE):
            squared = (row - goal) ** 2 + (column - _BESIDE) ** 2
            on_edge = min(row, column) == 0 or max(row, column) == _SIDE - 1
            if squared < 4 or (on_edge and goal > _SIDE - 2):
                costs[row, column] = _CELL * math.sqrt(squared)
    # Sweep down and up the rows, which runs on vectors, and transpose to do the same across them.
    crosswise = tolls.T.copy()
    for _ in range(_BENDS):
        for row in range(_SIDE - 2, -1, -1):
            _step(costs[row], costs[row + 1], tolls[row])
        for row in range(1, _SIDE):
            _step(costs[row], costs[row - 1], tolls[row])
        for row in range(_SIDE):
            for column in range(row):
                costs[row, column], costs[column, row] = costs[column, row], costs[row, column]
        tolls, crosswise = crosswise, tolls
    return costs


@inner
def _step(costs: Array, beyond: Array, tolls: Array) -> None:
    """Lower a row's costs by going on to the next row: straight, diagonally, or halfway between."""
    for column in range(_SIDE - 2):
        straight, diagonal = beyond[column + 1], min(beyond[column], beyond[column + 2])
        toll, between = tolls[column + 1], np.float32(0.5) * (straight + diagonal)
        slanting = min(diagonal + np.float32(2**0.5) * toll, between + np.float32(1.25**0.5) * toll)
        costs[column + 1] = min(costs[column + 1], straight + toll, slanting)
