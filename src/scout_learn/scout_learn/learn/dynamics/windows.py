"""Short spans of a track, on which many candidate robots are simulated at once."""

import math

import numpy as np

from scout_learn.core.models.physics import SUBSTEPS, Physics, approach
from scout_learn.core.models.tyres import skid
from scout_learn.core.types import Array
from scout_learn.learn.dynamics.tracks import Track
from scout_learn.learn.estimators import evenly

MAX_DELAY = 2.0  # s
_WARM_UP, _WINDOW = 0.6, 2.4  # s


class Windows:
    """Each window starts from its measured velocity, and is scored after a warm-up."""

    def __init__(self, track: Track, most: int) -> None:
        self.dt, self._warm_up = track.dt, math.ceil(_WARM_UP / track.dt)
        length = self._warm_up + round(_WINDOW / track.dt)
        rows = np.arange(track.rows[0] - self._warm_up, len(track.usable), length - self._warm_up)
        rows = (rows[:, None] + np.arange(length)).clip(0, len(track.usable) - 1)
        rows = rows[np.isfinite(track.steps[rows[:, self._warm_up :], 0]).any(axis=1)]
        driven = track.commands[rows].any(axis=(1, 2))
        rows = evenly(rows[driven] if driven.any() else rows, most)

        self._lead = math.ceil(MAX_DELAY / self.dt) * SUBSTEPS + 1
        substeps = rows[:, 0] * SUBSTEPS + np.arange(-self._lead, length * SUBSTEPS)[:, None]
        self._commands = track.fine_commands.reshape(-1, 2).take(substeps, axis=0, mode="clip")
        self._velocity = (track.steps[rows[:, 0] - 1] + track.steps[rows[:, 0]]).T / (2 * self.dt)
        self.steps = track.steps[rows[:, self._warm_up :].T]  # (time, windows, 3)

    def errors(self, robots: Physics) -> Array:
        """(robots, time, windows, 3) in m/s and rad/s, where each field of `robots` is (robots, 1, 1)."""
        late = robots.delay.ravel() * SUBSTEPS / self.dt
        first, count = self._lead - late.astype(int), len(self._commands) - self._lead
        skipped = first.min() - 1
        settled = np.stack(robots.target(self._commands[skipped : first.max() + count]), axis=2)
        targets = np.stack(
            [
                (1 - share) * own[start : start + count] + share * own[start - 1 : start + count - 1]
                for own, start, share in zip(settled, first - skipped, late % 1, strict=True)
            ],
            axis=1,
        )  # (time, robots, 2, windows)
        limits = np.concatenate([robots.max_acceleration, robots.max_turn_acceleration], axis=1)
        wheels = np.where(np.isfinite(self._velocity[::2]), self._velocity[::2], targets[0])
        body = np.insert(wheels, 1, np.nan_to_num(self._velocity[1]), axis=1)
        moved, part, skids = np.zeros((count // SUBSTEPS, *body.shape)), self.dt / SUBSTEPS, robots.skids
        for substep, target in enumerate(targets):
            wheels, rolled = approach(wheels, target, robots.lag, limits, part)
            if skids:
                body = skid(robots, body, rolled / part, part)
                moved[substep // SUBSTEPS] += body * part
            else:
                moved[substep // SUBSTEPS, :, ::2] += rolled
        distance, slide, turn = moved[self._warm_up :].transpose(2, 1, 0, 3)
        steps = robots.body_step(distance, slide, turn, self.dt)
        errors = np.where(np.isfinite(self.steps), steps - self.steps, 0) / self.dt
        return (errors[:, 1:] + errors[:, :-1]) / 2  # a pose's noise cancels between its two steps
