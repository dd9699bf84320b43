"""How far each robot's body is from the world."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit

from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.kernels import inner

CLEARANCE_CAP = 0.5  # m; anything farther is not measured
_SWEEP_STEP = 0.02  # m that any part of the body moves between two contact checks
_RIM_STEP = 0.08  # m

# A pair. First the box: centre, the core's half-length and half-width, and its padding. Then the
# footprint's closed outline round that centre, or None, for which numba leaves out the footprint's branches.
Body = Any


def body_of(robot: Robot) -> Body:
    outline = robot.outline() - (robot.centre, 0) if robot.footprint else None
    return np.array([robot.centre, *robot.core, robot.corner_radius]), outline


def circles_of(robot: Robot) -> Array:
    """Circles (x, y, radius) that stand for the body where only a map of clearances is at hand."""
    if robot.footprint:
        edges = pairwise(robot.outline())
        rim = [np.linspace(a, b, math.ceil(math.dist(a, b) / _RIM_STEP), endpoint=False) for a, b in edges]
        return np.pad(np.vstack(rim), ((0, 0), (0, 1)))
    half_length, half_width = robot.core
    circles = {  # ever larger ones, tucked into each corner
        (robot.centre + i * (half_length - inset), j * (half_width - inset), robot.corner_radius + inset)
        for inset in min(half_length, half_width) * np.array([0, 0.4, 1])
        for i in (1, -1)
        for j in (1, -1)
    }
    return np.array(sorted(circles))


@njit(cache=True, fastmath=True)
def swept_clearance(
    before: Array,
    after: Array,
    body: Body,
    walls: Array,
    circles: Array,
    spans: Array,
    solid: Array,
    frame: Array,
) -> Array:
    """The least clearance (robots,) on the way between two poses; zero or less is contact.

    `spans` (robots, 2, 2) gives each robot's walls and circles.
    """
    box, outline = body
    clearances = np.empty(len(before))
    radius = math.hypot(abs(box[0]) + box[1], box[2]) + box[3]
    for robot in range(len(before)):
        dx, dy = after[robot, 0] - before[robot, 0], after[robot, 1] - before[robot, 1]
        turn = (after[robot, 2] - before[robot, 2] + math.pi) % math.tau - math.pi
        sweep = math.sqrt(dx * dx + dy * dy) + abs(turn) * radius + 1e-9
        least, share = CLEARANCE_CAP, 1.0
        while share > 0 and least > 0:  # walk back from the end, skipping what the clearance rules out
            heading = before[robot, 2] + share * turn
            cos, sin = math.cos(heading), math.sin(heading)
            x, y = (
                before[robot, 0] + share * dx + box[0] * cos,
                before[robot, 1] + share * dy + box[0] * sin,
            )
            gap = _shapes_gap(x, y, cos, sin, box, outline, walls, circles, spans[robot])
            if solid.size:
                gap = min(gap, _cells_gap(x, y, heading, box, outline, solid, frame))
            least = min(least, gap - box[3])
            share -= max(gap - box[3], _SWEEP_STEP) / sweep
        clearances[robot] = least
    return clearances


@inner
def _box_gap(x: float, y: float, half_length: float, half_width: float) -> float:
    along, across = max(abs(x) - half_length, 0.0), max(abs(y) - half_width, 0.0)
    return math.sqrt(along * along + across * across)


@inner
def segment_gap(x: float, y: float, ax: float, ay: float, bx: float, by: float) -> float:
    dx, dy = bx - ax, by - ay
    share = min(max(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
    return math.sqrt((ax + share * dx - x) ** 2 + (ay + share * dy - y) ** 2)


@inner
def footprint_gap(x: float, y: float, outline: Array) -> float:
    """From the footprint to a point that is given from the body's centre; zero inside it."""
    gap, inside = 1e9, False
    for at in range(len(outline) - 1):
        ax, ay, bx, by = outline[at, 0], outline[at, 1], outline[at + 1, 0], outline[at + 1, 1]
        gap = min(gap, segment_gap(x, y, ax, ay, bx, by))
        inside ^= (y < ay) != (y < by) and ((bx - ax) * (y - ay) > (by - ay) * (x - ax)) == (by > ay)
    return 0.0 if inside else gap


@inner
def _footprint_wall_gap(ax: float, ay: float, bx: float, by: float, outline: Array) -> float:
    gap = min(footprint_gap(ax, ay, outline), footprint_gap(bx, by, outline))
    for at in range(len(outline) - 1):
        px, py, qx, qy = outline[at, 0], outline[at, 1], outline[at + 1, 0], outline[at + 1, 1]
        if _parts(ax, ay, bx, by, px, py, qx, qy) and _parts(px, py, qx, qy, ax, ay, bx, by):
            return 0.0
        gap = min(gap, segment_gap(px, py, ax, ay, bx, by))
    return gap


@inner
def _parts(ax: float, ay: float, bx: float, by: float, px: float, py: float, qx: float, qy: float) -> bool:
    """Whether p and q are on different sides of the line through a and b."""
    return ((bx - ax) * (py - ay) > (by - ay) * (px - ax)) != ((bx - ax) * (qy - ay) > (by - ay) * (qx - ax))


@inner
def _shapes_gap(
    x: float,
    y: float,
    cos: float,
    sin: float,
    box: Array,
    outline: Array | None,
    walls: Array,
    circles: Array,
    spans: Array,
) -> float:
    length, width = box[1], box[2]
    gap = CLEARANCE_CAP + box[3]
    reach = math.sqrt(length * length + width * width)
    for circle in range(spans[1, 0], spans[1, 1]):
        dx, dy, radius = circles[circle, 0] - x, circles[circle, 1] - y, circles[circle, 2]
        if dx * dx + dy * dy < (gap + reach + radius) ** 2:
            ahead, left = cos * dx + sin * dy, cos * dy - sin * dx
            away = (
                footprint_gap(ahead, left, outline)
                if outline is not None
                else _box_gap(ahead, left, length, width)
            )
            gap = min(gap, away - radius)
    for wall in range(spans[0, 0], spans[0, 1]):
        x0, y0, x1, y1 = walls[wall, 0] - x, walls[wall, 1] - y, walls[wall, 2] - x, walls[wall, 3] - y
        if segment_gap(0.0, 0.0, x0, y0, x1, y1) > gap + reach:
            continue
        ax, ay, bx, by = cos * x0 + sin * y0, cos * y0 - sin * x0, cos * x1 + sin * y1, cos * y1 - sin * x1
        if outline is not None:
            gap = min(gap, _footprint_wall_gap(ax, ay, bx, by, outline))
            continue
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


@inner
def _cells_gap(
    x: float, y: float, heading: float, box: Array, outline: Array | None, solid: Array, frame: Array
) -> float:
    """A solid cell counts as the circle inscribed in it."""
    size, cos, sin = frame[3], math.cos(frame[2]), math.sin(frame[2])
    x, y = cos * (x - frame[0]) + sin * (y - frame[1]), cos * (y - frame[1]) - sin * (x - frame[0])
    cos, sin = math.cos(heading - frame[2]), math.sin(heading - frame[2])
    gap = CLEARANCE_CAP + box[3]
    reach = math.sqrt(box[1] ** 2 + box[2] ** 2) + gap
    first, last = max(int((x - reach) / size), 0), max(min(int((x + reach) / size) + 1, solid.shape[1]), 0)
    for row in range(max(int((y - reach) / size), 0), min(int((y + reach) / size) + 1, solid.shape[0])):
        dy = (row + 0.5) * size - y
        for column in range(np.uint64(first), np.uint64(last)):
            if solid[np.uint64(row), column]:
                dx = (column + 0.5) * size - x
                ahead, left = cos * dx + sin * dy, cos * dy - sin * dx
                away = _box_gap(ahead, left, box[1], box[2]) - size / 2
                if outline is not None:
                    away = footprint_gap(ahead, left, outline) - size / 2 if away < gap else away
                gap = min(gap, away)
    return gap
