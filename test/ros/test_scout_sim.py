import json
import operator
import signal
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader

from ros_graph import Base, wait

# isort: split
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from scout_learn.core.file_kinds import OUTCOMES
from scout_learn_ros.support import messages
from scout_learn_ros.support.node import LATCHED

RVIZ = yaml.safe_load((Path(__file__).parents[2] / "config" / "scout.rviz").read_text())[
    "Visualization Manager"
]
# Class names from RViz2's plugins_description.xml, with the type of each one's topic.
PLUGINS = {
    "LaserScan": "sensor_msgs/msg/LaserScan",
    "Map": "nav_msgs/msg/OccupancyGrid",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "Path": "nav_msgs/msg/Path",
    "SetGoal": "geometry_msgs/msg/PoseStamped",
    **dict.fromkeys(["MoveCamera", "TF", "TopDownOrtho"]),
}


def position(message):
    return message.pose.position.x, message.pose.position.y


def test_it_obeys_either_type_of_command_times_out_and_resets(graph):
    truth = graph.listen(PoseStamped, "ground_truth", convert=position)
    speeds = graph.listen(Odometry, "odom", convert=lambda odom: odom.twist.twist.linear.x)
    maps = graph.listen(OccupancyGrid, "map", LATCHED)
    simulator = graph.start("scout_sim", seed=3, speed=4)
    commands, start = graph.publisher(TwistStamped, "cmd_vel"), truth.next()
    commands.publish(TwistStamped(twist=messages.twist((0.3, 0))))
    speeds.next(lambda speed: speed > 0.2)
    speeds.next(lambda speed: abs(speed) < 0.01)  # the base's own timeout
    assert truth[-1] != start

    assert graph.set("scout_sim", seed=4).successful
    wait(lambda: len(maps) == 2)
    assert maps[0].data != maps[1].data
    assert graph.set("scout_sim", seed=3).successful
    truth.next(lambda at: at == start)
    commands.publish(TwistStamped(twist=messages.twist((0.3, 0))))
    truth.next(lambda at: at != start)
    assert graph.call(Trigger, "scout_sim/reset").success
    truth.next(lambda at: at == start)
    simulator.ends_cleanly(signal.SIGINT)


def test_outcomes_are_appended_only_to_a_list_of_outcomes(graph, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "is not a list of outcomes" in graph.start("scout_sim", outcomes="notes.txt").is_refused()
    assert graph.start("scout_sim", expert=True, episodes=1, speed=100, outcomes="runs.jsonl").wait() == 0
    assert OUTCOMES.matches(tmp_path / "runs.jsonl")


def test_the_expert_does_not_drive_where_there_is_a_real_robot(graph):
    base = Base(graph)
    assert "/scan has another publisher" in graph.start("scout_sim", expert=True).is_refused()
    assert base.commands[-1:] in ([], [(0, 0)])


def test_the_rviz_config_fits_the_live_graph(graph, tiny):
    drawn = set()
    graph.listen(MarkerArray, "markers", convert=lambda array: drawn.update(one.ns for one in array.markers))
    maps = graph.listen(OccupancyGrid, "map", LATCHED)
    graph.start("scout_sim", seed=1)
    graph.start("policy_node", policy=tiny.seeker)
    graph.start("blocked_detector", detector=tiny.detector)
    wait(lambda: maps and drawn >= {"robot", "goal", "arc", "reason", "blocked", "true_robot"})
    assert set(maps[0].data) == {0, 100} and len(maps[0].data) == maps[0].info.width * maps[0].info.height

    for plugin in *RVIZ["Displays"], *RVIZ["Tools"], RVIZ["Views"]["Current"]:
        kind = PLUGINS[plugin["Class"].removeprefix("rviz_default_plugins/")]
        if not kind:
            continue
        topic, sends = plugin["Topic"], plugin in RVIZ["Tools"]
        rviz = topic["Reliability Policy"] == "Reliable", topic["Durability Policy"] == "Transient Local"
        peers = (
            graph.node.get_subscriptions_info_by_topic if sends else graph.node.get_publishers_info_by_topic
        )
        for peer in wait(partial(peers, topic["Value"])):
            qos = peer.qos_profile
            ours = (
                qos.reliability == ReliabilityPolicy.RELIABLE,
                qos.durability == DurabilityPolicy.TRANSIENT_LOCAL,
            )
            offered, asked = (rviz, ours) if sends else (ours, rviz)
            assert peer.topic_type == kind and all(map(operator.ge, offered, asked)), topic


def test_one_episode_through_the_nodes_is_the_batched_rollout(graph, trained, tmp_path):
    options = [f"--policy={trained.policy}", f"--seed={trained.seed}", f"--out={tmp_path / 'bag'}"]
    episode = graph.run([sys.executable, "-m", "scout_learn_ros.episode", *options])
    episode.ends_cleanly()
    result = json.loads(episode.output)
    assert result["outcome"] == "success"
    assert result["commands"] == pytest.approx(10 * result["seconds"], abs=2)  # one for every scan
    # Later on, rounding or one scan that overtakes its odometry can set the two drives apart.
    with AnyReader([tmp_path / "bag"]) as bag:
        topic = [one for one in bag.connections if one.topic == "/cmd_vel"]
        sent = [bag.deserialize(raw, one.msgtype) for one, _, raw in bag.messages(topic)]
    commands = np.array([(one.linear.x, one.angular.z) for one in sent if one.linear.x or one.angular.z])
    assert commands[:10] == pytest.approx(trained.commands[trained.commands.any(axis=1)][:10], abs=1e-3)
