"""The robot's profile and its dynamics, from drives whose truth is known."""

import numpy as np
import pytest

from bag_factory import motion_of
from hall_drives import FURNISHED, HallDrive
from scout_learn.core.robot import load_robot
from scout_learn.logs.place.rebuild import load_places
from scout_learn.logs.settings import BagSettings
from scout_learn.training.measured_robot import measure_robot, write_robot


def measured(bag, **settings):
    places = list(load_places([bag], BagSettings(**settings))[0].values())
    return measure_robot(places), places[0].robot


def test_the_robot_is_measured_and_its_owner_can_correct_it(tmp_path):
    bag = HallDrive(FURNISHED, slip=0.15, noise=0.02, dropout=0.4, reach=3.5).write(tmp_path / "bag")
    robot, before = measured(bag)
    assert robot.lidar.noise == pytest.approx(0.02, abs=0.003)
    assert robot.lidar.dropout == pytest.approx(0.4, abs=0.03)
    assert robot.lidar.range_max == pytest.approx(3.5, abs=0.25)
    assert robot.gain == pytest.approx(0.85, abs=0.04)
    assert robot.delay + robot.lag == pytest.approx(0.2, abs=0.05)
    assert robot.max_speed == pytest.approx(0.42, abs=0.02)

    profile = tmp_path / "robot.yaml"
    write_robot(profile, robot, before)
    assert load_robot(profile) == robot
    lines = {line.split(":")[0].strip(): line for line in profile.read_text().splitlines()}
    assert "measured" in lines["dropout"] and "measured" not in lines["length"]
    profile.write_text(profile.read_text().replace(lines["max_speed"], "max_speed: 0.6"))
    assert measured(bag, robot=str(profile))[0].max_speed == 0.6


def test_wild_commands_change_neither_limits_nor_gain(data):
    robot, _ = measured(data / "more_bags" / "ros1_neato_wild_commands.bag")
    assert 0.25 < robot.max_speed < 0.4 and 0.8 < robot.gain < 1.2


@pytest.mark.parametrize(("slip", "without"), [(0.0, []), (0.2, []), (0.2, ["/odom"])])
def test_dynamics_are_fitted_to_the_true_motion(tmp_path, scout, slip, without):
    drive = HallDrive(FURNISHED, slip=slip)
    bag = drive.write(tmp_path / "bag", without)
    (motion,) = motion_of(bag)
    assert np.abs(motion.poses - drive.truth(motion.pose_time)).max() < 0.02
    result = scout("fit", "dynamics", bag, "--family", "physical", "--out", tmp_path / "dynamics.npz")
    assert any("come from its scans" in note for note in result["notes"]) == (slip > 0)
    gain = next(row["value"] for row in result["parameters"] if row["name"] == "gain")
    assert gain == pytest.approx(1 - slip, abs=0.02)
