"""A goal's life: it is spent when the robot arrives, or gives up."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.reasons import Reason
from scout_learn.core.rows import Rows
from scout_learn.core.types import Array

ARRIVAL_RADIUS = 0.3  # m
_PROGRESS = 0.1  # m
_REROUTED = 1.0  # m by which the way left can only grow at once through a new plan


@dataclass
class Errand(Rows):
    spent: Array  # (N,) the `Reason` why, or zero
    least: Array  # (N,) m that were left at the last progress
    latest: Array  # (N,) m left at the last scan
    stalled_for: Array  # (N,) s
    in_place: Array  # (N,) at a goal with a heading, and only left to turn
    turning_round: Array  # (N,) 1 to the left, -1 to the right, or 0

    @classmethod
    def start(cls, robots: int) -> "Errand":
        spent, least = np.zeros(robots, np.uint8), np.full(robots, np.inf)
        return cls(spent, least, np.zeros(robots), np.zeros(robots), np.zeros(robots, bool), np.zeros(robots))

    def advance(self, remaining: Array, trying_for: Array | float, patience: float) -> None:
        """`remaining` (N,) is any distance that falls with progress; `trying_for` is this step's time."""
        self.least += np.where((grown := remaining - self.latest) > _REROUTED, grown, 0)
        nearer = remaining < self.least - _PROGRESS
        self.least, self.latest = np.where(nearer, remaining, self.least), remaining
        self.stalled_for = (self.stalled_for + trying_for) * ~nearer
        self.spend(self.stalled_for > patience, Reason.GAVE_UP)

    def spend(self, rows: Array, reason: Reason) -> None:
        self.spent[rows & (self.spent == 0)] = reason
