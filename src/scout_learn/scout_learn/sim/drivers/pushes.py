"""Injected noise, so that demonstrations show how to recover from a clone's mistakes."""

import numpy as np

from scout_learn.core.types import Array
from scout_learn.sim.simulator import Simulator

_LAPSE_PERIOD = 5.0  # s
_LAPSE = 1.7  # s of each period, at strength 1


class Pushes:
    """Slowly varying pushes off the path, and lapses in which the robot ploughs on regardless."""

    def __init__(self, simulator: Simulator, strength: float) -> None:
        streams = [np.random.default_rng([scenario.seed, 0xB0B]) for scenario in simulator.scenarios]
        # A few sine waves for each robot and axis: (robots, 2, waves) of frequency and phase.
        self._frequency, self._phase = np.stack([rng.uniform(0.3, 1, (2, 2, 3)) for rng in streams], axis=1)
        self._offset, self._homing = np.transpose(
            [(rng.uniform(0, _LAPSE_PERIOD), rng.integers(2)) for rng in streams]
        )
        self._usual = np.minimum(simulator.robot.limits, (1.0, 2.0))
        self._strength = strength

    def __call__(self, simulator: Simulator, commands: Array) -> Array:
        rows, limits = simulator.episodes, simulator.robot.limits
        # Both fade near obstacles and at a standstill, so that they cause few collisions.
        room = np.clip(simulator.clearance / 0.3 - 0.25, 0, 1) * (np.abs(commands).sum(axis=1) > 0.05)
        push = np.sin(3 * self._frequency[rows] * simulator.time + 100 * self._phase[rows]).sum(axis=2)
        disturbed = commands + self._strength * room[:, None] * push * self._usual * (0.2, 0.35)
        lapsed = ((simulator.time + self._offset[rows]) % _LAPSE_PERIOD < _LAPSE * self._strength) & (
            room > 0.1
        )
        if lapsed.any():
            goal = simulator.goal()
            turn = 0.35 * self._homing[rows] * np.arctan2(goal[:, 1], goal[:, 0]).clip(-1, 1)
            disturbed[lapsed] = (np.column_stack([0.7 * room, turn]) * self._usual)[lapsed]
        return np.clip(disturbed, (0, -limits[1]), limits)
