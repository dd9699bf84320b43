"""The expert's kernel: what each command costs over a short rollout on the map."""

import math

import numpy as np
from numba import njit

from scout_learn.core.types import Array
from scout_learn.sim.engine.motion import approach
from scout_learn.sim.worlds.planner import CELL, UNREACHABLE

_STEPS = 6
_TOO_CLOSE = 0.065  # m; wider than the safety stage's margin, so that it seldom overrules the expert


@njit(cache=True, fastmath=True, inline="always")
def _sample(cells: Array, layer: int, first: int, rows: int, columns: int, x: float, y: float) -> float:
    u, v = min(max(x * (1 / CELL), 0.0), columns - 1.001), min(max(y * (1 / CELL), 0.0), rows - 1.001)
    low = np.uint64(first + int(v) * columns + int(u))
    high, one = low + np.uint64(columns), np.uint64(1)
    u, v = u - int(u), v - int(v)
    below = cells[low, layer] + u * (cells[low + one, layer] - cells[low, layer])
    above = cells[high, layer] + u * (cells[high + one, layer] - cells[high, layer])
    return below + v * (above - below)


@njit(cache=True, fastmath=True)
def _respond(travel: Array, targets: Array, now: float, acceleration: float, motors: Array) -> None:
    """Distance or angle covered (targets, steps) in each step while the motors approach each target."""
    dt = motors[4] / _STEPS
    for index in range(len(targets)):
        rate = now
        for step in range(_STEPS):
            waiting = min(max(motors[2] - step * dt, 0.0), dt)  # for the command to reach the motors
            coasted = rate * waiting
            rate, covered = approach(rate, targets[index], motors[3], acceleration, dt - waiting)
            travel[index, step] = coasted + covered


@njit(cache=True, fastmath=True)
def command_costs(
    poses: Array,
    velocities: Array,
    people: Array,
    cells: Array,
    layouts: Array,
    speeds: Array,
    turn_rates: Array,
    body: Array,
    motors: Array,
    pivot: float,
) -> Array:
    """Seconds (robots, classes) that each command costs: the way left, facing it, and being near things.

    `poses` and `body` are about the point that the robot turns on, `pivot` ahead of its base origin.
    """
    costs = np.empty((len(poses), len(speeds) * len(turn_rates)))
    advance, turning = np.empty((len(speeds), _STEPS)), np.empty((len(turn_rates), _STEPS))
    facing = np.empty((_STEPS, 4))
    cruise = min(speeds[-1], 1.2)
    aiming = max(0.5 / turn_rates[-1], 0.3)  # s for each radian left to turn
    slack = min(motors[5] - body[:, 2].max(), 0.05)  # the circle round the body overstates its width
    for robot in range(len(poses)):
        first, rows, columns = layouts[robot, 0], layouts[robot, 1], layouts[robot, 2]
        _respond(advance, speeds, velocities[robot, 0], motors[0], motors)
        _respond(turning, turn_rates, velocities[robot, 1], motors[1], motors)
        here = _sample(cells, 1, first, rows, columns, poses[robot, 0], poses[robot, 1])
        x0, y0 = poses[robot, 0], poses[robot, 1]
        east, north = _downhill(cells, first, rows, columns, x0, y0)
        sides = _open_sides(cells, first, rows, columns, east, north, people[robot], motors[5])
        dodge = _swerve(east, north, x0, y0, people[robot], sides, motors[5] + 0.2)
        way_round, dodging = math.atan2(north, east) + dodge, min(abs(dodge) / 0.6, 1.0)
        for turn in range(len(turn_rates)):
            heading = poses[robot, 2]
            for step in range(_STEPS):
                facing[step, 0] = math.cos(heading + turning[turn, step] / 2)
                facing[step, 1] = math.sin(heading + turning[turn, step] / 2)
                heading += turning[turn, step]
                facing[step, 2], facing[step, 3] = math.cos(heading), math.sin(heading)
            for speed in range(len(speeds)):
                x, y, cost, left = poses[robot, 0], poses[robot, 1], 0.0, here
                for step in range(_STEPS):
                    x += advance[speed, step] * facing[step, 0]
                    y += advance[speed, step] * facing[step, 1]
                    cos, sin = facing[step, 2], facing[step, 3]
                    gap = (
                        _sample(cells, 0, first, rows, columns, x - pivot * cos, y - pivot * sin) - motors[5]
                    )
                    if gap < 0.1:  # farther out, the circle round the body is near enough
                        gap = 0.1
                        for part in range(len(body)):
                            px, py = body[part, 0], body[part, 1]
                            room = _sample(
                                cells,
                                0,
                                first,
                                rows,
                                columns,
                                x + cos * px - sin * py,
                                y + sin * px + cos * py,
                            )
                            gap = min(gap, room - body[part, 2])
                    pace = advance[speed, step] * _STEPS / motors[4]
                    for person in range(people.shape[1]):
                        away = math.sqrt(
                            (people[robot, person, 0] - x) ** 2 + (people[robot, person, 1] - y) ** 2
                        )
                        away -= people[robot, person, 2] + motors[5]
                        gap = min(gap, away + slack)
                        cost += 0.6 * pace * pace * max(1 - away / 0.6, 0.0)  # they may step into the way
                    # Being near things costs more at speed, and nearly touching them costs most when soon.
                    cost += max(1 - gap / motors[6], 0.0) ** 2 * (0.04 + 0.3 * pace * pace)
                    cost += 12 * min(max(_TOO_CLOSE - gap, 0.0), 0.1) * (_STEPS - step) / _STEPS
                    left = min(_sample(cells, 1, first, rows, columns, x, y), here + 3)
                    if gap < 0 or left < 0.15:  # nothing beyond contact or the goal counts
                        cost += 0.5 * (_STEPS - step) * (gap < 0)
                        break
                if 0.3 < left < UNREACHABLE / 2:
                    # It should end up facing the way on, or round a person who stands in it.
                    east, north = _downhill(cells, first, rows, columns, x, y)
                    swerve = _swerve(east, north, x, y, people[robot], sides, motors[5] + 0.2)
                    error = math.atan2(north * cos - east * sin, east * cos + north * sin) + swerve
                    cost += aiming * abs(error)
                    # The map knows no people. Close to one, progress is measured along the way round them.
                    gained = (x - x0) * math.cos(way_round) + (y - y0) * math.sin(way_round)
                    left += dodging * (here - gained - left)
                effort = (turn_rates[turn] / turn_rates[-1]) ** 2
                if here < 0.3:  # it has arrived
                    effort += 10 * speeds[speed] / speeds[-1]
                elif speed == 0:  # standing about is no way out
                    effort += 1 + 2 * max(1 - 1.5 * abs(turn_rates[turn]) / turn_rates[-1], 0.0)
                costs[robot, speed * len(turn_rates) + turn] = cost + left / cruise + 0.1 * effort
    return costs


@njit(cache=True, fastmath=True)
def _downhill(cells: Array, first: int, rows: int, columns: int, x: float, y: float) -> tuple[float, float]:
    """The direction in which the cost to go falls."""
    east = _sample(cells, 1, first, rows, columns, x - CELL, y) - _sample(
        cells, 1, first, rows, columns, x + CELL, y
    )
    north = _sample(cells, 1, first, rows, columns, x, y - CELL) - _sample(
        cells, 1, first, rows, columns, x, y + CELL
    )
    return east, north


@njit(cache=True, fastmath=True)
def _open_sides(
    cells: Array, first: int, rows: int, columns: int, east: float, north: float, people: Array, radius: float
) -> Array:
    """For each person, 1 if there is room to pass only on their left, -1 on their right, and else 0."""
    sides, length = np.zeros(len(people)), math.sqrt(east * east + north * north) + 1e-9
    for person in range(len(people)):
        x, y, size = people[person]
        for side in (1, -1):
            out = side * (size + radius) / length
            beside = _sample(cells, 0, first, rows, columns, x - out * north, y + out * east)
            sides[person] += side * (beside > radius + 0.1)
    return sides


@njit(cache=True, fastmath=True)
def _swerve(
    east: float, north: float, x: float, y: float, people: Array, sides: Array, berth: float
) -> float:
    """The turn from a direction that passes a person, who is not on the map, at a distance of `berth`."""
    for person in range(len(people)):
        dx, dy = people[person, 0] - x, people[person, 1] - y
        distance = math.sqrt(dx * dx + dy * dy)
        if distance < 2:
            bearing = math.atan2(east * dy - north * dx, east * dx + north * dy)
            half_angle = math.asin(min((people[person, 2] + berth) / distance, 1.0))
            side = sides[person] or -math.copysign(1, bearing)
            if -half_angle < side * bearing < math.pi / 2:
                return (bearing + side * half_angle) * min(2 - distance, 1.0)
    return 0.0
