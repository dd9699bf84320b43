"""A physical model of a differential drive. With its defaults it is the ideal one."""

import math
from typing import Any, NamedTuple

import numpy as np

from scout_learn.core.geometry import arc
from scout_learn.core.types import Array

UNLIMITED = 1e6


class Physics(NamedTuple):
    """Delay, gain, caps, wheel saturation, lag and acceleration limits, in that order.

    Fields may be arrays that broadcast with the commands', to try many robots in one call.
    """

    delay: Any = 0.0  # s
    lag: Any = 0.0  # s
    gain: Any = 1.0
    turn_gain: Any = 1.0
    veer: Any = 0.0  # rad turned in a metre of driving straight
    sideslip: Any = 0.0  # m moved left in a metre forward
    max_speed: Any = UNLIMITED
    max_turn_rate: Any = UNLIMITED
    max_acceleration: Any = UNLIMITED
    max_turn_acceleration: Any = UNLIMITED
    max_wheel_speed: Any = UNLIMITED
    track: Any = 0.3  # m between the wheels
    turn_loss: Any = 0.5  # share of a saturated wheel's excess that the turn gives up

    def target(self, commands: Array) -> tuple[Array, Array]:
        """The speed and turn rate that the base settles at."""
        speed = np.minimum(np.abs(commands[..., 0]) * self.gain, self.max_speed)
        turn = np.minimum(np.abs(commands[..., 1]) * self.turn_gain, self.max_turn_rate)
        excess = np.maximum(speed + turn * (self.track / 2) - self.max_wheel_speed, 0)
        turn_given = np.clip(excess * self.turn_loss, excess - speed, turn * (self.track / 2))
        speed, turn = speed - (excess - turn_given), turn - turn_given * (2 / self.track)
        return np.copysign(speed, commands[..., 0]), np.copysign(turn, commands[..., 1])

    def body_step(self, distance: Array, turn: Array) -> Array:
        """The step (..., 3) that the body makes while its wheels roll this distance and turn."""
        step = arc(np.stack([distance, turn + self.veer * distance], axis=-1), 1.0)
        step[..., 1] += self.sideslip * distance
        return step

    def memory(self, dt: float) -> int:
        """How many earlier commands `run` needs."""
        return math.floor(self.delay / dt) + 1

    def run(self, velocity: Array, commands: Array, count: int, dt: float) -> tuple[Array, Array]:
        """The final velocity (N, 2) and the steps (N, count, 3) under the last `count` commands."""
        targets = np.stack(self.target(commands[:, -count - self.memory(dt) :]), axis=-1)
        limits = np.array([self.max_acceleration, self.max_turn_acceleration])
        late = self.delay / dt % 1 * dt  # into each step, when its delayed command takes over
        rolled = np.empty((len(commands), count, 2))
        for index in range(count):
            velocity, before = approach(velocity, targets[:, index], self.lag, limits, late)
            velocity, after = approach(velocity, targets[:, index + 1], self.lag, limits, dt - late)
            rolled[:, index] = before + after
        return velocity, self.body_step(rolled[..., 0], rolled[..., 1])


def approach(velocity: Any, target: Any, lag: Any, limit: Any, duration: float) -> tuple[Any, Any]:
    """Solve v' = clip((target - v) / lag, ±limit) exactly. Gives the final velocity and the distance."""
    gap = target - velocity
    size = np.abs(gap)
    ramp = np.minimum(np.maximum(size / limit - lag, 0), duration)  # time spent at the limit
    after_ramp = size - limit * ramp
    left = after_ramp * np.exp((ramp - duration) / (lag + 1e-12))
    shortfall = (size + after_ramp) * ramp / 2 + (after_ramp - left) * lag
    sign = np.sign(gap)
    return target - sign * left, target * duration - sign * shortfall
