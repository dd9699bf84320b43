"""Policies that learn nothing. They see what a learned policy sees."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.models.features import Observation
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array


@dataclass(frozen=True)
class GoToGoal:
    robot: Robot

    def __call__(self, observation: Observation) -> Array:
        bearing = np.arctan2(observation.goal[:, 1], observation.goal[:, 0])
        return np.column_stack([self.robot.max_speed * np.cos(bearing).clip(0), 2 * bearing])
