from dataclasses import replace

import numpy as np
import pytest

from motions import drive, random_commands
from scout_learn import ScoutError
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.models.physics import Physics
from scout_learn.core.records import Motion
from scout_learn.learn.dynamics.identification import identify
from scout_learn.learn.dynamics.tracks import natural_dt, resample


def fit(motion):
    physics, parameters, _ = identify(resample([motion], natural_dt([motion])))
    return physics, {row["name"]: row for row in parameters}


@pytest.mark.parametrize(
    ("delay", "lag", "gain", "pose_rate"),
    [(0.05, 0.1, 1.0, 50), (0.23, 0.4, 0.8, 10), (0.9, 0.15, 1.2, 25), (0.12, 0.9, 0.6, 5)],
)
def test_recovers_the_motors_and_invents_nothing(delay, lag, gain, pose_rate):
    motion = drive(*random_commands(120), delay, lag, lambda v, w: (gain * v, gain * w), pose_rate)
    physics, parameters = fit(motion)
    assert physics[:4] == pytest.approx((delay, lag, gain, gain), rel=0.1)
    assert all(parameters[name]["determined"] for name in ("delay", "lag", "gain"))
    limits = [
        row
        for name, row in parameters.items()
        if name.startswith(("max_", "scrub", "pivot", "drift", "grip"))
    ]
    assert {(row["value"], row["determined"]) for row in limits} == {(None, False)}


def test_noisy_poses_are_not_taken_for_veering_or_sliding():
    motion = drive(*random_commands(12), 0.1, 0.2)
    noise = np.random.default_rng(0).normal(0, 0.01, motion.poses.shape)
    physics, _ = fit(replace(motion, poses=motion.poses + noise))
    assert (physics.veer, physics.sideslip, physics.pivot, physics.drift) == (0, 0, 0, 0)


def test_recovers_a_speed_cap():
    physics, parameters = fit(drive(*random_commands(120), 0.1, 0.2, lambda v, w: (min(v, 0.306), w)))
    assert (physics.max_speed, physics.gain) == pytest.approx((0.306, 1), rel=0.03)
    assert parameters["max_speed"]["determined"]


def test_recovers_wheel_saturation():
    def saturate(v, w):
        left, right = np.clip([v - 0.2 * w, v + 0.2 * w], -0.5, 0.5)
        return (left + right) / 2, (right - left) / 0.4

    time, commands = random_commands(120)
    physics, _ = fit(drive(time, commands * [0.8, 1], 0.1, 0.2, saturate))
    assert (physics.max_wheel_speed, physics.track, physics.turn_loss) == pytest.approx(
        (0.5, 0.4, 0.5), rel=0.05
    )


def test_recovers_a_turn_gain_that_varies_and_sliding_in_turns():
    def scrubbed(v, w):
        return v, w * (0.5 + 0.3 * abs(w))

    motion = drive(*random_commands(60), 0.1, 0.2, scrubbed, slide=lambda v, w: -(0.1 + 0.2 * v) * w)
    physics, _ = fit(motion)
    assert (physics.pivot, physics.drift) == pytest.approx((0.1, 0.2), rel=0.1)
    assert physics.target(np.array([[0.3, 0.3], [0.3, -1.3]]))[1] == pytest.approx([0.177, -1.157], abs=0.03)


def test_recovers_the_grip_of_tyres_that_skid():
    commands = np.repeat(random_commands(60)[1] * [3, 1], 15, axis=0)
    tyres = Physics(turn_gain=1.4, grip=3, track=0.4, wheelbase=0.3, front_load=0.6, load_shift=0.05)
    poses = Dynamics("physical", 0.1, tyres).rollout(commands)
    time = np.arange(len(poses)) / 10
    physics, _ = fit(Motion(time[:-1], commands, time, poses))
    assert (physics.grip, physics.turn_gain) == pytest.approx((3, 1.4), rel=0.05)


def test_one_commanded_speed_cannot_tell_a_cap_from_a_gain():
    time, _ = random_commands(60)
    commands = np.outer(np.arange(len(time)) % 2, [0.5, 0])
    physics, parameters = fit(drive(time, commands, 0.1, 0.2, lambda v, w: (min(v, 0.306), w)))
    assert (physics.max_speed, physics.gain) == pytest.approx((0.306, 1), rel=0.02)
    assert not any(parameters[name]["determined"] for name in ("gain", "max_speed", "turn_gain"))


def test_a_steady_drive_cannot_fix_delay_or_lag():
    motion = drive(np.array([0.0, 30]), np.array([[0.3, 0.2]] * 2), 0.1, 0.2)
    _, parameters = fit(replace(motion, pose_time=motion.pose_time[400:], poses=motion.poses[400:]))
    assert not parameters["delay"]["determined"]
    assert not parameters["lag"]["determined"]


def test_tracking_faults_do_not_spoil_the_fit():
    motion, rng = drive(*random_commands(40), 0.1, 0.2), np.random.default_rng(0)
    motion.poses[rng.integers(len(motion.poses), size=20)] += rng.normal(size=(20, 3))
    physics, parameters = fit(motion)
    assert physics[:3] == pytest.approx((0.1, 0.2, 1), rel=0.05)
    assert parameters["lag"]["determined"]


def test_poses_that_face_backwards_are_refused():
    motion = drive(*random_commands(40))
    with pytest.raises(ScoutError, match="against its commands"):
        fit(replace(motion, poses=motion.poses + np.array([0, 0, np.pi])))


def test_standard_errors_match_the_scatter_under_pose_noise():
    motion, rng = drive(*random_commands(60), 0.15, 0.3), np.random.default_rng(0)
    noisy = (replace(motion, poses=motion.poses + rng.normal(0, 0.003, motion.poses.shape)) for _ in range(8))
    lags = [fit(one)[1]["lag"] for one in noisy]
    scatter = np.sqrt(np.mean([(row["value"] - 0.3) ** 2 for row in lags]))
    assert 1 / 3 < scatter / np.mean([row["standard_error"] for row in lags]) < 3
