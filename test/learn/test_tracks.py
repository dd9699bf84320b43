from dataclasses import replace

import numpy as np
import pytest

from motions import drive, random_commands
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.records import Motion
from scout_learn.learn.dynamics.rollouts import score
from scout_learn.learn.dynamics.tracks import resample

TIME = np.arange(0, 20.01, 0.02)
STRAIGHT = Motion(np.zeros(1), np.array([[0.5, 0.0]]), TIME, np.outer(TIME, [0.5, 0, 0]))


def ideal_errors(*motions):
    return score(Dynamics("ideal", 0.1), resample(motions, 0.1))


def test_commands_are_held_and_never_interpolated():
    motion = replace(STRAIGHT, command_time=np.array([0, 5.05]), commands=np.array([[0.5, 0], [0, 0]]))
    speeds = resample([motion], 0.1).commands[:, 0]
    assert speeds[speeds > 0] == pytest.approx([0.5] * 50 + [0.25])


def test_errors_are_those_worked_by_hand():
    errors = ideal_errors(replace(STRAIGHT, poses=0.8 * STRAIGHT.poses))
    assert errors["position_error"] == pytest.approx({"1": 0.1, "5": 0.5, "10": 1.0})


def test_heading_may_wrap_round():
    errors = ideal_errors(drive(np.array([0.0, 30]), np.array([[0.3, 1.5]] * 2)))
    assert errors["heading_error"]["10"] < 1e-3
    assert errors["position_error"]["10"] < 1e-3


def test_no_rollout_crosses_from_one_stretch_to_the_next():
    short = replace(STRAIGHT, pose_time=TIME[:400], poses=STRAIGHT.poses[:400])
    assert ideal_errors(short, short)["position_error"] == pytest.approx(
        {"1": 0, "5": 0, "10": None}, abs=1e-9
    )


def test_a_stray_stamp_years_away_costs_nothing():
    stray = Motion(
        np.array([-1e9, 0]),
        np.array([[0.5, 0]] * 2),
        np.append(-1e9, TIME),
        STRAIGHT.poses[[0, *range(len(TIME))]],
    )
    assert resample([stray], 0.1).seconds == pytest.approx(20)


def test_gaps_jumps_and_refused_commands_are_left_out():
    motion = drive(*random_commands(60))
    poses, commands = motion.poses.copy(), motion.commands.copy()
    poses[1000:1010] += [2, 0, 3]
    poses[1500] = commands[5] = np.nan
    kept = np.r_[:2000, 2100 : len(poses)]
    track = resample([Motion(motion.command_time, commands, motion.pose_time[kept], poses[kept])], 0.1)
    assert 3 < resample([motion], 0.1).seconds - track.seconds < 8
    assert np.abs(track.steps - track.commands[:, [0, 0, 1]] * [0.1, 0, 0.1])[track.rows].max() < 0.01
