"""Who may drive, with each node in its own process."""

import signal
import time
from dataclasses import replace

import numpy as np
import pytest

from ros_graph import Base, command_of, moving, wait
from tiny_models import SCOUT, steady_policy

# isort: split
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from std_srvs.srv import SetBool

from scout_learn_ros.support import messages


def says(said, text):
    wait(lambda: any(text in one for one in said))


def test_after_one_stop_key_it_stays_off_until_it_is_enabled_again(graph, tiny):
    base, said = Base(graph), graph.diagnostics()
    graph.start("policy_node", policy=tiny.aimless, enabled=True)
    teleop = graph.publisher(Twist, "cmd_vel_teleop")
    base.commands.next(moving)
    teleop.publish(Twist())
    base.stopped_at()
    says(said, "a human took over")
    time.sleep(1.2)
    assert base.hears_nothing() and not moving(base.commands[-1])
    assert graph.set("policy_node", enabled=True).successful
    base.commands.next(moving)


def test_the_watchdog_acts_although_another_node_runs_in_shadow(graph, tiny):
    base, said = Base(graph), graph.diagnostics()
    graph.start("watchdog")
    graph.start("policy_node", policy=tiny.aimless)
    wait(lambda: {"in shadow: driving", "policy_node is in shadow"} <= set(said))
    node = graph.start("policy_node", policy=tiny.aimless, enabled=True, timeout=5)
    wait(lambda: "watching policy_node" in said and graph.node.count_publishers("/cmd_vel") == 3)
    assert all(moving(base.commands.next()) for _ in range(8))
    node.send_signal(signal.SIGKILL)
    base.stopped_at()
    says(said, "policy_node went silent; sent zero")


def test_it_leaves_the_topic_to_another_driver_but_not_to_a_silent_publisher(graph, tiny):
    base, said = Base(graph), graph.diagnostics()
    rival = graph.node.create_publisher(Twist, "cmd_vel", 10)
    graph.start("policy_node", policy=tiny.aimless, enabled=True, timeout=5)
    wait(lambda: rival.get_subscription_count() == 2)
    base.commands.next(moving)
    assert all(moving(base.commands.next()) for _ in range(8))
    graph.node.create_timer(0.05, lambda: rival.publish(messages.twist((-0.1, 0))))
    says(said, "another node drives on cmd_vel")
    time.sleep(0.2)
    assert {base.commands.next() for _ in range(15)} == {(-0.1, 0)}


def test_two_enabled_nodes_do_not_both_drive(graph, tiny):
    base, said = Base(graph), graph.diagnostics()
    for _ in range(2):
        graph.start("policy_node", policy=tiny.aimless, enabled=True, timeout=5)
    says(said, "another node drives on cmd_vel")
    time.sleep(0.5)
    start = len(base.commands)
    time.sleep(1)
    assert sum(map(moving, base.commands[start:])) <= 11


def test_a_second_lidar_on_the_topic_stops_it_even_if_its_scans_look_the_same(graph, tiny):
    base, said = Base(graph), graph.diagnostics()
    graph.start("policy_node", policy=tiny.aimless, enabled=True, timeout=5)
    other = graph.publisher(LaserScan, "scan", qos_profile_sensor_data)
    base.commands.next(moving)
    geometry = -np.pi, np.pi / 180, 0.1, 8
    graph.node.create_timer(
        0.07,
        lambda: other.publish(messages.scan(messages.header(time.time_ns(), "laser"), geometry, base.ranges)),
    )
    says(said, "two senders on a sensor topic")
    base.stopped_at()


def test_an_assumed_body_cannot_be_enabled_until_a_profile_states_it(graph, tmp_path):
    steady_policy(goal=False, robot=replace(SCOUT, assumed_body=True)).save(tmp_path / "guess.npz")
    (tmp_path / "body.yaml").write_text("length: 0.5\nwidth: 0.4")
    base = Base(graph)
    assert "only assumed" in graph.start("policy_node", policy="guess.npz", enabled=True).is_refused()
    graph.start("policy_node", "-r", "__node:=shadow", policy="guess.npz")
    reply = graph.call(SetBool, "shadow/enable", data=True)
    assert not reply.success and "length and width" in reply.message and not base.commands
    graph.start("policy_node", policy="guess.npz", robot="body.yaml", enabled=True)
    base.commands.next(moving)


def test_commands_are_stamped_by_the_bases_clock(graph, tiny):
    base = Base(graph, TwistStamped)
    base.clock_offset, stamped = 3 * 10**9, graph.listen(TwistStamped, "cmd_vel")
    graph.start("policy_node", policy=tiny.seeker, enabled=True)
    base.goal = "odom", 2, 0
    stamp = stamped.next(lambda message: moving(command_of(message))).header.stamp
    assert stamp.sec + 1e-9 * stamp.nanosec - time.time() == pytest.approx(3, abs=0.4)
