"""A batch of robots that move as a fitted dynamics model says, each with its own doubts about it."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from scout_learn.core.geometry import compose
from scout_learn.core.models.dynamics import ERROR_LASTS, Dynamics, activity
from scout_learn.core.rows import Rows
from scout_learn.core.types import Array
from scout_learn.sim.engine.noise import gaussian, scramble


@dataclass
class _Robots(Rows):
    keys: Array  # (N,) pick each one's plausible physics, and seed its errors
    state: Array
    expected: Array  # (N, 3) the model's present step
    errors: Array  # (N, 3) in standard deviations
    step: Array  # (N, 3) the two together


class Twins:
    def __init__(self, dynamics: Dynamics, keys: Array) -> None:
        self._dynamics, self._ticks, self._step_left = dynamics, 0, 0.0
        self._robots = _Robots(keys.copy(), dynamics.start(len(keys)), *np.zeros((3, len(keys), 3)))

    def keep(self, rows: Array) -> None:
        self._robots = self._robots.take(rows)

    def put(self, rows: Array, other: "Twins") -> None:
        for name, part in vars(self._robots).items():
            part[rows] = getattr(other._robots, name)

    def advance(self, commands: Array, period: float) -> Array:
        """The step (N, 3) made in one period. The model has its own, so its steps are split between ours."""
        total, dt = np.zeros((len(commands), 3)), self._dynamics.dt
        while period > 1e-9:
            if self._step_left <= 1e-9:
                self._begin_step(commands)
            taken = min(period, self._step_left)
            total = compose(total, self._robots.step * (taken / dt))
            period, self._step_left = period - taken, self._step_left - taken
        return total

    def _begin_step(self, commands: Array) -> None:
        dynamics, robots, before = self._dynamics, self._robots, self._robots.expected
        robots.state, robots.expected = dynamics.step(robots.state, commands, robots.keys)
        _wander(robots.errors, robots.keys, self._ticks, math.exp(-dynamics.dt / ERROR_LASTS))
        deviation = activity(robots.expected, before) @ dynamics.unexplained
        robots.step = robots.expected + deviation * robots.errors
        self._ticks, self._step_left = self._ticks + 1, dynamics.dt


@njit(cache=True, fastmath=True)
def _wander(errors: Array, keys: Array, tick: int, kept: float) -> None:
    for robot in range(len(errors)):
        bits = scramble(keys[robot] + scramble(tick + 0x7717))
        for axis in range(3):
            bits = scramble(bits)
            errors[robot, axis] = kept * errors[robot, axis] + math.sqrt(1 - kept * kept) * gaussian(bits)
