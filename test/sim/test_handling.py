from dataclasses import replace

import numpy as np
import pytest

from motions import drive, random_commands, write_mrclam
from scout_learn import load_pilot
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.models.physics import Physics
from scout_learn.core.robot import Robot, load_robot
from scout_learn.evaluation.same_robot import shared_robot
from scout_learn.jobs import fit_dynamics
from scout_learn.sim.handling import as_fitted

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


def test_a_built_in_driver_brakes_as_its_twin_does(scout, tmp_path):
    twin, sluggish = tmp_path / "twin.npz", Physics(delay=0.6)
    Dynamics("physical", 0.1, sluggish).save(twin)
    result = scout("evaluate", "go-to-goal", "--dynamics", twin, "--episodes", 10, "--lidar", "tidy")
    assert result["policies"][0]["collision"]["rate"] <= 0.4  # going by the profile, it always collides


def test_the_profile_that_a_fit_prints_can_be_pasted(scout, tmp_path):
    log = write_mrclam(tmp_path, drive(*random_commands(20), 0.1, 0.2, lambda v, w: (v, 1.3 * w)))
    result = scout("fit", "dynamics", log, "--family", "physical", "--out", tmp_path / "twin.npz")
    details = fit_dynamics.describe(result, fit_dynamics.Settings(logs=(log,))).details
    [advice] = [block for block in details if "profile: " in str(block)]
    (tmp_path / "robot.yaml").write_text(advice.partition("profile: ")[2])
    robot = load_robot(tmp_path / "robot.yaml")
    assert (robot.delay + robot.lag, robot.turn_gain) == pytest.approx((0.3, 1.3), rel=0.05)


def test_policies_trained_with_and_without_a_twin_can_be_compared():
    assert shared_robot({"plain": Robot(), "fitted": as_fitted(Robot(), SLIDING), "same": Robot()}) == Robot()
