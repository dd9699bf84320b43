"""The scripted expert. It sees the map and its true pose, and scores every command by a short rollout."""

import math

import numpy as np
from numba import njit

from scout_learn.core.features import Observation
from scout_learn.core.policy import CommandGrid
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.planner import CELL, UNREACHABLE, Field
from scout_learn.sim.simulator import Simulator

_STEPS = 6
_TEMPERATURE = 0.05  # s of cost that make a command e times less likely
_WARY = 0.18  # m from the body within which closeness costs
_TOO_CLOSE = 0.055  # m; wider than the safety stage's margin, so that it seldom overrules the expert


def expert_grid(robot: Robot) -> CommandGrid:
    """The commands it chooses from. It never reverses, since many robots cannot see behind."""
    return CommandGrid.spanning(np.array([0, -robot.max_turn_rate]), robot.limits)


class Expert:
    """A `Policy` bound to one simulator."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        robot, scenarios = simulator.robot, simulator.scenarios
        self.grid = expert_grid(robot)
        self.fields = [Field(scenario, robot) for scenario in scenarios]
        targets = [s.goal if s.blocked_at is None else s.blocked_at for s in scenarios]
        layers = [
            np.stack([f.clearance, f.cost_to(t)], -1) for f, t in zip(self.fields, targets, strict=True)
        ]
        self._cells = np.concatenate([layer.reshape(-1, 2) for layer in layers])
        sizes = np.array([layer.shape[:2] for layer in layers])
        self._layouts = np.column_stack([sizes.prod(axis=1).cumsum() - sizes.prod(axis=1), sizes])
        self._origins = np.array([field.origin for field in self.fields])
        (half_length, half_width), pad = robot.core, robot.corner_radius
        nose = max(half_length - half_width, 0)
        # Circles (x, y, radius) that stand for the body: its corners, and two on its spine.
        self._body = np.array(
            [(robot.centre + i * half_length, j * half_width, pad) for i in (1, -1) for j in (1, -1)]
            + [(robot.centre + i * nose, 0, min(half_length, half_width) + pad) for i in (1, -1)]
        )
        horizon = min(max(0.9 / robot.max_speed, 0.75), 1.5)
        self._motors = np.array(
            [
                robot.max_acceleration,
                robot.max_turn_acceleration,
                robot.delay,
                robot.lag,
                horizon,
                robot.radius,
            ]
        )

    def __call__(self, observation: Observation) -> Array:
        return self.grid.decode(self.logits())

    def logits(self) -> Array:
        """(robots, classes) over `grid`: near-ties stay near-ties, which tells a learner what matters."""
        simulator = self._simulator
        episodes = simulator.episodes
        shift = np.pad(self._origins[episodes], ((0, 0), (0, 1)))
        costs = _score(
            simulator.pose - shift,
            simulator.velocity,
            np.nan_to_num(simulator.people() - shift[:, None], nan=-1e3),
            self._cells,
            self._layouts[episodes],
            self.grid.speeds,
            self.grid.turn_rates,
            self._body,
            self._motors,
        )
        return ((costs.min(axis=1, keepdims=True) - costs) / _TEMPERATURE).clip(-30).astype(np.float32)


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
    dt = motors[4] / _STEPS / 2
    for index in range(len(targets)):
        rate = now
        for step in range(_STEPS):
            travel[index, step] = 0
            for half in range(2):
                acting = min(max((2 * step + half + 1) * dt - motors[2], 0.0), dt)
                change = (targets[index] - rate) * acting / (motors[3] + acting / 2 + dt / 2)
                change = min(max(change, -acceleration * acting), acceleration * acting)
                travel[index, step] += (rate + change / 2) * dt
                rate += change


@njit(cache=True, fastmath=True)
def _score(
    poses: Array,
    velocities: Array,
    people: Array,
    cells: Array,
    layouts: Array,
    speeds: Array,
    turn_rates: Array,
    body: Array,
    motors: Array,
) -> Array:
    """Seconds (robots, classes) that each command costs: the way left, facing it, and being near things."""
    costs = np.empty((len(poses), len(speeds) * len(turn_rates)))
    advance, turning = np.empty((len(speeds), _STEPS)), np.empty((len(turn_rates), _STEPS))
    facing = np.empty((_STEPS, 4))
    cruise = min(speeds[-1], 1.2)
    for robot in range(len(poses)):
        first, rows, columns = layouts[robot, 0], layouts[robot, 1], layouts[robot, 2]
        _respond(advance, speeds, velocities[robot, 0], motors[0], motors)
        _respond(turning, turn_rates, velocities[robot, 1], motors[1], motors)
        here = _sample(cells, 1, first, rows, columns, poses[robot, 0], poses[robot, 1])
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
                    gap = _sample(cells, 0, first, rows, columns, x, y) - motors[5]
                    if gap < _WARY:
                        gap = _WARY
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
                    for person in range(people.shape[1]):
                        away = math.sqrt(
                            (people[robot, person, 0] - x) ** 2 + (people[robot, person, 1] - y) ** 2
                        )
                        away -= people[robot, person, 2] + motors[5]
                        gap = min(gap, away)
                        cost += 0.25 * max(1 - away / 0.6, 0.0) ** 2
                    pace = advance[speed, step] * _STEPS / motors[4]
                    cost += max(1 - gap / _WARY, 0.0) ** 2 * (0.04 + 0.15 * pace * pace)
                    cost += 12 * min(max(_TOO_CLOSE - gap, 0.0), 0.1) * (_STEPS - step) / _STEPS
                    left = min(_sample(cells, 1, first, rows, columns, x, y), here + 3)
                    if gap < 0 or left < 0.15:  # nothing beyond contact or the goal counts
                        cost += 0.5 * (_STEPS - step) * (gap < 0)
                        break
                if 0.3 < left < UNREACHABLE / 2:
                    cost += 0.3 * _misalignment(cells, first, rows, columns, x, y, cos, sin)
                effort = (turn_rates[turn] / turn_rates[-1]) ** 2 + (speeds[speed] / speeds[-1]) * (
                    here < 0.3
                ) * 10
                costs[robot, speed * len(turn_rates) + turn] = cost + left / cruise + 0.1 * effort
    return costs


@njit(cache=True, fastmath=True)
def _misalignment(
    cells: Array, first: int, rows: int, columns: int, x: float, y: float, cos: float, sin: float
) -> float:
    """The angle between a heading and the way down the cost to go."""
    east = _sample(cells, 1, first, rows, columns, x - CELL, y) - _sample(
        cells, 1, first, rows, columns, x + CELL, y
    )
    north = _sample(cells, 1, first, rows, columns, x, y - CELL) - _sample(
        cells, 1, first, rows, columns, x, y + CELL
    )
    return abs(math.atan2(north * cos - east * sin, east * cos + north * sin))
