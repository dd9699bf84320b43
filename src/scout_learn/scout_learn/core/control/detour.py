"""A policy with no memory of its own can circle in a dead end for ever. This breaks the circle."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.models.features import GOAL_REACH, Observation
from scout_learn.core.models.policy import Policy
from scout_learn.core.types import Array

_PATIENCE = 9.0  # s of driving without getting nearer to a far goal
_TRY_FOR = 6.0  # s
_SWINGS = np.exp(1j * np.array([1.3, -1.3, 0, -2.1, 2.1, 0]))


@dataclass(frozen=True)
class Detour:
    """A `StatefulPolicy` that swings the goal to one side, then the other, while `policy` gets nowhere."""

    policy: Policy
    pace: float = 1.0  # the share of time that counts

    def start(self, robots: int) -> Array:
        """A row is the least distance to the goal, the latest, and the time driven since the least."""
        return np.zeros((robots, 3))

    def step(self, observation: Observation, state: Array, dt: float) -> tuple[Array, Array]:
        """A near goal is left alone: it is the end of the drive, or a point on a planned route."""
        (nearest, latest, stalled_for), goal = state.T, observation.goal
        distance, moving = np.hypot(*goal.T), np.hypot(*observation.velocity.T) > 0.05 * self.pace
        stalled = (np.abs(distance - latest) < 1) & (distance > GOAL_REACH) & (distance > nearest - 0.1)
        # Time spent standing does not count: a robot that waits must not wander off.
        stalled_for = (stalled_for + dt * self.pace * moving) * stalled
        if np.count_nonzero(lost := stalled_for > _PATIENCE):
            tries = ((stalled_for - _PATIENCE) // _TRY_FOR).astype(int)
            swung = (goal[:, 0] + 1j * goal[:, 1]) * np.where(lost, _SWINGS[tries % len(_SWINGS)], 1)
            observation = observation._replace(goal=np.column_stack([swung.real, swung.imag]))
        state = np.array([np.where(stalled, nearest, distance), distance, stalled_for]).T
        return self.policy(observation), state
