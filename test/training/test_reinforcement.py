from dataclasses import dataclass, replace

import numpy as np
import pytest

from scenes import hall
from scout_learn.core.models.network import Network, softmax
from scout_learn.core.robot import Robot
from scout_learn.core.types import silent
from scout_learn.sim.drivers.habits import NO_HABITS, Habits
from scout_learn.training import reinforcement
from scout_learn.training.course import Course, Pupil
from scout_learn.training.dagger import Recipe, practised
from scout_learn.training.exploration import explore
from scout_learn.training.practice import Practice

PUPIL = Pupil(replace(Robot(), lidar=replace(Robot().lidar, beams=120)), NO_HABITS)


@dataclass
class Hall:
    goal: float

    def scenario(self, seed, split):
        return replace(hall(), seed=seed, goal=np.array([self.goal, 0]), time_limit=4)


PRACTICE = Practice(Hall(2.0), PUPIL.robot)
SEEN = PRACTICE.demonstrate([0], None, 0)[0]
COMMANDS = PUPIL.policy(None).grid.commands


def blind(logits):
    return Network(((np.zeros((PUPIL.features(SEEN).shape[1], 90), np.float32), np.float32(logits)),))


def test_a_try_is_rewarded_for_the_way_that_it_makes():
    def tries(command):
        return explore(PRACTICE, [1, 2], PUPIL.policy(blind(-1000 * np.abs(COMMANDS - command).sum(axis=1))))

    driving, standing = tries((0.8, 0)), tries((0, 0))
    assert driving.final.sum() == driving.last.sum() == standing.last.sum() == 2 and not standing.final.any()
    assert np.median(driving.reward) == pytest.approx(0, abs=0.5)
    assert np.median(standing.reward) == pytest.approx(-3)


def test_trial_and_error_makes_a_dawdler_hurry(monkeypatch):
    monkeypatch.setattr(reinforcement, "_RATE", 0.02)  # so that a few steps show

    def speed(network):
        return np.mean(softmax(network.predict(PUPIL.features(SEEN.take(slice(4))))) @ COMMANDS[:, 0])

    dawdler = blind(-10 * np.abs(COMMANDS[:, 1]))
    course = Course(PUPIL, [(Practice(Hall(9.0), PUPIL.robot), 100)], 0)
    assert speed(reinforcement.reinforced(dawdler, course, course, 4, 0, 1, silent)) > speed(dawdler) + 0.05


@pytest.mark.parametrize(("side", "tries"), [(None, True), ("any", True), ("left", False)])
def test_only_a_policy_with_no_way_of_its_own_goes_on_to_trials(side, tries):
    stages, robot = set(), replace(PUPIL.robot, max_speed=0.3, max_turn_rate=1.0)
    recipe = Recipe(rounds=1, trials=1, episodes=1)
    practised(Pupil(robot, Habits(side=side)), recipe, None, lambda stage, _: stages.add(stage), 1)
    assert ("Trial and error" in stages) == tries
