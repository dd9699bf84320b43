"""Bags that other people recorded."""

import re
from dataclasses import replace

import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader

from bag_factory import (
    EPOCH,
    TYPES,
    Sent,
    assert_same,
    edited,
    make,
    table_of,
    transforms,
    under,
    with_fields,
    write_bag,
)
from scout_learn.logs.formats.bags import find_bags

# Scans, odometry, commands and the lidar's yaw, as the data's own description gives them.
KNOWN = {
    "neato24_teleop": (214, 225, 460, np.pi),
    "neato24_obstacle_avoider": (219, 224, 454, np.pi),
    "neato23_obstacle_avoider": (283, 362, 483, np.pi),
    "neato25_teleop_sparse_cmd": (235, 327, 15, np.pi),
    "sim_neato_all_inf": (162, 324, 16, np.pi),
    "sim_neato_dir_named.bag": (162, 325, 297, np.pi),
    "sim_neato_stale_metadata": (138, 277, 49, np.pi),
    "tb4_mac_first_floor": (357, 920, 192, np.pi / 2),
    "sim_tb3_selfdriving_teleop": (922, 0, 1802, None),
    "challenge_scan_only": (238, 0, 0, None),
    "sim_gazebo_tb3_walker": (134, 788, 125, 0),
    "ros1_tb3_wall_a.bag": (769, 0, 627, None),
    "ros1_tb3_wall_b.bag": (417, 0, 401, None),
    "ros1_tb3_person.bag": (361, 0, 315, None),
    "ros1_neato_wall_gaps.bag": (147, 174, 387, np.pi),
}


def test_every_robots_bag_is_read_with_the_right_counts(data, scout, refused):
    bags = {bag["path"].rpartition("/")[2]: bag for bag in scout("inspect", data / "bags")["bags"]}
    assert bags.pop("ros1_format_v1.bag")["skipped"] and bags.keys() == KNOWN.keys()
    for name, bag in bags.items():
        *counts, yaw = KNOWN[name]
        assert [bag["scans"], bag["odometry"], bag["commands"]] == counts, name
        assert (
            bag["lidar_yaw"] is None if yaw is None else abs(bag["lidar_yaw"]) == pytest.approx(yaw, abs=1e-3)
        )
        assert (bag["usable_seconds"] > 20) == (name not in ("challenge_scan_only", "sim_neato_all_inf")), (
            name
        )
        assert not re.search("two senders|disagree|scans again", str(bag["problems"])), name
        assert not bag["lidar"]["self_hits"] and not bag["clock"]["jumps"], name
    assert "ros1_format_v1.bag: is in the old" in refused("inspect", data / "bags" / "ros1_format_v1.bag")


def test_every_container_of_rosbag2s_own_tests(data, scout, refused):
    bags = find_bags([data / "rosbag2"])
    assert set(bags) == {file.parent for file in (data / "rosbag2").glob("*/**/*") if file.is_file()}
    for bag in bags:
        if bag.name == "wrong_rmw_test":
            assert f"{bag}: its messages are serialized as 'wrong_format'" in refused("inspect", bag)
            continue
        (found,) = scout("inspect", bag)["bags"]
        if not (bag / "metadata.yaml").exists():
            assert found["messages"] > 1000
            continue
        stated = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
        counts = {
            t["topic_metadata"]["name"].strip("/"): t["message_count"]
            for t in stated["topics_with_message_count"]
        }
        assert found["messages"] == stated["message_count"], bag
        assert {t["name"].strip("/"): t["messages"] for t in found["topics"] if t["messages"]} == {
            name: count for name, count in counts.items() if count
        }, bag


@pytest.mark.parametrize("name", ["ros1_tb3_wall_a.bag", "ros1_tb3_person.bag"])
def test_a_controller_over_wifi_has_each_command_paired_with_one_scan(data, name):
    with AnyReader([data / "bags" / name]) as reader:
        twists = [
            reader.deserialize(raw, link.msgtype)
            for link, _, raw in reader.messages()
            if link.topic == "/cmd_vel"
        ]
    table = table_of(data / "bags" / name, robot="turtlebot3_burger")
    assert table.commands[:, 1].tolist() == [twist.angular.z for twist in twists]


def test_one_real_drive_gives_one_table_however_it_is_rewritten(data, tmp_path):
    original = data / "bags" / "neato24_obstacle_avoider"
    with AnyReader([original], default_typestore=TYPES) as reader:
        sent = [
            Sent(link.topic, (time - EPOCH) / 1e9, TYPES.deserialize_cdr(raw, link.msgtype))
            for link, time, raw in reader.messages()
            if link.topic in ("/scan", "/odom", "/cmd_vel", "/tf_static")
        ]
    expected = table_of(write_bag(tmp_path / "plain", sent))
    np.testing.assert_array_equal(expected.commands, table_of(original).commands)
    np.testing.assert_array_equal(expected.observation.ranges, table_of(original).observation.ranges)
    header = next(one.message.header for one in sent if one.topic == "/odom")
    stamped = edited(
        sent, "/cmd_vel", lambda o: replace(o, message=make("geometry_msgs/TwistStamped", header, o.message))
    )
    for number, form in enumerate(
        [("sqlite3", "file"), ("mcap", "message"), ("mcap", "storage"), ("ros1", "lz4")]
    ):
        rewritten = under("/robot1", stamped) if number % 2 else sent
        assert_same(table_of(write_bag(tmp_path / f"{number}.bag", rewritten, *form)), expected, 0)

    def upside_down(one):
        return with_fields(
            one, angle_min=1 - one.message.angle_min, angle_increment=-one.message.angle_increment
        )

    lidar = expected.robot.lidar
    mount = transforms(
        ("base_footprint", "base_laser_link", (lidar.x, lidar.y, lidar.z), (np.pi, 0, lidar.yaw + 1))
    )
    remounted = edited(
        edited(sent, "/scan", upside_down), "/tf_static", lambda one: replace(one, message=mount)
    )
    table = table_of(write_bag(tmp_path / "remounted", remounted))
    np.testing.assert_array_equal(table.commands, expected.commands)
    assert np.isclose(table.observation.ranges, expected.observation.ranges, atol=1e-4).mean() > 0.999
