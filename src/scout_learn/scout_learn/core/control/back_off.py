"""A learned policy never reverses, so in a tight spot it may find no way on. This gives it another try."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.models.features import Observation
from scout_learn.core.models.policy import Policy
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import BIN_DIRECTIONS
from scout_learn.core.types import Array

_HEMMED_IN, _NOT_THERE = 0.2, 0.5  # m from the body to anything, and to the goal
_DITHERING, _BACKING = 2.0, 1.5  # s
_TURNING_ROUND = 0.6  # rad one way, which is no dithering
_STANDING, _REVERSE = 0.1, 0.3  # shares of the top speed
_FASTEST_REVERSE = 0.25  # m/s; what lies behind may be only remembered, and odometry drifts


@dataclass(frozen=True)
class BackOff:
    """A `StatefulPolicy` that reverses a little where `policy` dithers, hemmed in, short of its goal."""

    policy: Policy
    robot: Robot
    top_speed: float

    def start(self, robots: int) -> Array:
        """A row is the time since it began to dither and the angle turned in it."""
        return np.zeros((robots, 2))

    def step(self, observation: Observation, state: Array, dt: float) -> tuple[Array, Array]:
        command = self.policy(observation)
        (time, turned), (speed, turn_rate) = state.T, observation.velocity.T
        stuck = np.maximum(np.abs(speed), np.abs(command[:, 0])) < _STANDING * self.top_speed
        stuck &= np.hypot(*observation.goal.T) > self.robot.radius + _NOT_THERE
        if np.count_nonzero(stuck):
            hits = np.fmin(observation.ranges[stuck], 2 * self.robot.radius + 1) * BIN_DIRECTIONS
            stuck[stuck] = self.robot.clearance(hits.real, hits.imag).min(axis=1) < _HEMMED_IN
        backing = time > _DITHERING
        time = np.maximum(time + np.where(stuck | backing, dt, -dt), 0)
        time[(time > _DITHERING + _BACKING) | (~backing & (np.abs(turned) > _TURNING_ROUND))] = 0
        command = np.where(backing[:, None], (-min(_REVERSE * self.top_speed, _FASTEST_REVERSE), 0), command)
        return command, np.column_stack([time, np.where(time > 0, turned + turn_rate * dt, 0)])
