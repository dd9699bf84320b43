"""What one robot is taught: whose habits, in which worlds, and how often in each."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from scout_learn.core.models.features import Features, Observation
from scout_learn.core.models.network import Network
from scout_learn.core.models.policy import LearnedPolicy
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.drivers.expert import expert_grid
from scout_learn.sim.drivers.habits import Habits
from scout_learn.training.practice import Practice
from scout_learn.training.rounds import Lesson
from scout_learn.workers import Task, chunked

_MARGIN = 0.03  # m beside the body, in a way that is open to it
_CHUNK = 250  # episodes in one task; in a smaller batch, most time goes on the calls themselves
_WALKING_STRIDE = 0.04  # m between scans
_STRIDE = 0.08  # m between scans, in a practice that is quick and still steers finely


@dataclass(frozen=True)
class Pupil:
    """A robot, and the habits that it is to learn."""

    robot: Robot
    habits: Habits

    @cached_property
    def features(self) -> Features:
        outlook = {
            "top": self.habits.top_command(self.robot).tolist(),
            "half_width": self.robot.width / 2 + _MARGIN,
        }
        return Features.for_robot(self.robot, sight_line=True, velocity=True, remembered=True, **outlook)

    def policy(self, network: Network) -> LearnedPolicy:
        return LearnedPolicy(self.features, network, self.robot, expert_grid(self.robot, self.habits))

    def stand_in(self) -> Robot:
        """The robot to practise with: no faster than its habits, and with no more scans than teach it."""
        (speed, turn_rate), lidar = self.habits.top_command(self.robot).tolist(), self.robot.lidar
        rate = min(max(speed / _STRIDE, 3), lidar.rate)
        lidar = replace(lidar, rate=rate, beams=min(lidar.beams, 360))
        return replace(self.robot, max_speed=speed, max_turn_rate=turn_rate, lidar=lidar)

    def episodes_like(self, episodes: float) -> int:
        """How many of its episodes take about as many scans as `episodes` of a robot at a walking pace."""
        robot = self.stand_in()
        return math.ceil(episodes * np.clip(robot.max_speed * robot.period / _WALKING_STRIDE, 0.3, 1))

    def lesson(self, practice: Practice, seeds: list[int], network: Network | None, noise: float) -> Lesson:
        learner = self.policy(network) if network else None
        return self.with_mirror_image(*practice.demonstrate(seeds, learner, noise))

    def with_mirror_image(self, seen: Observation, labels: Array) -> Lesson:
        """Or without it, if the habits or the lidar tell left from right."""
        if self.habits.one_sided or not self.features.symmetric:
            return self.features(seen), labels
        inputs = np.vstack([self.features(seen), self.features(seen.mirrored())])
        return inputs, np.vstack([labels, expert_grid(self.robot).mirrored(labels)])


@dataclass(frozen=True)
class Course:
    """A `Syllabus`. Each practice comes with its number of episodes in a round."""

    pupil: Pupil
    practices: list[tuple[Practice, int]]
    noise: float

    def __call__(self, network: Network | None, rng: np.random.Generator) -> list[Task]:
        return [partial(self.pupil.lesson, *batch, network, self.noise) for batch in self.batches(rng)]

    def batches(self, rng: np.random.Generator) -> list[tuple[Practice, list[int]]]:
        """The seeds of one round."""
        return [
            (practice, seeds)
            for practice, episodes in self.practices
            for seeds in chunked(rng.integers(2**31, size=episodes).tolist(), _CHUNK)
        ]
