from dataclasses import replace

import numpy as np
import pytest

from motions import drive, random_commands
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.learn.dynamics.identification import identify
from scout_learn.learn.dynamics.manoeuvres import missing_manoeuvres
from scout_learn.learn.dynamics.tracks import resample
from scout_learn.learn.dynamics.unexplained import fit_unexplained
from scout_learn.sim.engine.twin import Twins

IDEAL = Dynamics("ideal", 0.1)


def noisy(motion):
    return replace(motion, poses=motion.poses + np.random.default_rng(0).normal(0, 0.005, motion.poses.shape))


def headings(twin, command, seconds):
    twins = Twins(twin, np.arange(500))
    return sum(twins.advance(np.tile(command, (500, 1)), 0.1)[:, 2] for _ in range(round(10 * seconds)))


def test_a_shorter_log_leaves_more_open():
    short, long = (
        identify(resample([noisy(drive(*random_commands(seconds), 0.15, 0.3))], 0.1)) for seconds in (10, 100)
    )
    assert short.plausible["lag"].std() > 2 * long.plausible["lag"].std() > 0
    assert long.plausible["lag"].min() < 0.3 < long.plausible["lag"].max()


def test_a_turn_gain_that_was_never_shown_is_left_open():
    time, commands = random_commands(15)
    physics, _, plausible = identify(resample([drive(time, commands * [1, 0], 0.1, 0.2)], 0.1))
    turned = headings(Dynamics("physical", 0.1, physics, plausible=plausible), [0.0, 1.0], 1)
    assert turned.std() / turned.mean() == pytest.approx(0.12, abs=0.04)


def test_a_twin_errs_as_its_robot_did_but_not_as_its_poses_did():
    rng, (time, commands) = np.random.default_rng(3), random_commands(150)
    erratic = drive(time, commands, settle=lambda v, w: (v, w * rng.normal(1, 0.2)))
    unsteady, steady = (
        replace(IDEAL, unexplained=fit_unexplained(IDEAL, resample([noisy(motion)], 0.1)))
        for motion in (erratic, drive(time, commands))
    )
    assert 0.1 < headings(unsteady, [0.3, 1.0], 1).std() < 0.3
    assert headings(steady, [0.3, 1.0], 1).std() < 0.02
    assert not headings(unsteady, [0.0, 0.0], 1).any()


def test_the_manoeuvres_that_a_log_lacks_are_named():
    to_the_left = [(0.5, 0), (0, 0), (0.5, 1), (0.2, 0.3), (0, 1)] * 4
    track = resample([drive(np.arange(20.0), np.array(to_the_left))], 0.1)
    assert missing_manoeuvres(track) == [
        "turn right on the spot for some seconds",
        "take a tight bend to the right at speed for some seconds",
    ]
