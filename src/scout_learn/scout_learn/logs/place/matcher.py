"""Point-to-line ICP of each scan against the scans before it, held near a guess of each step.

The map is a grid that wraps round, and each cell holds the mean of the returns that fell in it.
"""

import math

import numpy as np

from scout_learn.core.types import Array
from scout_learn.kernels import careful_kernel, inner

_CELL = 0.1  # m; a return is paired with the nearest mean in its own cell and the eight round it
_SIDE = 512  # cells, a power of two
_FARTHEST = 20.0  # m
_MEMORY = 10.0  # m driven, after which an unvisited cell is forgotten, since drift has moved it
_SPACING = 0.06  # m between the returns that are matched
_SPAN = 0.12  # m to either side of a return, over which its line is found
_NOISE = 0.04  # m; more than a lidar's, as neighbouring errors are far from independent
_USUAL_RANGE = 3.0  # m
_DOUBTFUL = 0.8  # share of the usual fit below which more starts are tried
_STARTS = np.array(  # m ahead of the guess, and rad
    [(0.0, turn) for turn in (0, -0.1, 0.1, -0.2, 0.2, -0.35, 0.35, -0.5, 0.5)] + [(-0.2, 0.0), (0.2, 0.0)]
)

# The columns of a state, of a line and of a cell. Each begins with a position.
X, Y, HEADING, SWEPT = range(4)  # SWEPT is the turn made during the sweep, beyond the guess
NORMAL_X, NORMAL_Y, PHASE, WEIGHT = range(2, 6)  # PHASE runs from -0.5 at the first beam to 0.5 at the last
RETURNS, EXPIRES = range(2, 4)


@careful_kernel
def match(points: Array, steps: Array, leeway: Array, mapped: Array) -> tuple[Array, Array, Array]:
    """Each scan's state (N, 4) in the frame of the first, and its fit and grip as in a `Track`.

    `points` (N, beams, 2) are in the base frame, NaN without a return. `steps` (N, 3) guess the way from the
    scan before; NaN repeats the last step. `leeway` (N, 4) is the guessed state's standard deviation. Only
    the `mapped` (N,) scans are added to the map.
    """
    grid, lines = np.zeros((_SIDE, _SIDE, 4), np.float32), np.empty((2 * points.shape[1], 6))
    states, fits, grips = np.zeros((len(points), 4)), np.ones(len(points)), np.ones(len(points))
    guess, trial = np.zeros(4), np.zeros(4)
    forward = left = turn = driven = usual_fit = 0.0
    _remember(points[0], states[0], grid, driven)
    for scan in range(1, len(points)):
        state, before = states[scan], states[scan - 1]
        cos, sin = math.cos(before[HEADING]), math.sin(before[HEADING])
        if not math.isnan(steps[scan, X]):
            forward, left, turn = steps[scan, X], steps[scan, Y], steps[scan, HEADING]
        dx, dy = _turned(forward, left, cos, sin, 0.0)
        guess[X], guess[Y], guess[HEADING] = before[X] + dx, before[Y] + dy, before[HEADING] + turn
        found, best = lines[: _find_lines(points[scan], lines)], -np.inf
        for start in range(len(_STARTS)):
            trial[X], trial[Y] = guess[X] + cos * _STARTS[start, 0], guess[Y] + sin * _STARTS[start, 0]
            trial[HEADING], trial[SWEPT] = guess[HEADING] + _STARTS[start, 1], 0.0
            merit, fit, grip = _settle(trial, guess, leeway[scan], found, grid, driven)
            if merit > best:
                best, fits[scan], grips[scan] = merit, fit, grip
                for column in range(4):
                    state[column] = trial[column]
            if fits[scan] >= _DOUBTFUL * usual_fit:
                break
        usual_fit += max(0.2, 1 / scan) * (fits[scan] - usual_fit)
        forward, left = _turned(state[X] - before[X], state[Y] - before[Y], cos, -sin, 0.0)
        turn, driven = state[HEADING] - before[HEADING], driven + math.hypot(forward, left)
        if mapped[scan]:
            _remember(points[scan], state, grid, driven)
    return states, fits, grips


@inner
def _find_lines(points: Array, lines: Array) -> int:
    """Fills rows of `lines` and counts them. A return on no line, as on a table leg, gets two that cross."""
    count, last_x, last_y = 0, np.inf, np.inf
    for beam in range(len(points)):
        x, y = points[beam, X], points[beam, Y]
        spaced = _squared(x - last_x, y - last_y) > _squared(_SPACING)
        if not (spaced and _squared(x, y) < _squared(_FARTHEST)):
            continue
        last_x, last_y = x, y
        first, last = _along(points, beam, -1), _along(points, beam, 1)
        dx, dy = points[last, X] - points[first, X], points[last, Y] - points[first, Y]
        length = math.sqrt(dx * dx + dy * dy)
        bulge = abs(dx * (y - points[first, Y]) - dy * (x - points[first, X]))
        straight = length > _SPAN and bulge < _NOISE * length
        for axis in range(1 if straight else 2):
            line = lines[count]
            line[X], line[Y], line[PHASE] = x, y, beam / len(points) - 0.5
            line[NORMAL_X], line[NORMAL_Y] = (
                (-dy / length, dx / length) if straight else (1.0 - axis, 1.0 * axis)
            )
            line[WEIGHT] = 1.0 if straight else 0.25
            count += 1
    return count


@inner
def _along(points: Array, beam: int, way: int) -> int:
    """The beam that is `_SPAN` further along the same surface, or the last on it."""
    x, y, reached = points[beam, X], points[beam, Y], beam
    widest = _squared(_SPAN + 0.15 * math.sqrt(x * x + y * y))
    for other in range(beam + way, min(max(beam + 40 * way, -1), len(points)), way):
        apart = _squared(points[other, X] - x, points[other, Y] - y)
        if apart > widest or abs(other - reached) > 4:
            break
        if apart >= 0:  # not so without a return
            reached = other
        if apart > _squared(_SPAN):
            break
    return reached


@inner
def _settle(
    state: Array, guess: Array, leeway: Array, lines: Array, grid: Array, driven: float
) -> tuple[float, float, float]:
    """Gauss-Newton on the state, in place. Gives the result's merit, its fit and its grip."""
    system = np.empty((4, 5))  # the normal equations, with their right-hand side
    agreed = grip = pull = 0.0
    for iteration in range(15):
        for row in range(4):
            for column in range(4):
                system[row, column] = (row == column) / _squared(leeway[row])
            system[row, -1] = (guess[row] - state[row]) / _squared(leeway[row])
        agreed = _add_errors(system, state, lines, grid, driven, 2 * _NOISE if iteration < 2 else _NOISE)
        uneven = math.hypot(system[X, X] - system[Y, Y], 2 * system[X, Y]) / (system[X, X] + system[Y, Y])
        grip = (1 - uneven) / (1 + uneven)  # the ratio of the eigenvalues
        for pivot in range(4):  # Gauss-Jordan; the system is positive definite
            for row in range(4):
                factor = (row != pivot) * system[row, pivot] / system[pivot, pivot]
                for column in range(5):
                    system[row, column] -= factor * system[pivot, column]
        moved = pull = 0.0
        for row in range(4):
            change = system[row, -1] / system[row, row]
            state[row] += change
            moved += abs(change) * (_USUAL_RANGE if row == HEADING else 1.0)
            pull += _squared((state[row] - guess[row]) / leeway[row])
        if iteration >= 2 and moved < _NOISE / 20:
            break
    return agreed - pull / 2, agreed / max(lines[:, WEIGHT].sum(), 1.0), grip


@inner
def _add_errors(system: Array, state: Array, lines: Array, grid: Array, driven: float, scale: float) -> float:
    """Adds each line's distance from the map to the normal equations. Counts the lines that agree with it."""
    cos, sin, agreed = math.cos(state[HEADING]), math.sin(state[HEADING]), 0.0
    for index in range(len(lines)):
        phase, weight = lines[index, PHASE], lines[index, WEIGHT]
        dx, dy = _turned(lines[index, X], lines[index, Y], cos, sin, state[SWEPT] * phase)
        x, y = _nearest(state[X] + dx, state[Y] + dy, grid, driven)
        if x < np.inf:
            normal_x, normal_y = _turned(lines[index, NORMAL_X], lines[index, NORMAL_Y], cos, sin, 0.0)
            error = normal_x * (x - state[X] - dx) + normal_y * (y - state[Y] - dy)
            lever = normal_y * dx - normal_x * dy
            slopes = normal_x, normal_y, lever, lever * phase, error
            agreement = 1 / (1 + _squared(error / scale))
            agreed += weight * agreement
            weight *= _squared(agreement / _NOISE)  # Geman-McClure
            for row in range(4):
                for column in range(5):
                    system[row, column] += weight * slopes[row] * slopes[column]
    return agreed


@inner
def _squared(x: float, y: float = 0.0) -> float:
    """The square of a length, or of the length of (x, y)."""
    return x * x + y * y


@inner
def _turned(x: float, y: float, cos: float, sin: float, little_more: float) -> tuple[float, float]:
    x, y = x - little_more * y, y + little_more * x
    return cos * x - sin * y, sin * x + cos * y


@inner
def _nearest(x: float, y: float, grid: Array, driven: float) -> tuple[float, float]:
    """The nearest mean; inf if none is near."""
    row, column = math.floor(y / _CELL), math.floor(x / _CELL)
    least, nearest_x, nearest_y = _squared(2 * _CELL), np.inf, np.inf
    for up in range(-1, 2):
        for right in range(-1, 2):
            i, j = (row + up) & (_SIDE - 1), (column + right) & (_SIDE - 1)
            apart = _squared(grid[i, j, X] - x, grid[i, j, Y] - y)
            if (apart < least) & (grid[i, j, EXPIRES] > driven):
                least, nearest_x, nearest_y = apart, grid[i, j, X], grid[i, j, Y]
    return nearest_x, nearest_y


@inner
def _remember(points: Array, state: Array, grid: Array, driven: float) -> None:
    cos, sin = math.cos(state[HEADING]), math.sin(state[HEADING])
    for beam in range(len(points)):
        if _squared(points[beam, X], points[beam, Y]) < _squared(_FARTHEST):
            dx, dy = _turned(
                points[beam, X], points[beam, Y], cos, sin, state[SWEPT] * (beam / len(points) - 0.5)
            )
            x, y = state[X] + dx, state[Y] + dy
            cell = grid[math.floor(y / _CELL) & (_SIDE - 1), math.floor(x / _CELL) & (_SIDE - 1)]
            same_place = abs(cell[X] - x) + abs(cell[Y] - y) < 2 * _CELL and cell[EXPIRES] > driven
            cell[RETURNS] = cell[RETURNS] * same_place + 1
            cell[X] += (x - cell[X]) / cell[RETURNS]
            cell[Y] += (y - cell[Y]) / cell[RETURNS]
            cell[EXPIRES] = driven + _MEMORY
