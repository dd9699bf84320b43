"""Point-to-line ICP of each scan against the scans before it, held near a guess of each step.

The map is a grid that wraps round, and each cell holds the mean of the returns that fell in it.
"""

import math

import numpy as np
from numba import njit

from scout_learn.core.types import Array

_CELL = 0.1  # m; a return is paired with the nearest mean in its own cell and the eight round it
_SIDE = 512  # cells, a power of two
_FARTHEST = 20.0  # m
_MEMORY = 10.0  # m driven, after which an unvisited cell is forgotten, since drift has moved it
_SPACING = 0.06  # m between the returns that are matched
_SPAN = 0.12  # m to either side of a return, over which its line is found
_NOISE = 0.04  # m; more than a lidar's, as neighbouring errors are far from independent
_USUAL_RANGE = 3.0  # m
_LOST = 0.8  # share of the usual fit below which other starts are tried
_OTHER_STARTS = np.array(
    [(0.0, turn) for turn in (-0.1, 0.1, -0.2, 0.2, -0.35, 0.35, -0.5, 0.5)] + [(-0.2, 0.0), (0.2, 0.0)]
)  # m forward and rad
_kernel = njit(cache=True, fastmath={"reassoc", "contract", "arcp", "nsz", "afn"}, error_model="numpy")


@_kernel
def match(points: Array, steps: Array, leeway: Array, mapped: Array) -> tuple[Array, Array]:
    """Each scan's pose and further turn in its sweep (N, 4), and its fit and grip (N, 2) as in a `Track`.

    `points` (N, beams, 2) are in the base frame, NaN without a return. `steps` (N, 3) guess the way from the
    scan before; NaN repeats the last step. `leeway` (N, 4) is the standard deviation of the guess and of the
    sweep's turn. Only the `mapped` (N,) scans are added to the map.
    """
    grid = np.zeros(
        (_SIDE, _SIDE, 4), np.float32
    )  # mean x and y, count, and the distance at which it expires
    lines = np.empty((2 * points.shape[1], 6))
    states, scores = np.zeros((len(points), 4)), np.ones((len(points), 2))
    guess, trial, forward, left, turn = np.zeros(4), np.zeros(4), 0.0, 0.0, 0.0
    driven, usual_fit = 0.0, 0.0
    for scan in range(len(points)):
        state, before = states[scan], states[max(scan - 1, 0)]
        cos, sin = math.cos(before[2]), math.sin(before[2])
        if scan:
            if not math.isnan(steps[scan, 0]):
                forward, left, turn = steps[scan, 0], steps[scan, 1], steps[scan, 2]
            guess[0], guess[1] = (
                before[0] + cos * forward - sin * left,
                before[1] + sin * forward + cos * left,
            )
            guess[2] = before[2] + turn
            found = lines[: _find_lines(points[scan], lines)]
            best = -np.inf
            for start in range(-1, len(_OTHER_STARTS)):
                shift, twist = (0.0, 0.0) if start < 0 else (_OTHER_STARTS[start, 0], _OTHER_STARTS[start, 1])
                trial[0], trial[1] = guess[0] + cos * shift, guess[1] + sin * shift
                trial[2], trial[3] = guess[2] + twist, 0.0
                merit, fit, grip = _settle(trial, guess, leeway[scan], found, grid, driven)
                if merit > best:
                    best, scores[scan, 0], scores[scan, 1] = merit, fit, grip
                    state[0], state[1], state[2], state[3] = trial[0], trial[1], trial[2], trial[3]
                if scores[scan, 0] >= _LOST * usual_fit:
                    break
            usual_fit += max(0.2, 1 / scan) * (scores[scan, 0] - usual_fit)
            dx, dy = state[0] - before[0], state[1] - before[1]
            forward, left, turn = cos * dx + sin * dy, cos * dy - sin * dx, state[2] - before[2]
            driven += math.hypot(dx, dy)
        if mapped[scan]:
            _add(points[scan], state, grid, driven)
    return states, scores


@_kernel
def _find_lines(points: Array, lines: Array) -> int:
    """Fills rows of x, y, normal, place in the sweep and weight, and counts them.

    A return that lies on no line, as on a table leg, gets two rows at right angles.
    """
    count, last_x, last_y = 0, np.inf, np.inf
    for beam in range(len(points)):
        x, y = points[beam, 0], points[beam, 1]
        if not (x * x + y * y < _FARTHEST**2 and (x - last_x) ** 2 + (y - last_y) ** 2 > _SPACING**2):
            continue
        last_x, last_y = x, y
        first, last = _along(points, beam, -1), _along(points, beam, 1)
        dx, dy = points[last, 0] - points[first, 0], points[last, 1] - points[first, 1]
        length = math.sqrt(dx * dx + dy * dy)
        bulge = abs(dx * (y - points[first, 1]) - dy * (x - points[first, 0]))
        straight = length > _SPAN and bulge < _NOISE * length
        for axis in range(1 if straight else 2):
            line = lines[count]
            line[0], line[1], line[4] = x, y, beam / (len(points) - 1) - 0.5
            line[2], line[3] = (-dy / length, dx / length) if straight else (1.0 - axis, float(axis))
            line[5] = 1.0 if straight else 0.25
            count += 1
    return count


@_kernel
def _along(points: Array, beam: int, way: int) -> int:
    """The beam that is `_SPAN` further along the same surface, or the last on it."""
    x, y, reached = points[beam, 0], points[beam, 1], beam
    widest = (_SPAN + 0.15 * math.sqrt(x * x + y * y)) ** 2
    for other in range(beam + way, min(max(beam + 40 * way, -1), len(points)), way):
        apart = (points[other, 0] - x) ** 2 + (points[other, 1] - y) ** 2
        if apart > widest or abs(other - reached) > 4:
            break
        if apart >= 0:  # not so without a return
            reached = other
        if apart > _SPAN**2:
            break
    return reached


@_kernel
def _settle(
    state: Array, guess: Array, leeway: Array, lines: Array, grid: Array, driven: float
) -> tuple[float, float, float]:
    """Gauss-Newton on x, y, heading and sweep, in place. Gives the result's merit, its fit and its grip."""
    system = np.empty((4, 5))
    agreed = grip = pull = 0.0
    for iteration in range(15):
        for row in range(4):
            for column in range(4):
                system[row, column] = (row == column) / leeway[row] ** 2
            system[row, 4] = (guess[row] - state[row]) / leeway[row] ** 2
        agreed = _add_errors(system, state, lines, grid, driven, 2 * _NOISE if iteration < 2 else _NOISE)
        uneven = math.hypot(system[0, 0] - system[1, 1], 2 * system[0, 1]) / (system[0, 0] + system[1, 1])
        grip = (1 - uneven) / (1 + uneven)  # the ratio of the eigenvalues
        for pivot in range(4):  # Gauss-Jordan; the system is positive definite
            for row in range(4):
                factor = (row != pivot) * system[row, pivot] / system[pivot, pivot]
                for column in range(5):
                    system[row, column] -= factor * system[pivot, column]
        moved = pull = 0.0
        for row in range(4):
            change = system[row, 4] / system[row, row]
            state[row] += change
            moved += abs(change) * (_USUAL_RANGE if row == 2 else 1.0)
            pull += ((state[row] - guess[row]) / leeway[row]) ** 2
        if iteration >= 2 and moved < _NOISE / 20:
            break
    return agreed - pull / 2, agreed / max(lines[:, 5].sum(), 1.0), grip


@_kernel
def _add_errors(system: Array, state: Array, lines: Array, grid: Array, driven: float, scale: float) -> float:
    """Adds each return's distance from its line to the normal equations. Counts the returns that agree."""
    cos, sin, agreed = math.cos(state[2]), math.sin(state[2]), 0.0
    for index in range(len(lines)):
        phase, weight = lines[index, 4], lines[index, 5]
        dx, dy = _turned(lines[index, 0], lines[index, 1], cos, sin, state[3] * phase)
        x, y = _nearest(state[0] + dx, state[1] + dy, grid, driven)
        if x < np.inf:
            normal_x, normal_y = _turned(lines[index, 2], lines[index, 3], cos, sin, 0.0)
            error = normal_x * (x - state[0] - dx) + normal_y * (y - state[1] - dy)
            lever = normal_y * dx - normal_x * dy
            slopes = normal_x, normal_y, lever, lever * phase, error
            agreement = 1 / (1 + (error / scale) ** 2)
            agreed += weight * agreement
            weight *= (agreement / _NOISE) ** 2  # Geman-McClure
            for row in range(4):
                for column in range(5):
                    system[row, column] += weight * slopes[row] * slopes[column]
    return agreed


@_kernel
def _turned(x: float, y: float, cos: float, sin: float, little_more: float) -> tuple[float, float]:
    x, y = x - little_more * y, y + little_more * x
    return cos * x - sin * y, sin * x + cos * y


@_kernel
def _nearest(x: float, y: float, grid: Array, driven: float) -> tuple[float, float]:
    """The nearest mean; inf if none is near."""
    row, column = math.floor(y / _CELL), math.floor(x / _CELL)
    least, nearest_x, nearest_y = (2 * _CELL) ** 2, np.inf, np.inf
    for up in range(-1, 2):
        for right in range(-1, 2):
            i, j = (row + up) & (_SIDE - 1), (column + right) & (_SIDE - 1)
            apart = (grid[i, j, 0] - x) ** 2 + (grid[i, j, 1] - y) ** 2
            if (apart < least) & (grid[i, j, 3] > driven):
                least, nearest_x, nearest_y = apart, grid[i, j, 0], grid[i, j, 1]
    return nearest_x, nearest_y


@_kernel
def _add(points: Array, state: Array, grid: Array, driven: float) -> None:
    cos, sin = math.cos(state[2]), math.sin(state[2])
    for beam in range(len(points)):
        if points[beam, 0] ** 2 + points[beam, 1] ** 2 < _FARTHEST**2:
            phase = beam / (len(points) - 1) - 0.5
            dx, dy = _turned(points[beam, 0], points[beam, 1], cos, sin, state[3] * phase)
            x, y = state[0] + dx, state[1] + dy
            cell = grid[math.floor(y / _CELL) & (_SIDE - 1), math.floor(x / _CELL) & (_SIDE - 1)]
            same_place = abs(cell[0] - x) + abs(cell[1] - y) < 2 * _CELL and cell[3] > driven
            cell[2] = cell[2] * same_place + 1
            cell[0] += (x - cell[0]) / cell[2]
            cell[1] += (y - cell[1]) / cell[2]
            cell[3] = driven + _MEMORY
