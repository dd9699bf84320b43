import resource
import signal
import time
from collections import Counter

import numpy as np
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from ros_graph import Base, wait

# isort: split
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from std_srvs.srv import Trigger

from scout_learn.logs.formats.bags import open_bag
from scout_learn_ros.support import messages
from scout_learn_ros.support.node import LATCHED

NOISE = np.random.default_rng(0).uniform(1, 5, 5000)  # does not compress


def counts(path):
    with open_bag(path) as bag:
        return Counter({topic.name: count for topic, count in bag.counts.items()})


def test_a_killed_logger_loses_at_most_a_second_and_a_half(graph, tmp_path, scout):
    Base(graph)
    heard = graph.listen(LaserScan, "scan", qos_profile_sensor_data)
    logger = graph.start("logger", output="drive")
    wait(lambda: graph.node.count_subscribers("/scan") == 2)
    start = len(heard)
    wait(lambda: len(heard) > start + 25)
    logger.kill()
    killed_at = time.time_ns()
    logger.wait()
    assert scout("inspect", tmp_path / "drive")["bags"][0]["scans"] >= 10
    with open_bag(tmp_path / "drive") as bag:
        assert killed_at - bag.end < 1.5e9
    with AnyReader([tmp_path / "drive"]) as reader:  # it needs the file's ending, and the types' definitions
        scans = [link for link in reader.connections if link.topic == "/scan"]
        assert all(
            len(reader.deserialize(raw, link.msgtype).ranges) for link, _, raw in reader.messages(scans)
        )
        assert "# Single scan" in scans[0].msgdef.data


def test_it_drops_nothing_of_a_minute_of_fast_sensors(graph, tmp_path):
    """40 Hz scans of 1,080 beams and 100 Hz odometry, sent in a sixth of the time, and split by size."""
    logger = graph.start("logger", output="drive", split=0.05)
    scans, odometry = graph.publisher(LaserScan, "scan", 100), graph.publisher(Odometry, "odom", 100)
    scan = messages.scan(messages.header(0, "laser"), (-2, 0.004, 0.1, 30), NOISE[:1080])
    odom = messages.odometry(messages.header(0, "odom"), "base_link", messages.spatial((0, 0)), (0, 0))
    time.sleep(0.5)  # the logger's side of the match can trail this one
    start = time.monotonic()
    for step in range(1200):
        for publisher, message in [(scans, scan)] * 2 + [(odometry, odom)] * 5:
            publisher.publish(message)
        time.sleep(max(start + step / 120 - time.monotonic(), 0))
    logger.ends_cleanly(signal.SIGINT)
    assert counts(tmp_path / "drive").items() >= {"/scan": 2400, "/odom": 6000}.items()
    assert len(list((tmp_path / "drive").glob("*.mcap"))) >= 3


def test_services_start_and_stop_it_and_no_bag_is_overwritten(graph, tmp_path):
    (tmp_path / "drive").mkdir()
    (tmp_path / "drive" / "precious").write_text("an earlier drive")
    graph.node.create_publisher(String, "note", LATCHED).publish(String(data="said once, long ago"))
    commands = graph.node.create_publisher(TwistStamped, "cmd_vel", 10)
    graph.node.create_timer(0.02, lambda: commands.publish(TwistStamped(twist=messages.twist((0.3, -1)))))
    logger = graph.start("logger", output="drive", autostart=False, topics=["note"])
    assert not graph.call(Trigger, "logger/stop").success
    for name in "drive_2", "drive_3":
        assert graph.call(Trigger, "logger/start").message.endswith(name)
        assert not graph.call(Trigger, "logger/start").success
        wait(
            lambda name=name: (
                (text := (tmp_path / name / "metadata.yaml").read_text()).count("/note")
                and "/cmd_vel" in text
            )
        )
        assert graph.call(Trigger, "logger/stop").success
        with (tmp_path / name / f"{name}_0.mcap").open("rb") as stream:
            last = {
                channel.topic: message.data for _, channel, message in make_reader(stream).iter_messages()
            }
        assert deserialize_message(last["/note"], String).data == "said once, long ago"
        assert deserialize_message(last["/cmd_vel"], TwistStamped).twist.angular.z == -1
    logger.ends_cleanly(signal.SIGTERM)
    assert [path.name for path in (tmp_path / "drive").iterdir()] == ["precious"]


def test_a_full_disk_ends_it_with_a_clear_line_and_a_readable_bag(graph, tmp_path):
    logger = graph.start("logger", output="drive")
    logger.says("recording to")
    resource.prlimit(logger.pid, resource.RLIMIT_FSIZE, (60_000, 60_000))
    Base(graph).ranges = NOISE
    assert "recording stopped" in logger.is_refused()
    assert counts(tmp_path / "drive")["/scan"] > 0
