from dataclasses import replace

import numpy as np
import pytest

from scout_learn import load_pilot
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.models.physics import Physics
from scout_learn.core.robot import Robot
from scout_learn.training.handling import as_fitted

SLIDING = Dynamics("physical", 0.1, Physics(delay=0.2, turn_gain=1.4, pivot=0.1, max_acceleration=0.8))


def test_a_policy_trained_on_a_twin_tells_its_safety_stage_how_that_robot_moves(scout, tmp_path):
    twin, policy = tmp_path / "twin.npz", tmp_path / "policy.npz"
    SLIDING.save(twin)
    scout("train", "--dynamics", twin, "--rounds", 1, "--episodes", 1, "--workers", 1, "--out", policy)
    robot = load_pilot(policy).safety.robot
    fitted = robot.delay, robot.lag, robot.turn_gain, robot.pivot, robot.max_acceleration
    assert fitted == pytest.approx((0.2, 0, 1.4, 0.1, 0.8), abs=0.002)


def test_doubt_makes_the_profile_slower_and_nothing_makes_it_ramp_faster():
    doubts = {"delay": np.linspace(0.1, 0.3, 11), "max_acceleration": np.linspace(0.5, 1.1, 11)}
    robot = as_fitted(Robot(), replace(SLIDING, plausible=doubts))
    assert (robot.delay, robot.max_acceleration) == pytest.approx((0.28, 0.56))
    assert as_fitted(Robot(max_acceleration=0.3), SLIDING).max_acceleration == 0.3


def test_braking_and_cornering_share_the_tyres_grip():
    robot = as_fitted(Robot(), Dynamics("physical", 0.1, Physics(grip=2)))
    assert np.hypot(robot.max_acceleration, robot.max_cornering) == pytest.approx(2, abs=0.01)
