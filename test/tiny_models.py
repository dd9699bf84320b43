"""Models small enough to write down, whose answers a test knows beforehand."""

import numpy as np

from scout_learn.core.models.detector import Detector
from scout_learn.core.models.features import Features, Observation
from scout_learn.core.models.network import Network
from scout_learn.core.models.policy import CommandGrid, LearnedPolicy
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import BINS

SPEED = 0.2
SCOUT = Robot()


def _weights(features, outputs):
    seen = Observation.without_memory(np.ones((1, BINS), np.float32), *np.ones((3, 1, 2)))
    return np.zeros((features(seen).shape[1], outputs), np.float32)


def steady_policy(*, goal, robot=SCOUT):
    """Drives at SPEED. With a goal, it turns at half the sine of the goal's bearing."""
    features = Features.for_robot(robot, goal=goal)
    weights = _weights(features, 2)
    if goal:
        weights[BINS + 1, 1] = 0.5
    network = Network(((weights, np.array([SPEED, 0], np.float32)),))
    return LearnedPolicy(features, network, robot, CommandGrid.spanning(-robot.limits, robot.limits))


def nimble_policy():
    """Heads for its goal at top speed. With the goal dead astern, it stands still."""
    features = Features.for_robot(SCOUT, goal=True)
    weights = _weights(features, 2)
    weights[BINS, 0], weights[BINS + 1, 1] = 0.4, 2  # for the cosine and the sine of the goal's bearing
    network = Network(((weights, np.array([0.4, 0], np.float32)),))
    return LearnedPolicy(features, network, SCOUT, CommandGrid.spanning(-SCOUT.limits, SCOUT.limits))


def wall_detector():
    """Its probability is 0.5 with a wall 1 m straight ahead, 0.16 at 2.5 m and 0.84 at 0.5 m."""
    features = Features.for_robot(SCOUT, goal=False)
    weights = _weights(features, 1)
    weights[0] = 10
    return Detector(features, Network(((weights, np.array([-10 / 3], np.float32)),)), SCOUT, threshold=0.6)
