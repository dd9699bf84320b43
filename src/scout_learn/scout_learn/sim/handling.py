"""What a profile should say of a robot that a dynamics model was fitted to."""

import math
from dataclasses import replace

import numpy as np

from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.models.physics import UNLIMITED
from scout_learn.core.robot import Robot
from scout_learn.core.settings import within_bounds
from scout_learn.core.types import Array, Json

_CAUTION = 0.1  # share of the plausible robots that may be slower to answer, or brake less hard
_BRISK = np.array([1.0, 2.0])  # m/s and rad/s; the turn is measured at half of these, or of the top commands
_SETTLED = 5.0  # s


def as_fitted(robot: Robot, dynamics: Dynamics) -> Robot:
    """The profile that the safety stage and the expert go by. It never ramps commands faster than `robot`."""
    fitted = handling(dynamics, robot.limits)
    limits = {name: min(fitted[name], getattr(robot, name)) for name in fitted if name.startswith("max_")}
    return replace(robot, **as_stated(Robot, fitted | limits))


def handling(dynamics: Dynamics, top: Array) -> dict[str, float]:
    """Fields of a profile, for commands up to `top` (v, ω). Limits that were never reached are left out."""
    physics = dynamics.physics
    drawn = dynamics.drawn(np.arange(max(map(len, dynamics.plausible.values()), default=1)))
    slowness = np.quantile(drawn.delay + drawn.lag, 1 - _CAUTION)
    bend = np.clip(top, 0.05, _BRISK) / 2
    steps = dynamics.run(dynamics.start(1), np.tile(bend, (1, math.ceil(_SETTLED / dynamics.dt), 1)))[1]
    forward, left, turn = steps[0, -1]
    slide = left * math.cos(turn / 2) - forward * math.sin(turn / 2)
    # Braking and cornering share the tyres' grip.
    grip = np.quantile(drawn.grip, _CAUTION) / math.sqrt(2) if physics.skids else UNLIMITED
    limits = {
        "max_acceleration": min(np.quantile(drawn.max_acceleration, _CAUTION), grip),
        "max_turn_acceleration": np.quantile(drawn.max_turn_acceleration, _CAUTION),
        "max_cornering": grip,
    }
    return {
        "delay": max(slowness - physics.lag, physics.delay),
        "lag": physics.lag,
        "gain": physics.gain,
        "turn_gain": turn / dynamics.dt / bend[1],
        "pivot": -slide / max(turn, 1e-3),
        **{name: limit for name, limit in limits.items() if limit < UNLIMITED},
    }


def as_stated(settings: type, values: dict[str, float]) -> Json:
    """Measured values as a profile states them: rounded, and within bounds."""
    return within_bounds(settings, {name: round(float(value), 3) for name, value in values.items()})
