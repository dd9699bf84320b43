"""The dynamic window approach (Fox, Burgard and Thrun, 1997), on the scan and the goal alone."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from scout_learn.core.models.features import Observation
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import BIN_ANGLES
from scout_learn.core.types import Array
from scout_learn.kernels import inner
from scout_learn.sim.engine.contact import body_of, footprint_gap

_SPEEDS, _TURN_RATES, _POSES = 5, 15, 8


@dataclass(frozen=True)
class Dwa:
    """The defaults come from a search on validation corridors and BARN's validation worlds."""

    remembers = True  # it sees what a trained policy sees

    robot: Robot
    look: float = 2.4  # m of each arc that is checked
    window: float = 1.0  # s of acceleration that bound the commands tried
    heading_weight: float = 0.16
    speed_weight: float = 0.48
    margin: float = 0.05  # m
    cruise: float = 1.1  # m/s

    def __call__(self, observation: Observation) -> Array:
        robot = self.robot
        change = self.window * robot.accelerations
        top = np.minimum(robot.limits, (self.cruise, 2.0))
        bottom = np.array([0, -top[1]])
        low, high = (np.clip(observation.velocity + sign * change, bottom, top) for sign in (-1, 1))
        ranges = np.nan_to_num(observation.ranges, nan=1e3, posinf=1e3)
        points = np.stack([ranges * np.cos(BIN_ANGLES), ranges * np.sin(BIN_ANGLES)], axis=1).astype(
            np.float32
        )
        weights = np.array([self.heading_weight, self.speed_weight / top[0]])
        box, outline = body_of(robot)
        box[3] += self.margin
        body = box.astype(np.float32), outline
        braking = robot.max_acceleration, robot.reaction_time
        return _best(points, observation.goal.astype(float), low, high, weights, *body, self.look, *braking)


@njit(cache=True, fastmath=True)
def _best(
    points: Array,
    goals: Array,
    low: Array,
    high: Array,
    weights: Array,
    body: Array,
    outline: Array | None,
    look: float,
    braking: float,
    reaction: float,
) -> Array:
    """Of the commands that can still stop in time, the best by heading, free distance and speed."""
    commands = np.zeros((len(points), 2))
    for robot in range(len(points)):
        goal_x, goal_y = goals[robot, 0], goals[robot, 1]
        length = min(look, math.hypot(goal_x, goal_y))
        near = points[robot, 0] ** 2 + points[robot, 1] ** 2 < (length + body.sum()) ** 2
        near_x, near_y = points[robot, 0][near], points[robot, 1][near]
        margin = min(
            body[3], _nearest(near_x, near_y, 0j, 1 + 0j, body, outline) - 0.005
        )  # it may be inside already
        best = -np.inf
        for candidate in range(_SPEEDS * _TURN_RATES):
            speed = low[robot, 0] + (high[robot, 0] - low[robot, 0]) * (candidate // _TURN_RATES) / (
                _SPEEDS - 1
            )
            rate = low[robot, 1] + (high[robot, 1] - low[robot, 1]) * (candidate % _TURN_RATES) / (
                _TURN_RATES - 1
            )
            dt = min(length / max(speed, 1e-6), 1.6 / max(abs(rate), 1e-6), 8.0) / _POSES
            step, half_turn = speed * dt, complex(math.cos(rate * dt / 2), math.sin(rate * dt / 2))
            place, facing, free = 0j, 1 + 0j, 0.0
            for _ in range(_POSES):
                place += step * facing * half_turn
                facing *= half_turn * half_turn
                if _nearest(near_x, near_y, place, facing, body, outline) < margin:
                    break
                free += dt
            if free < min(reaction + speed / (2 * braking), 0.99 * _POSES * dt):
                continue
            soon = min(free, 0.8) * rate
            error = abs((math.atan2(goal_y, goal_x) - soon + math.pi) % math.tau - math.pi)
            value = -weights[0] * error + speed * free / look + weights[1] * speed
            if value > best:
                best, commands[robot, 0], commands[robot, 1] = value, speed, rate
    return commands


@inner
def _nearest(
    xs: Array, ys: Array, place: complex, facing: complex, body: Array, outline: Array | None
) -> float:
    """Distance from the body's core, at a pose, to the nearest point. Beyond the margin it may be too low."""
    x, y, cos, sin = (
        np.float32(place.real),
        np.float32(place.imag),
        np.float32(facing.real),
        np.float32(facing.imag),
    )
    centre, half_length, half_width, zero = body[0], body[1], body[2], np.float32(0)
    least = np.int32(1 << 30)  # in square tenths of a millimetre, as a minimum of integers vectorises
    for index in range(len(xs)):
        dx, dy = xs[index] - x, ys[index] - y
        along = max(abs(cos * dx + sin * dy - centre) - half_length, zero)
        across = max(abs(cos * dy - sin * dx) - half_width, zero)
        least = min(least, np.int32(min(along * along + across * across, np.float32(9)) * np.float32(1e8)))
    gap = math.sqrt(least) * 1e-4
    if outline is not None:
        if gap >= body[3]:
            return gap
        gap = body[3]
        for index in range(len(xs)):
            dx, dy = xs[index] - x, ys[index] - y
            ahead, left = cos * dx + sin * dy - centre, cos * dy - sin * dx
            if abs(ahead) < half_length + gap and abs(left) < half_width + gap:
                gap = min(gap, footprint_gap(ahead, left, outline))
    return gap
