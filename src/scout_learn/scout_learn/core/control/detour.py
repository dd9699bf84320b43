"""A learned policy has no memory, so it can circle in a dead end for ever. This breaks the circle."""

import numpy as np

from scout_learn.core.models.features import GOAL_REACH
from scout_learn.core.types import Array

_PATIENCE = 9.0  # s of driving without getting nearer to a far goal
_TRY_FOR = 6.0  # s
_SWINGS = np.exp(1j * np.array([1.3, -1.3, 0, -2.1, 2.1, 0]))


class Detour:
    """Shows a policy that is getting nowhere its goal swung to one side, and then to the other."""

    def __init__(self, robots: int) -> None:
        self._nearest, self._latest, self._stalled = np.zeros((3, robots))

    def keep(self, rows: Array) -> None:
        self._nearest, self._latest, self._stalled = (
            self._nearest[rows],
            self._latest[rows],
            self._stalled[rows],
        )

    def aim(self, goal: Array, distance: Array, velocity: Array, dt: float) -> Array:
        """A near goal is left alone: it is the end of the drive, or a point on a planned route."""
        same_far_goal = (np.abs(distance - self._latest) < 1) & (distance > GOAL_REACH)
        stalled = same_far_goal & (distance > self._nearest - 0.1)
        self._nearest, self._latest = np.where(stalled, self._nearest, distance), distance
        # Time spent standing does not count: a robot that waits must not wander off.
        self._stalled = (self._stalled + dt * (np.hypot(velocity[:, 0], velocity[:, 1]) > 0.05)) * stalled
        lost = self._stalled > _PATIENCE
        if not np.count_nonzero(lost):
            return goal
        tries = ((self._stalled - _PATIENCE) // _TRY_FOR).astype(int)
        swung = (goal[:, 0] + 1j * goal[:, 1]) * np.where(lost, _SWINGS[tries % len(_SWINGS)], 1)
        return np.column_stack([swung.real, swung.imag])
