"""How commands become motion: the floor, the motors or a fitted twin, and wheel slip."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numba import njit

from scout_learn.core.models import physics
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.kernels import inner
from scout_learn.sim.engine.noise import gaussian, scramble
from scout_learn.sim.engine.twin import Twins

FloorName = Literal["nominal", "randomised", "slippery"]

# Each episode draws from these ranges, on top of the robot's profile.
FLOORS = {
    #              extra slip, extra delay (s), gain factor, grip (share of acceleration), lidar noise factor
    "nominal": [(0.0, 0.0), (0.0, 0.0), (1.0, 1.0), (1.0, 1.0), (1.0, 1.0)],
    "randomised": [(0.0, 0.3), (0.0, 0.2), (0.85, 1.15), (0.4, 1.0), (0.5, 3.0)],
    "slippery": [(0.2, 0.3), (0.1, 0.2), (1.0, 1.0), (0.35, 0.5), (1.0, 1.0)],
}
SLIP, DELAY, GAIN, GRIP, NOISE = range(5)
_GYRO_SEES = 0.9  # share of the turn lost to slip that odometry with a gyro notices
approach = inner(physics.approach)  # the same motors, on single numbers


def draw_floor(name: FloorName, robot: Robot, rng: np.random.Generator, twin: bool) -> Array:
    """One episode's slip, delay, gain, grip and lidar noise. A twin brings its own slip and delay."""
    low, high = np.transpose(FLOORS[name])
    floor = np.asarray(rng.uniform(low, high))
    floor[NOISE] *= robot.lidar.noise
    if not twin:
        floor[SLIP] += robot.slip
        floor[DELAY] += robot.delay
    return floor


class _Motors(NamedTuple):
    limits: Array
    gains: Array
    lag: float
    accelerations: Array
    pivot: float


class Drivetrain:
    """Turns commands into the step (robots, 3) that the body would make, but for slip, in one period."""

    def __init__(self, robot: Robot, floors: Array, keys: Array, twin: Dynamics | None) -> None:
        self._period, self._floors, self._twins = robot.period, floors, twin and Twins(twin, keys)
        self._history = np.zeros((len(floors), math.ceil(floors[:, DELAY].max() / robot.period) + 2, 2))
        self._motors = _Motors(robot.limits, robot.gains, robot.lag, robot.accelerations, robot.pivot)
        self.velocity = np.zeros((len(floors), 2))
        if twin:  # the motors only pass on the floor's delay and gain
            self._motors = _Motors(robot.limits, np.ones(2), 0.0, np.full(2, 1e9), 0.0)

    def keep(self, rows: Array) -> None:
        self._floors, self._history, self.velocity = (
            self._floors[rows],
            self._history[rows],
            self.velocity[rows],
        )
        if self._twins:
            self._twins.keep(rows)

    def put(self, rows: Array, other: "Drivetrain") -> None:
        """These robots become the other's, which are at rest."""
        if (missing := other._history.shape[1] - self._history.shape[1]) > 0:
            self._history = np.pad(self._history, [(0, 0), (0, missing), (0, 0)])
        self._floors[rows], self._history[rows], self.velocity[rows] = other._floors, 0, 0
        if self._twins and other._twins:
            self._twins.put(rows, other._twins)

    def advance(self, commands: Array) -> Array:
        step = _run_motors(commands, self._history, self.velocity, self._floors, self._motors, self._period)
        if self._twins:
            passed_on = np.column_stack([np.copysign(np.hypot(*step.T[:2]), step[:, 0]), step[:, 2]])
            step = self._twins.advance(passed_on / self._period, self._period)
            self.velocity = step[:, ::2] / self._period
        return step


@njit(cache=True, fastmath=True)
def _run_motors(
    commands: Array, history: Array, velocity: Array, floors: Array, motors: _Motors, period: float
) -> Array:
    """Delay, gain, speed limit, first-order lag and acceleration limit, in that order."""
    steps = np.zeros((len(commands), 3))
    for robot in range(len(commands)):
        age, late = divmod(
            floors[robot, DELAY], period
        )  # `late` into the period, the next command takes over
        for axis in range(2):
            for older in range(history.shape[1] - 1, 0, -1):
                history[robot, older, axis] = history[robot, older - 1, axis]
            history[robot, 0, axis] = commands[robot, axis]
            limit = motors.accelerations[axis] * floors[robot, GRIP]
            top = motors.limits[axis] * max(motors.gains[axis], 1)
            for command, duration in (int(age) + 1, late), (int(age), period - late):
                target = history[robot, command, axis] * floors[robot, GAIN] * motors.gains[axis]
                target = min(max(target, -top), top)
                velocity[robot, axis], covered = approach(
                    velocity[robot, axis], target, motors.lag, limit, duration
                )
                steps[robot, 2 * axis] += covered
        half = steps[robot, 2] / 2
        chord = complex(steps[robot, 0], -2 * half * motors.pivot) * (1 - half * half / 6)
        chord *= complex(math.cos(half), math.sin(half))
        steps[robot, 0], steps[robot, 1] = chord.real, chord.imag
    return steps


@njit(cache=True, fastmath=True)
def move(
    poses: Array,
    odometry: Array,
    steps: Array,
    floors: Array,
    keys: Array,
    tick: int,
    track: float,
    gyro: bool,
) -> None:
    """Odometry believes the wheels, which feel no sliding; the true pose loses what each wheel slips."""
    for robot in range(len(poses)):
        forward, sideways, turn = steps[robot, 0], steps[robot, 1], steps[robot, 2]
        bits = scramble(keys[robot] - scramble(tick + 1))
        left = (forward - turn * track / 2) * (1 - floors[robot, SLIP] * (1 + 0.3 * gaussian(bits)))
        right = (forward + turn * track / 2) * (
            1 - floors[robot, SLIP] * (1 + 0.3 * gaussian(scramble(bits)))
        )
        true_turn = (right - left) / track
        _advance(poses[robot], (left + right) / 2, sideways * (1 - floors[robot, SLIP]), true_turn)
        believed_turn = turn + _GYRO_SEES * gyro * (true_turn - turn)
        _advance(odometry[robot], forward, forward * math.tan(turn / 2), believed_turn)


@inner
def _advance(pose: Array, forward: float, sideways: float, turn: float) -> None:
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    pose[0] += cos * forward - sin * sideways
    pose[1] += sin * forward + cos * sideways
    pose[2] = (pose[2] + turn + math.pi) % math.tau - math.pi
