"""The dynamic window approach (Fox, Burgard and Thrun, 1997), on the scan and the goal alone."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from scout_learn.core.features import Observation
from scout_learn.core.robot import Robot
from scout_learn.core.scan import BIN_ANGLES
from scout_learn.core.types import Array
from scout_learn.sim.contact import body_of

_SPEEDS, _TURN_RATES, _POSES = 5, 15, 8


@dataclass(frozen=True)
class Dwa:
    """The defaults did best on validation corridors and BARN's validation worlds."""

    robot: Robot
    look: float = 1.6  # m of each arc that is checked
    window: float = 0.5  # s of acceleration that bound the commands tried
    heading_weight: float = 0.4
    free_weight: float = 1.0
    speed_weight: float = 0.3
    margin: float = 0.06  # m
    cruise: float = 1.0  # m/s

    def __call__(self, observation: Observation) -> Array:
        robot = self.robot
        change = self.window * np.array([robot.max_acceleration, robot.max_turn_acceleration])
        top = np.minimum(robot.limits, (self.cruise, 2.0))
        bottom = np.array([0, -top[1]])
        low, high = (np.clip(observation.velocity + sign * change, bottom, top) for sign in (-1, 1))
        ranges = np.nan_to_num(observation.ranges, nan=1e3, posinf=1e3)
        points = np.stack([ranges * np.cos(BIN_ANGLES), ranges * np.sin(BIN_ANGLES)], axis=1).astype(
            np.float32
        )
        weights = np.array([self.heading_weight, self.free_weight, self.speed_weight / top[0]])
        body = (body_of(robot) + (0, 0, 0, self.margin)).astype(np.float32)
        braking = robot.max_acceleration, robot.delay + robot.lag + robot.period
        return _best(points, observation.goal.astype(float), low, high, weights, body, self.look, *braking)


@njit(cache=True, fastmath=True)
def _best(
    points: Array,
    goals: Array,
    low: Array,
    high: Array,
    weights: Array,
    body: Array,
    look: float,
    braking: float,
    reaction: float,
) -> Array:
    """Of the commands that can still stop in time, the best by heading, free distance and speed."""
    commands = np.zeros((len(points), 2))
    for robot in range(len(points)):
        goal_x, goal_y = goals[robot, 0], goals[robot, 1]
        length = min(look, math.hypot(goal_x, goal_y))
        margin = min(
            body[3], _nearest(points[robot], 0.0, 0.0, 0.0, body) - 0.005
        )  # never trapped by its margin
        best = -np.inf
        for candidate in range(_SPEEDS * _TURN_RATES):
            speed = low[robot, 0] + (high[robot, 0] - low[robot, 0]) * (candidate // _TURN_RATES) / (
                _SPEEDS - 1
            )
            rate = low[robot, 1] + (high[robot, 1] - low[robot, 1]) * (candidate % _TURN_RATES) / (
                _TURN_RATES - 1
            )
            dt = min(length / max(speed, 1e-6), 1.6 / max(abs(rate), 1e-6), 8.0) / _POSES
            x = y = heading = free = 0.0
            for _ in range(_POSES):
                middle = heading + rate * dt / 2
                next_x, next_y = x + speed * dt * math.cos(middle), y + speed * dt * math.sin(middle)
                if _nearest(points[robot], next_x, next_y, heading + rate * dt, body) < margin:
                    break
                x, y, heading, free = next_x, next_y, heading + rate * dt, free + dt
            if free < min(reaction + speed / (2 * braking), 0.99 * _POSES * dt):
                continue
            soon = min(free, 0.8) * rate
            error = abs((math.atan2(goal_y, goal_x) - soon + math.pi) % math.tau - math.pi)
            value = -weights[0] * error + weights[1] * speed * free / look + weights[2] * speed
            if value > best:
                best, commands[robot, 0], commands[robot, 1] = value, speed, rate
    return commands


@njit(cache=True, fastmath=True)
def _nearest(points: Array, x: float, y: float, heading: float, body: Array) -> float:
    """Distance from the body's core, at a pose, to the nearest point."""
    cos, sin, zero = np.float32(math.cos(heading)), np.float32(math.sin(heading)), np.float32(0)
    least = np.float32(1e6)
    for index in range(points.shape[1]):
        dx, dy = points[0, index] - np.float32(x), points[1, index] - np.float32(y)
        along = max(abs(cos * dx + sin * dy - body[0]) - body[1], zero)
        across = max(abs(cos * dy - sin * dx) - body[2], zero)
        least = min(least, along * along + across * across)
    return math.sqrt(least)
