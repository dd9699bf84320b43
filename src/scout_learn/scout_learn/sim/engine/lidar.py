"""Ray casting. Each kernel fills `ranges` (robots, beams) for lidars at `poses` (robots, 3).

`beams` is (2, beams) float32: unit vectors, evenly spaced counter-clockwise, in the lidar's frame.
"""

import math

import numpy as np

from scout_learn.core.types import Array
from scout_learn.kernels import careful_kernel, inner
from scout_learn.sim.engine.noise import gaussian, scramble

f32, u32 = np.float32, np.uint32
_PATCH, _DARK_SHARE = 0.5, 0.05  # m, and the share of such squares that are dark
_SPELL = 0.7  # s for which a dark patch answers, and then for which it does not


@inner
def _place(pose: Array) -> tuple[float, float, float, float]:
    return pose[0], pose[1], math.cos(pose[2]), math.sin(pose[2])


@careful_kernel
def cast_walls(ranges: Array, poses: Array, beams: Array, walls: Array, spans: Array) -> None:
    """Robot r sees walls[spans[r, 0]:spans[r, 1]]."""
    beam_x, beam_y = beams[0], beams[1]
    for robot in range(len(poses)):
        x, y, cos, sin = _place(poses[robot])
        # Inverse range is linear in the beam's direction, so the inner loop vectorises with no division.
        inverse = ranges[robot]
        for beam in range(len(inverse)):
            inverse[beam] = 0
        for wall in range(spans[robot, 0], spans[robot, 1]):
            x0, y0, x1, y1 = walls[wall, 0] - x, walls[wall, 1] - y, walls[wall, 2] - x, walls[wall, 3] - y
            facing = x0 * y1 - y0 * x1
            if facing <= 1e-9:
                continue
            ax, ay = f32(cos * x0 + sin * y0), f32(cos * y0 - sin * x0)
            bx, by = f32(cos * x1 + sin * y1), f32(cos * y1 - sin * x1)
            scale = f32(1 / facing)
            for beam in range(len(inverse)):
                past_a = ax * beam_y[beam] - ay * beam_x[beam]
                before_b = by * beam_x[beam] - bx * beam_y[beam]
                value = (past_a + before_b) * scale
                hit = (past_a > f32(-1e-5)) & (before_b > f32(-1e-5)) & (value > inverse[beam])
                inverse[beam] = value if hit else inverse[beam]
        for beam in range(len(inverse)):
            inverse[beam] = f32(1) / inverse[beam]


@careful_kernel
def cast_circles(ranges: Array, poses: Array, beams: Array, circles: Array, spans: Array) -> None:
    """Shortens the ranges that meet a circle."""
    count = beams.shape[1]
    first = math.atan2(beams[1, 0], beams[0, 0])
    step = (math.atan2(beams[1, 1], beams[0, 1]) - first) % math.tau
    for robot in range(len(poses)):
        x, y, cos, sin = _place(poses[robot])
        for circle in range(spans[robot, 0], spans[robot, 1]):
            dx, dy, radius = circles[circle, 0] - x, circles[circle, 1] - y, circles[circle, 2]
            cx, cy = cos * dx + sin * dy, cos * dy - sin * dx
            tangent_squared = cx * cx + cy * cy - radius * radius
            if tangent_squared <= 0:
                continue
            half = min(radius / math.sqrt(tangent_squared), math.pi / 2) + 0.005  # at least its half-angle
            start = _rough_atan2(cy, cx) - half - first
            start += math.tau * ((start < 0) + (start < -math.tau))
            for turn in (start, start - math.tau):  # the second catches a span across the first beam
                low, high = (
                    max(int(turn / step) + (turn > 0), 0),
                    min(int((turn + 2 * half) / step) + 1, count),
                )
                for beam in range(np.uint64(low), np.uint64(max(high, low))):
                    along = cx * beams[0, beam] + cy * beams[1, beam]
                    inside = along * along - tangent_squared
                    hit = f32(along - math.sqrt(abs(inside)))
                    closer = (inside >= 0) & (along > 0) & (hit < ranges[robot, beam])
                    ranges[robot, beam] = hit if closer else ranges[robot, beam]


@inner
def _rough_atan2(y: float, x: float) -> float:
    """Within 0.004 rad, and several times quicker."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y))
    angle = ratio * (math.pi / 4 + 0.273 * (1 - ratio))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)


@careful_kernel
def cast_grid(ranges: Array, poses: Array, beams: Array, squares: Array, frame: Array, reach: float) -> None:
    """Exact ranges to the first solid cell: each step leaps out of the largest free square ahead."""
    count, resolution = beams.shape[1], f32(frame[3])
    rows, columns = squares.shape[1:]
    table = squares.reshape(-1)
    limit = f32(reach / frame[3])
    # Per beam still flying, mirrored into the first quadrant: direction, its inverse, and distance gone.
    state = np.empty((5, count), np.float32)
    cells = np.empty((4, count), np.int32)
    for robot in range(len(poses)):
        cos, sin = math.cos(frame[2]), math.sin(frame[2])
        dx, dy = poses[robot, 0] - frame[0], poses[robot, 1] - frame[1]
        x = min(max((cos * dx + sin * dy) / frame[3], 0.5), columns - 0.5)
        y = min(max((cos * dy - sin * dx) / frame[3], 0.5), rows - 0.5)
        home, in_x, in_y = int(y) * columns + int(x), f32(x % 1), f32(y % 1)
        turn_cos, turn_sin = (
            f32(math.cos(poses[robot, 2] - frame[2])),
            f32(math.sin(poses[robot, 2] - frame[2])),
        )
        for beam in range(count):
            state[0, beam] = turn_cos * beams[0, beam] - turn_sin * beams[1, beam]
            state[1, beam] = turn_sin * beams[0, beam] + turn_cos * beams[1, beam]
            state[2, beam] = 0
            cells[0, beam] = beam
        flying = count
        while flying:
            # All beams take one step together, so the processor overlaps their memory reads.
            for ray in range(flying):
                ux, uy, gone = state[0, ray], state[1, ray], state[2, ray]
                left, down = ux < 0, uy < 0
                x0, y0 = f32(1) - in_x if left else in_x, f32(1) - in_y if down else in_y
                i, j = np.int32(x0 + gone * abs(ux) + f32(1e-3)), np.int32(y0 + gone * abs(uy) + f32(1e-3))
                quadrant = np.int32(left) + 2 * np.int32(down)
                cells[1, ray] = (
                    quadrant * rows * columns + home + (-j if down else j) * columns + (-i if left else i)
                )
                state[3, ray], state[4, ray] = f32(i) - x0, f32(j) - y0
            for ray in range(flying):
                cells[2, ray] = table[u32(cells[1, ray])]
            for ray in range(flying):
                side = f32(cells[2, ray])
                exit_x = (state[3, ray] + side) / (abs(state[0, ray]) + f32(1e-12))
                exit_y = (state[4, ray] + side) / (abs(state[1, ray]) + f32(1e-12))
                leap = exit_x if exit_x < exit_y else exit_y
                state[2, ray] = leap if side > 0 else state[2, ray]
                cells[3, ray] = (side > 0) & (leap < limit)
            kept = np.uint64(0)
            for ray in range(flying):
                beam, gone = cells[0, ray], state[2, ray]
                ranges[robot, u32(beam)] = gone * resolution
                state[0, kept], state[1, kept], state[2, kept] = state[0, ray], state[1, ray], gone
                cells[0, kept] = beam
                kept += np.uint64(cells[3, ray])
            flying = np.int64(kept)


@careful_kernel
def add_noise(
    ranges: Array,
    keys: Array,
    step: int,
    noise: Array,
    dropout: float,
    low: float,
    high: float,
    too_close: float,
) -> None:
    """Noise and dropouts, then +inf beyond the lidar's range and `too_close` inside it."""
    dropped, nearest, farthest = u32(dropout * 0xFFFFFFFF), f32(low), f32(high)
    for robot in range(len(ranges)):
        key, deviation, row = scramble(keys[robot] + scramble(step)), f32(noise[robot]), ranges[robot]
        for beam in range(len(row)):
            bits = scramble(key + u32(beam))
            value = row[beam] + deviation * gaussian(bits)
            lost = (u32(bits * u32(0x9E3779B1)) < dropped) | (value > farthest) | (row[beam] >= farthest)
            row[beam] = f32(np.inf) if lost else (f32(too_close) if value < nearest else value)


@careful_kernel
def darken(ranges: Array, fixed: Array, poses: Array, beams: Array, keys: Array, time: float) -> None:
    """Takes away the returns of dark patches. `fixed` is what the beams would meet without the people.

    A patch is all the surface in one square of the floor. It answers only half of the time. One that never
    did could not be avoided by any pilot.
    """
    dark, phase = u32(_DARK_SHARE * 0xFFFFFFFF), u32(int(128 * time / _SPELL))
    for robot in range(len(poses)):
        x, y, cos, sin = _place(poses[robot])
        x0, y0, right, up = f32(x / _PATCH + 1e4), f32(y / _PATCH + 1e4), f32(cos / _PATCH), f32(sin / _PATCH)
        key, row = u32(keys[robot]), ranges[robot]
        for beam in range(len(row)):
            reach = min(row[beam], f32(1e3))
            ahead, left = reach * beams[0, beam], reach * beams[1, beam]
            column, line = np.int32(x0 + right * ahead - up * left), np.int32(y0 + up * ahead + right * left)
            patch = scramble(key + u32(column) * u32(0x10001) + u32(line) * u32(0x9E3779B1))
            lost = (patch < dark) & ((u32(patch + phase) & u32(128)) > 0) & (row[beam] == fixed[robot, beam])
            row[beam] = f32(np.inf) if lost else row[beam]
