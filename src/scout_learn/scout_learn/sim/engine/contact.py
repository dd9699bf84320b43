"""How far each robot's body is from the world."""

import math

import numpy as np
from numba import njit

from scout_learn.core.robot import Robot
from scout_learn.core.types import Array

CLEARANCE_CAP = 0.5  # m; anything farther is not measured
_SWEEP_STEP = 0.02  # m that any part of the body moves between two contact checks


def body_of(robot: Robot) -> Array:
    """Centre, the core's half-length and half-width, and its padding, as the kernels take them."""
    return np.array([robot.centre, *robot.core, robot.corner_radius])


@njit(cache=True, fastmath=True)
def swept_clearance(
    before: Array,
    after: Array,
    body: Array,
    walls: Array,
    circles: Array,
    spans: Array,
    solid: Array,
    frame: Array,
) -> Array:
    """The least clearance (robots,) on the way between two poses; zero or less is contact.

    `spans` (robots, 2, 2) gives each robot's walls and circles.
    """
    clearances = np.empty(len(before))
    radius = math.hypot(abs(body[0]) + body[1], body[2]) + body[3]
    for robot in range(len(before)):
        dx, dy = after[robot, 0] - before[robot, 0], after[robot, 1] - before[robot, 1]
        turn = (after[robot, 2] - before[robot, 2] + math.pi) % math.tau - math.pi
        sweep = math.sqrt(dx * dx + dy * dy) + abs(turn) * radius + 1e-9
        least, share = CLEARANCE_CAP, 1.0
        while share > 0 and least > 0:  # walk back from the end, skipping what the clearance rules out
            heading = before[robot, 2] + share * turn
            cos, sin = math.cos(heading), math.sin(heading)
            x, y = (
                before[robot, 0] + share * dx + body[0] * cos,
                before[robot, 1] + share * dy + body[0] * sin,
            )
            gap = _shapes_gap(x, y, cos, sin, body, walls, circles, spans[robot])
            if solid.size:
                gap = min(gap, _cells_gap(x, y, heading, body, solid, frame))
            least = min(least, gap - body[3])
            share -= max(gap - body[3], _SWEEP_STEP) / sweep
        clearances[robot] = least
    return clearances


@njit(cache=True, fastmath=True)
def _box_gap(x: float, y: float, half_length: float, half_width: float) -> float:
    along, across = max(abs(x) - half_length, 0.0), max(abs(y) - half_width, 0.0)
    return math.sqrt(along * along + across * across)


@njit(cache=True, fastmath=True)
def segment_gap(x: float, y: float, ax: float, ay: float, bx: float, by: float) -> float:
    dx, dy = bx - ax, by - ay
    share = min(max(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
    return math.sqrt((ax + share * dx - x) ** 2 + (ay + share * dy - y) ** 2)


@njit(cache=True, fastmath=True)
def _shapes_gap(
    x: float, y: float, cos: float, sin: float, body: Array, walls: Array, circles: Array, spans: Array
) -> float:
    length, width = body[1], body[2]
    gap = CLEARANCE_CAP + body[3]
    reach = math.sqrt(length * length + width * width)
    for circle in range(spans[1, 0], spans[1, 1]):
        dx, dy, radius = circles[circle, 0] - x, circles[circle, 1] - y, circles[circle, 2]
        if dx * dx + dy * dy < (gap + reach + radius) ** 2:
            gap = min(gap, _box_gap(cos * dx + sin * dy, cos * dy - sin * dx, length, width) - radius)
    for wall in range(spans[0, 0], spans[0, 1]):
        x0, y0, x1, y1 = walls[wall, 0] - x, walls[wall, 1] - y, walls[wall, 2] - x, walls[wall, 3] - y
        if segment_gap(0.0, 0.0, x0, y0, x1, y1) > gap + reach:
            continue
        ax, ay, bx, by = cos * x0 + sin * y0, cos * y0 - sin * x0, cos * x1 + sin * y1, cos * y1 - sin * x1
        overlaps = (
            min(ax, bx) <= length
            and max(ax, bx) >= -length
            and min(ay, by) <= width
            and max(ay, by) >= -width
        )
        if overlaps and abs(ax * by - ay * bx) <= length * abs(by - ay) + width * abs(bx - ax):
            return 0.0
        gap = min(gap, _box_gap(ax, ay, length, width), _box_gap(bx, by, length, width))
        for corner in range(4):
            gap = min(
                gap, segment_gap(length * (1 - 2 * (corner & 1)), width * (1 - (corner & 2)), ax, ay, bx, by)
            )
    return gap


@njit(cache=True, fastmath=True)
def _cells_gap(x: float, y: float, heading: float, body: Array, solid: Array, frame: Array) -> float:
    """A solid cell counts as the circle inscribed in it."""
    size, cos, sin = frame[3], math.cos(frame[2]), math.sin(frame[2])
    x, y = cos * (x - frame[0]) + sin * (y - frame[1]), cos * (y - frame[1]) - sin * (x - frame[0])
    cos, sin = math.cos(heading - frame[2]), math.sin(heading - frame[2])
    gap = CLEARANCE_CAP + body[3]
    reach = math.sqrt(body[1] ** 2 + body[2] ** 2) + gap
    first, last = max(int((x - reach) / size), 0), max(min(int((x + reach) / size) + 1, solid.shape[1]), 0)
    for row in range(max(int((y - reach) / size), 0), min(int((y + reach) / size) + 1, solid.shape[0])):
        dy = (row + 0.5) * size - y
        for column in range(np.uint64(first), np.uint64(last)):
            if solid[np.uint64(row), column]:
                dx = (column + 0.5) * size - x
                gap = min(
                    gap, _box_gap(cos * dx + sin * dy, cos * dy - sin * dx, body[1], body[2]) - size / 2
                )
    return gap
