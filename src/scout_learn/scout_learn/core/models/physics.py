"""A physical model of a differential drive. With its defaults it is the ideal one."""

import math
from typing import Any, NamedTuple

import numpy as np

from scout_learn.core.models.tyres import skid
from scout_learn.core.types import Array

UNLIMITED = 1e6
SUBSTEPS = 4  # in which tyres are simulated, in each step


class Physics(NamedTuple):
    """Delay, gain, scrub, caps, wheel saturation, lag, acceleration limits and tyres, in that order.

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
    scrub: Any = 0.0  # share of a very slow turn that is lost
    scrub_turn_rate: Any = 1.0  # rad/s at which that loss has halved
    scrub_speed: Any = UNLIMITED  # m/s at which it has
    pivot: Any = 0.0  # m ahead of the base origin, about which the body turns
    drift: Any = 0.0  # m/s of sliding outwards, for each m/s² of cornering
    grip: Any = UNLIMITED  # m/s² that the tyres can give; if unlimited, the fields below do not count
    wheelbase: Any = 0.3  # m between the axles
    gyration: Any = 0.15  # m, the body's radius of gyration
    front_load: Any = 0.5  # share of the weight on the front axle
    load_shift: Any = 0.0  # share that moves to the front, for each m/s² of braking

    @property
    def skids(self) -> bool:
        return bool(np.any(self.grip < UNLIMITED))

    def target(self, commands: Array) -> tuple[Array, Array]:
        """The speed and turn rate that the base settles at."""
        speed, turn = np.abs(commands[..., 0]), np.abs(commands[..., 1])
        kept = 1 - self.scrub / (1 + turn / self.scrub_turn_rate + speed / self.scrub_speed)
        speed = np.minimum(speed * self.gain, self.max_speed)
        turn = np.minimum(turn * self.turn_gain * kept, self.max_turn_rate)
        excess = np.maximum(speed + turn * (self.track / 2) - self.max_wheel_speed, 0)
        turn_given = np.clip(excess * self.turn_loss, excess - speed, turn * (self.track / 2))
        speed, turn = speed - (excess - turn_given), turn - turn_given * (2 / self.track)
        return np.copysign(speed, commands[..., 0]), np.copysign(turn, commands[..., 1])

    def body_step(self, distance: Array, slide: Array, turn: Array, dt: float) -> Array:
        """The step (..., 3) of a body that covers this distance, slide to the left and turn in `dt`."""
        turn = turn + self.veer * distance
        slide = slide - (self.pivot + self.drift * distance / dt) * turn
        chord = (distance + 1j * slide) * np.sinc(turn / math.tau) * np.exp(0.5j * turn)
        return np.stack([chord.real, chord.imag + self.sideslip * distance, turn], axis=-1)

    def memory(self, dt: float) -> int:
        """How many earlier commands `run` needs."""
        return math.floor(np.max(self.delay) / dt) + 1

    def run(self, velocity: Array, commands: Array, count: int, dt: float) -> tuple[Array, Array]:
        """The final velocity and the steps (N, count, 3) under the last `count` commands.

        A velocity (N, 5) is the wheels' forward and turn, and then a skidding body's forward, left and turn.
        Fields that differ between the robots are (N, 1).
        """
        age, late = np.divmod(self.delay / dt, 1)  # `late` into each step, its delayed command takes over
        heard = np.arange(-count - 1, 0) - np.asarray(age, int)
        targets = np.stack(self.target(commands[np.arange(len(commands))[:, None], heard]), axis=-1)
        limits = np.hstack(np.broadcast_arrays(self.max_acceleration, self.max_turn_acceleration))
        wheels, body, skids = velocity[:, :2], velocity[:, 2:], self.skids
        part, moved = dt / SUBSTEPS if skids else dt, np.zeros((len(commands), count, 3))
        for index, substep in np.ndindex(count, round(dt / part)):
            waiting = np.clip(late * dt - substep * part, 0, part)
            wheels, before = approach(wheels, targets[:, index], self.lag, limits, waiting)
            wheels, after = approach(wheels, targets[:, index + 1], self.lag, limits, part - waiting)
            if skids:
                body = skid(self, body, (before + after) / part, part)
                moved[:, index] += body * part
            else:
                moved[:, index, ::2] = before + after
        return np.hstack([wheels, body]), self.body_step(moved[..., 0], moved[..., 1], moved[..., 2], dt)


def approach(velocity: Any, target: Any, lag: Any, limit: Any, duration: Any) -> tuple[Any, Any]:
    """Solve v' = clip((target - v) / lag, ±limit) exactly. Gives the final velocity and the distance."""
    gap = target - velocity
    size = np.abs(gap)
    ramp = np.minimum(np.maximum(size / limit - lag, 0), duration)  # time spent at the limit
    after_ramp = size - limit * ramp
    left = after_ramp * np.exp((ramp - duration) / (lag + 1e-12))
    shortfall = (size + after_ramp) * ramp / 2 + (after_ramp - left) * lag
    sign = np.sign(gap)
    return target - sign * left, target * duration - sign * shortfall
