"""Lidars, mounts and namespaces as they come on real robots."""

from dataclasses import replace

import numpy as np
import pytest

from bag_factory import (
    ANGLES,
    Sent,
    assert_same,
    drive,
    edited,
    header,
    room,
    table_of,
    transforms,
    twist,
    under,
    usual_drive,
    weaving,
    with_fields,
    write_bag,
)
from scout_learn.core.errors import ScoutError
from scout_learn.core.sensing.scan import ScanBinner
from scout_learn.logs.load import load_demonstrations
from scout_learn.logs.settings import BagSettings


def test_no_return_is_the_same_as_zero_infinity_or_nan(tmp_path):
    tables = []
    for nothing in 0.0, np.inf, np.nan:

        def blank(one, nothing=nothing):
            return with_fields(
                one, ranges=np.where(one.message.ranges > 4, np.float32(nothing), one.message.ranges)
            )

        tables.append(table_of(write_bag(tmp_path / str(nothing), edited(usual_drive(), "/scan", blank))))
    assert_same(tables[0], tables[1], 0)
    assert_same(tables[0], tables[2], 0)
    assert tables[0].observation.ranges.min() > 1 and np.isinf(tables[0].observation.ranges).any()


def test_scans_are_binned_by_their_own_angles(tmp_path, clean):
    def angles(number):
        return np.linspace(0, 2 * np.pi, (453, 455, 460, 720)[number % 4]) + 0.01 * (number % 3)

    def overstate(one):
        return with_fields(one, angle_max=one.message.angle_max + one.message.angle_increment)

    table = table_of(write_bag(tmp_path / "a", edited(drive(angles=angles), "/scan", overstate)))
    np.testing.assert_allclose(table.observation.ranges, clean.observation.ranges, rtol=0.03)


@pytest.mark.parametrize(
    ("turn", "angles"),
    [
        ((0, 0, np.pi / 2), ANGLES),
        ((0, 0, np.pi), ANGLES),
        ((np.pi, 0, 0), ANGLES),
        ((0, np.pi, np.pi / 2), ANGLES),
        ((0, 0, 0), ANGLES[::-1]),
    ],
)
def test_every_mount_gives_the_same_table_whatever_the_profile_says(tmp_path, clean, turn, angles):
    bag = write_bag(tmp_path / "a", drive(turn=turn, angles=angles))
    assert_same(table_of(bag), clean)
    assert_same(table_of(bag, robot="turtlebot4"), clean)


def test_a_chain_of_transforms_on_tf_with_prefixes(tmp_path):
    chain = transforms(
        ("odom", "base_footprint", (3, 4, 0), (0, 0, 1)),
        ("/base_footprint", "/plate", (0.1, 0, 0.1), (0, 0, np.pi / 2)),
        ("plate", "robot/laser", (0.2, 0, 0.05), (0, 0, np.pi / 4)),
    )
    sent = edited(
        drive(seconds=5, turn=(0, 0, 3 * np.pi / 4)), "/tf_static", lambda one: Sent("/tf", 3, chain)
    )
    lidar = table_of(write_bag(tmp_path / "a", sent)).robot.lidar
    assert (lidar.x, lidar.y, lidar.z, lidar.yaw) == pytest.approx((0.1, 0.2, 0.15, 3 * np.pi / 4))


@pytest.mark.parametrize("half_a_chain", [False, True])
def test_with_no_transform_a_profile_is_asked_for(tmp_path, scout, half_a_chain):
    link = (
        Sent("/tf_static", 0, transforms(("plate", "laser", (0, 0, 0), (0, 0, 0)))) if half_a_chain else None
    )
    sent = drive(seconds=5, turn=(0, 0, np.pi / 2))
    bag = write_bag(tmp_path / "a", edited(sent, "/tf_static", lambda _: link))
    with pytest.raises(ScoutError, match="--robot"):
        table_of(bag)
    assert table_of(bag, robot="turtlebot4").robot.lidar.yaw == pytest.approx(np.pi / 2, abs=1e-3)
    assert scout("inspect", bag)["bags"][0]["lidar_yaw"] is None


def test_a_lidar_that_turns_on_the_robot_is_refused(tmp_path):
    sweep = [
        Sent("/tf", t, transforms(("base_link", "laser", (0, 0, 0), (0, 0, np.sin(t))))) for t in range(20)
    ]
    with pytest.raises(ScoutError, match="fixed mount"):
        table_of(write_bag(tmp_path / "a", [*usual_drive(), *sweep]))


def test_a_robot_is_derived_from_the_bag(clean):
    robot = clean.robot
    assert robot.limits == pytest.approx([0.3, 0.9], abs=0.01)
    assert (robot.lidar.beams, robot.lidar.rate, robot.lidar.range_max) == (360, 10, 12)
    assert robot.assumed_body and not robot.lidar.self_hits


@pytest.mark.parametrize("distance", [0.12, 0.25])
def test_posts_are_masked_and_a_real_object_is_not(tmp_path, clean, distance):
    rng = np.random.default_rng(0)
    posts = np.isin(np.arange(360), np.add.outer([358, 88, 178, 268], range(4)) % 360)

    def obstruct(one):
        own = (distance + rng.normal(0, 0.008, 360)) * (rng.random(360) > 0.2)
        return with_fields(one, ranges=np.where(posts, own, one.message.ranges).astype(np.float32))

    table = table_of(write_bag(tmp_path / "a", edited(usual_drive(), "/scan", obstruct)))
    assert len(table.robot.lidar.self_hits) == 4
    assert (table.observation.ranges > 0.8 * clean.observation.ranges).all()
    box_ahead = np.where(posts, distance, np.where(np.abs(ANGLES) < 0.2, distance + 0.02, 3.0))
    assert ScanBinner(table.robot, ANGLES, 0, 12)(box_ahead[None])[0, 0] < distance + 0.03


def test_a_wall_that_is_followed_closely_is_not_the_robot(tmp_path):
    def wall(planar, bearings):
        return np.minimum(room(planar, bearings), 0.2 / np.maximum(np.sin(bearings), 1e-9))

    assert not table_of(write_bag(tmp_path / "a", drive(see=wall))).robot.lidar.self_hits


@pytest.mark.parametrize("stuck_from", [0, 0.3])
def test_a_chair_leg_that_holds_the_robot_is_not_the_robot(tmp_path, stuck_from):
    def see(planar, bearings):
        if planar[0] < stuck_from:
            return np.where(np.abs(bearings) < 0.1, np.inf, room(planar, bearings))
        return np.where(np.abs(bearings) < 0.1, 0.25, room(np.zeros(3), bearings))

    slipping = drive([(time, 0.05, 0.0) for time, *_ in weaving()], see=see)
    assert not table_of(write_bag(tmp_path / "a", slipping)).robot.lidar.self_hits


def test_topics_are_found_by_type_under_any_name(tmp_path, clean):
    names = {
        "/scan": "/r/lidar/front",
        "/odom": "/r/wheels",
        "/cmd_vel": "/r/drive",
        "/tf_static": "/tf_static",
    }
    assert_same(
        table_of(write_bag(tmp_path / "a", [replace(o, topic=names[o.topic]) for o in usual_drive()])),
        clean,
        0,
    )


def test_a_jackals_topics(tmp_path, scout):
    names = {"/scan": "/sensors/lidar2d_0/scan", "/odom": "/platform/odom", "/cmd_vel": "/joy_teleop/cmd_vel"}
    sent = [replace(one, topic=names.get(one.topic, one.topic)) for one in usual_drive()]
    sent += [
        replace(one, topic="/platform/cmd_vel_unstamped") for one in usual_drive() if one.topic == "/cmd_vel"
    ]
    sent += [replace(one, topic="/platform/odom/filtered") for one in usual_drive() if one.topic == "/odom"]
    topics = scout("inspect", write_bag(tmp_path / "a", under("/j100", sent)))["bags"][0]["topics"]
    roles = {role: topic["name"] for topic in topics for role in topic["roles"]}
    assert roles["command"] == "/j100/joy_teleop/cmd_vel"
    assert roles["applied"] == "/j100/platform/cmd_vel_unstamped"
    assert roles["odom"] == "/j100/platform/odom"


def test_two_robots_are_listed_with_the_flag_that_picks_one(tmp_path, clean, refused):
    other = drive([(time, 0.1, -0.2) for time, *_ in weaving()], turn=(0, 0, 1))
    bag = write_bag(tmp_path / "a", [*under("/robot1", usual_drive()), *under("/robot10", other)])
    message = refused("inspect", bag)
    assert "/robot1/scan, /robot10/scan" in message and "--scan-topic or --namespace" in message
    assert_same(table_of(bag, namespace="robot1"), clean, 0)
    assert_same(table_of(bag, scan_topic="/robot1/scan"), clean, 0)
    assert_same(table_of(bag, namespace="/robot1/", scan_topic="scan"), clean, 0)
    assert "/robot1, /robot10" in refused("inspect", bag, "--namespace", "robot2")
    assert "/robot1/odom" in refused("inspect", bag, "--namespace", "robot1", "--odom-topic", "odmo")


def test_one_robot_never_borrows_anothers_topics(tmp_path):
    without_odometry = edited(usual_drive(), "/odom", lambda _: None)
    bag = write_bag(tmp_path / "a", [*without_odometry, *under("/other", usual_drive())])
    assert table_of(bag, scan_topic="/scan").goal_source == "none"


def test_commands_of_unknown_names_are_listed(tmp_path, clean, refused):
    sent = [
        *edited(usual_drive(), "/cmd_vel", lambda one: replace(one, topic="/a")),
        Sent("/b", 1, twist(1, 1)),
    ]
    bag = write_bag(tmp_path / "a", sent)
    assert "/a, /b; pick one with --command-topic" in refused("inspect", bag)
    assert_same(table_of(bag, command_topic="a"), clean, 0)


def test_derived_limits_allow_the_fastest_of_the_bags(tmp_path):
    fast = drive([(time, 0.7, 0.1) for time, *_ in weaving(3)], 3)
    bags = [write_bag(tmp_path / "a", usual_drive()), write_bag(tmp_path / "b", fast)]
    for table in load_demonstrations(bags, BagSettings())[0].values():
        assert table.robot.limits == pytest.approx([0.7, 0.9], abs=0.01)


def test_two_lidars_on_one_topic_are_refused(tmp_path):
    rear = [with_fields(o, header=header(o.time, "rear")) for o in usual_drive() if o.topic == "/scan"]
    with pytest.raises(ScoutError, match="mixes the lidars laser and rear"):
        table_of(write_bag(tmp_path / "a", [*usual_drive(), *rear]))
