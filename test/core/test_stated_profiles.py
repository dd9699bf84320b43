"""A profile changes only what it states, in what a model or a bag says of the robot."""

import math
from dataclasses import replace

import pytest

from bag_factory import drive, table_of, write_bag
from scout_learn import ScoutError, load_pilot
from scout_learn.core.control.supervisor import Supervisor, SupervisorSettings
from scout_learn.core.frames import Frames
from scout_learn.core.robot import Lidar, Robot, load_robot
from tiny_models import steady_policy

BACKWARDS = Lidar(yaw=math.pi, x=-0.1, rate=5, self_hits=((0.1, 0.2, 0.1),))


@pytest.fixture
def pilot_with(tmp_path):
    def load(profile, **fitted):
        steady_policy(goal=False, robot=Robot(lidar=BACKWARDS, **fitted)).save(tmp_path / "policy.npz")
        if profile and ":" in profile:
            (file := tmp_path / "mine.yaml").write_text(profile)
            profile = file
        return load_pilot(tmp_path / "policy.npz", robot=profile)

    return load


def test_a_file_keeps_all_that_it_does_not_state(pilot_with):
    robot = pilot_with("length: 0.3\nwidth: 0.25\nlidar: {z: 0.4}", max_speed=0.2, assumed_body=True).robot
    assert robot == Robot(length=0.3, width=0.25, max_speed=0.2, lidar=replace(BACKWARDS, z=0.4))


def test_a_built_in_profile_keeps_the_mount_that_was_found_on_this_robot_but_not_anothers(pilot_with):
    for fitted in {"assumed_body": True}, {"name": "turtlebot3_burger"}:
        robot = pilot_with("turtlebot3_burger", **fitted).robot
        assert (robot.width, robot.lidar.yaw, robot.lidar.self_hits) == (0.178, math.pi, BACKWARDS.self_hits)
    assert pilot_with("jackal", name="turtlebot4").robot == load_robot("jackal")


@pytest.mark.parametrize("profile", [None, "max_speed: 0.2", "width: 0.5"])
def test_an_assumed_body_is_good_for_shadow_and_for_the_simulator_only(pilot_with, profile):
    pilot, enabled = pilot_with(profile, assumed_body=True), SupervisorSettings(enabled=True)
    with pytest.raises(ScoutError, match="only assumed"):
        Supervisor(pilot, enabled, Frames())
    supervisor = Supervisor(pilot, SupervisorSettings(), Frames())
    with pytest.raises(ScoutError, match="length and width"):
        supervisor.configure(enabled, 0)
    assert not supervisor.settings.enabled
    supervisor.configure(replace(enabled, simulated=True), 0)
    assert supervisor.settings.enabled


def test_a_fit_takes_from_the_bag_what_the_profile_leaves_out(tmp_path):
    (tmp_path / "body.yaml").write_text("length: 0.3\nwidth: 0.25")
    bag = write_bag(tmp_path / "bag", drive(seconds=3, turn=(0, 0, 1)))
    robot = table_of(bag, robot=str(tmp_path / "body.yaml")).robot
    assert (robot.width, robot.assumed_body, robot.lidar.range_max) == (0.25, False, 12)
    assert robot.lidar.yaw == pytest.approx(1)
