"""The scripted expert. It sees the map and its true pose, and scores every command by a short rollout."""

import math

import numpy as np
from numba import njit

from scout_learn.core.control.safety import Safety, SafetySettings
from scout_learn.core.models.features import Observation
from scout_learn.core.models.policy import CommandGrid
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.hits import Hits
from scout_learn.core.types import Array
from scout_learn.sim.engine.motion import approach
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.planner import CELL, UNREACHABLE, Field

_FASTEST = 1.3, 2.0  # m/s and rad/s; more is reckless indoors
_STEPS = 6
_TEMPERATURE = 0.05  # s of cost that make a command e times less likely
_WARY = 0.3  # m from the body within which closeness costs
_TOO_CLOSE = 0.065  # m; wider than the safety stage's margin, so that it seldom overrules the expert


def expert_grid(robot: Robot) -> CommandGrid:
    """The commands it chooses from. It never reverses, since many robots cannot see behind."""
    top = np.minimum(robot.limits, _FASTEST)
    return CommandGrid.spanning(top * (0, -1), top)


class Expert:
    """A `Policy` bound to one simulator."""

    remembers = True  # so that its demonstrations show what a trained policy will see

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        robot, scenarios = simulator.robot, simulator.scenarios
        self.grid = expert_grid(robot)
        self._safety = Safety(robot, SafetySettings())
        self.fields = [Field(scenario, robot) for scenario in scenarios]
        self._origins = np.array([field.origin for field in self.fields])
        # Clearance and cost to go of every field's cells, and each field's first cell, rows and columns.
        sizes = np.array([field.clearance.size for field in self.fields])
        self._cells = np.empty((sizes.sum(), 2), np.float32)
        self._layouts = np.column_stack(
            [sizes.cumsum() - sizes, [field.clearance.shape for field in self.fields]]
        )
        for scenario, field, cells in zip(
            scenarios, self.fields, np.split(self._cells, sizes.cumsum()[:-1]), strict=True
        ):
            target = scenario.goal if scenario.blocked_at is None else scenario.blocked_at
            cells[:, 0], cells[:, 1] = field.clearance.ravel(), field.cost_to(target).ravel()
        (half_length, half_width), pad = robot.core, robot.corner_radius
        # Circles (x, y, radius) that stand for the body: ever larger ones tucked into each corner.
        insets = min(half_length, half_width) * np.array([0, 0.4, 1])
        circles = {
            (robot.centre + i * (half_length - inset), j * (half_width - inset), pad + inset)
            for inset in insets
            for i in (1, -1)
            for j in (1, -1)
        }
        self._body = np.array(sorted(circles))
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
        return self.grid.decode(self.logits(observation))

    def cost_to_go(self) -> Array:
        """(robots,) m along the planned way."""
        episodes = self._simulator.episodes
        first, rows, columns = self._layouts[episodes].T
        column, row = np.rint((self._simulator.pose[:, :2] - self._origins[episodes]) / CELL).astype(int).T
        return self._cells[first + row.clip(0, rows - 1) * columns + column.clip(0, columns - 1), 1]

    def logits(self, observation: Observation) -> Array:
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
        self._avoid_vetoes(costs, observation)
        return ((costs.min(axis=1, keepdims=True) - costs) / _TEMPERATURE).clip(-30).astype(np.float32)

    def _avoid_vetoes(self, costs: Array, observation: Observation) -> None:
        """A robot held beside an obstacle must ask for something that the safety stage allows."""
        simulator, classes = self._simulator, costs.shape[1]
        held = np.flatnonzero(
            (simulator.clearance < 0.1) & (simulator.velocity[:, 0] < 0.3 * self.grid.speeds[-1])
        )
        if len(held):
            ranges, _, velocity, _ = observation.take(held.repeat(classes))
            commands = self._safety.limit(
                np.tile(self.grid.commands, (len(held), 1)), velocity, simulator.robot.period
            )
            costs[held] += (
                self._safety.free_share(self._safety.stopping_path(commands), Hits.of_bins(ranges)) < 0.5
            ).reshape(-1, classes)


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
    slack = min(motors[5] - body[:, 2].max(), 0.05)  # the circle round the body overstates its width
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
                    cost += max(1 - gap / _WARY, 0.0) ** 2 * (0.04 + 0.3 * pace * pace)
                    cost += 12 * min(max(_TOO_CLOSE - gap, 0.0), 0.1) * (_STEPS - step) / _STEPS
                    left = min(_sample(cells, 1, first, rows, columns, x, y), here + 3)
                    if gap < 0 or left < 0.15:  # nothing beyond contact or the goal counts
                        cost += 0.5 * (_STEPS - step) * (gap < 0)
                        break
                if 0.3 < left < UNREACHABLE / 2:
                    # It should end up facing the way on, or round a person who stands in it.
                    east, north = _downhill(cells, first, rows, columns, x, y)
                    swerve = _swerve(east, north, x, y, people[robot], motors[5] + 0.2)
                    error = math.atan2(north * cos - east * sin, east * cos + north * sin) + swerve
                    cost += 0.3 * abs(error) + 0.5 * abs(swerve) / cruise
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
def _swerve(east: float, north: float, x: float, y: float, people: Array, berth: float) -> float:
    """The turn from a direction that passes a person, who is not on the map, at a distance of `berth`."""
    for person in range(len(people)):
        dx, dy = people[person, 0] - x, people[person, 1] - y
        distance = math.sqrt(dx * dx + dy * dy)
        if distance < 2:
            bearing = math.atan2(east * dy - north * dx, east * dx + north * dy)
            overlap = math.asin(min((people[person, 2] + berth) / distance, 1.0)) - abs(bearing)
            if overlap > 0:
                return -math.copysign(overlap * min(2 - distance, 1.0), bearing)
    return 0.0
