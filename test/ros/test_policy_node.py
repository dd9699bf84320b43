"""Each fault that a robot meets, with policy_node in its own process."""

import json
import math
import signal
import statistics
import subprocess
import sys
import time

import numpy as np
import pytest

from ros_graph import Base, command_of, moving, stopped, wait
from tiny_models import SPEED

# isort: split
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Path
from std_msgs.msg import String
from std_srvs.srv import SetBool

from scout_learn.core.control.supervisor import STOPS_SENT
from scout_learn_ros.support import messages


def at_speed(command):
    return command[0] == pytest.approx(SPEED)


def test_it_starts_in_shadow_and_moves_only_while_enabled(graph, tiny):
    base, said = Base(graph), graph.diagnostics()
    proposals = graph.listen(TwistStamped, "proposal", convert=command_of)
    graph.start("policy_node", policy=tiny.aimless)
    graph.publisher(Twist, "cmd_vel_teleop").publish(messages.twist((0.1, 0)))
    proposals.next(at_speed)
    wait(lambda: "in shadow: driving" in said)
    assert base.hears_nothing() and not base.commands

    assert graph.call(SetBool, "policy_node/enable", data=True).success
    base.commands.next(at_speed)
    assert graph.set("policy_node", enabled=False).successful
    wait(lambda: base.commands[-STOPS_SENT:] == [(0, 0)] * STOPS_SENT)
    assert base.hears_nothing()  # or it would starve a twist_mux


@pytest.mark.parametrize(
    ("sensor", "last_heard", "reason"),
    [("ranges", "scanned_at", "scans have stopped"), ("pose", "odometry_at", "odometry has stopped")],
)
def test_it_stops_within_half_a_second_of_a_silent_sensor(graph, tiny, sensor, last_heard, reason):
    base, said, delays = Base(graph), graph.diagnostics(), []
    base.goal, working = ("odom", 2, 0), getattr(base, sensor)
    graph.start(
        "policy_node", policy=tiny.seeker, enabled=True, use_sim_time=True
    )  # a clock that stands still
    for _ in range(3):
        setattr(base, sensor, working)
        base.commands.next(at_speed)
        setattr(base, sensor, None)
        delays.append(base.stopped_at() - getattr(base, last_heard))
    assert 0.25 < statistics.median(delays) < 0.5
    wait(lambda: reason in said)


def test_bad_data_stops_it_with_a_reason_and_good_data_resumes(graph, tiny):
    base, said = Base(graph), graph.diagnostics()
    graph.start("policy_node", policy=tiny.aimless, detector=tiny.detector, enabled=True)
    for name, value, reason in [
        ("ranges", np.full(360, np.inf), "lidar blind"),
        ("ranges", np.full(360, np.nan), "lidar blind"),
        ("ranges", np.zeros(360), "lidar blind"),
        ("ranges", np.full(360, 0.5), "corridor blocked"),
        ("field_of_view", math.pi, "lidar covers too little"),
        ("velocity", (math.nan, math.inf), "invalid data"),
    ]:
        base.commands.next(moving)
        good, start = getattr(base, name), len(said)
        setattr(base, name, value)
        base.stopped_at()
        wait(lambda reason=reason, start=start: reason in said[start:])
        setattr(base, name, good)
    assert np.isfinite(base.commands).all()
    base.ranges = np.full(360, 0.5)
    wait(lambda: said[-1] == "corridor blocked")
    assert graph.set("policy_node", threshold=0.99).successful
    base.commands.next(moving)


def test_time_running_backwards_sends_zero_and_then_resumes(graph, tiny):
    base = Base(graph)
    graph.start("policy_node", policy=tiny.aimless, enabled=True, timeout=5)
    base.commands.next(at_speed)
    start, base.clock_offset = len(base.commands), -60 * 10**9
    wait(lambda: (0, 0) in base.commands[start:] and at_speed(base.commands[-1]))
    assert at_speed(base.commands.next())


@pytest.mark.parametrize("signals", [(signal.SIGINT, signal.SIGINT), (signal.SIGTERM,), (signal.SIGHUP,)])
def test_its_last_command_is_zero(graph, tiny, signals):
    base = Base(graph)
    node = graph.start("policy_node", policy=tiny.aimless, enabled=True)
    base.commands.next(moving)
    for number in signals:
        node.send_signal(number)
        time.sleep(0.07)  # the second lands in the clean-up
    node.ends_cleanly()
    base.stopped_at()


@pytest.mark.parametrize(("fault", "kind"), [(signal.SIGKILL, Twist), (signal.SIGSTOP, TwistStamped)])
def test_the_watchdog_stops_the_robot_when_it_dies_or_hangs(graph, tiny, fault, kind):
    base, said = Base(graph, kind), graph.diagnostics()
    watchdog, node = graph.start("watchdog"), graph.start("policy_node", policy=tiny.aimless, enabled=True)
    wait(lambda: "watching policy_node" in said and graph.node.count_publishers("/cmd_vel") == 2)
    base.commands.next(at_speed)
    node.send_signal(fault)
    killed_at = time.monotonic()
    assert base.stopped_at() - killed_at < 0.5
    wait(lambda: "policy_node went silent; sent zero" in said)
    watchdog.ends_cleanly(signal.SIGINT)


def test_a_silent_topic_is_named_with_the_likely_cause(graph, tiny):
    base = Base(graph, namespace="robot1/")
    base.pose = None
    lost = graph.start("policy_node", policy=tiny.seeker)
    deaf = graph.start("policy_node", "-r", "__ns:=/robot1", policy=tiny.seeker)
    lost.says("nothing heard on /scan: it has no publisher, but /robot1/scan has; set the namespace")
    deaf.says("nothing heard on /robot1/odom: its publisher is silent")


def test_it_publishes_the_one_type_that_a_late_base_subscribes_to(graph, tiny):
    node = graph.start("policy_node", policy=tiny.aimless, enabled=True)
    node.says("ready")
    stamped = graph.listen(TwistStamped, "cmd_vel")
    Base(graph, TwistStamped)
    header = stamped.next(lambda message: moving(command_of(message))).header
    assert header.frame_id == "base_link" and abs(header.stamp.sec - time.time()) < 5
    node.says("publishing geometry_msgs/msg/TwistStamped on /cmd_vel")
    assert dict(graph.node.get_topic_names_and_types())["/cmd_vel"] == ["geometry_msgs/msg/TwistStamped"]


def test_a_speed_limit_is_checked_and_obeyed_while_it_runs(graph, tiny):
    base = Base(graph)
    graph.start("policy_node", policy=tiny.aimless, enabled=True, max_speed=1)
    base.commands.next(at_speed)
    for bad in "fast", math.nan, -0.5, True:
        result = graph.set("policy_node", max_speed=bad)
        assert not result.successful and "max_speed must be" in result.reason
    assert not graph.set("policy_node", policy="other.npz").successful
    assert graph.set("policy_node", max_speed=0.05).successful
    base.commands.next(lambda command: command[0] == pytest.approx(0.05))


def test_bad_parameters_are_refused_in_one_line(graph, tiny, tmp_path):
    (tmp_path / "notes.npz").write_text("not a model")
    good = {"policy": tiny.aimless}
    cases = {
        "policy is missing": graph.start("policy_node"),
        "gone.npz: no such file": graph.start("policy_node", policy="gone.npz"),
        "not a Scout model": graph.start("policy_node", policy="notes.npz"),
        "unknown setting 'max_sped'; did you mean 'max_speed'?": graph.start(
            "policy_node", max_sped=1, **good
        ),
        "max_speed must be a number": graph.start("policy_node", "-p", "max_speed:=.nan", **good),
        "max_speed must be at least 0": graph.start("policy_node", max_speed=-1, **good),
    }
    cases["unknown argument '-p'"] = graph.run(
        [sys.executable, "-m", "scout_learn_ros.policy_node", "-p", "x:=1"]
    )
    for cause, node in cases.items():
        assert cause in node.is_refused() == node.output.strip()
    assert "gone.yaml" in graph.start("policy_node", "--params-file", "gone.yaml").is_refused()


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_a_human_wins_while_their_commands_are_fresh(graph, tiny, kind):
    base, drivers = Base(graph), graph.listen(String, "driver", convert=lambda message: message.data)
    graph.start("policy_node", policy=tiny.aimless, enabled=True, teleop_timeout=1, resume=True)
    teleop, command = graph.publisher(kind, "cmd_vel_teleop"), messages.twist((-0.1, 0.7))
    graph.node.create_timer(
        0.05, lambda: command and teleop.publish(command if kind is Twist else kind(twist=command))
    )
    base.commands.next(lambda heard: heard == (-0.1, 0.7))
    assert {base.commands.next() for _ in range(8)} == {(-0.1, 0.7)}
    assert drivers[-1] == "human"
    command = messages.twist((math.nan, 0))
    base.commands.next(stopped)
    command = None
    base.commands.next(at_speed)
    wait(lambda: drivers[-1] == "policy")
    assert np.isfinite(base.commands).all()


def test_it_needs_a_goal_that_it_can_place_and_follows_a_plan(graph, tiny):
    base, said = Base(graph), graph.diagnostics()
    graph.start("policy_node", policy=tiny.seeker, enabled=True)
    wait(lambda: "no goal" in said)
    base.goal = "map", 2, 2
    wait(lambda: "no goal: no transform from map to odom" in said)
    assert not any(map(moving, base.commands))
    base.goal = "odom", 0, 2
    base.commands.next(lambda command: command[1] == pytest.approx(0.5, abs=1e-3))

    base.goal, plans = None, graph.publisher(Path, "plan")
    time.sleep(0.2)  # a goal that is still on its way would replace the plan
    plans.publish(messages.plan(messages.header(0, "odom"), np.array([[0, 0], [0, -2], [0.1, 2]])))
    base.commands.next(lambda command: command[1] == pytest.approx(-0.5, abs=1e-3))
    base.goal = "odom", 0.1, 0
    wait(lambda: said[-1] == "arrived" and stopped(base.commands[-1]))


def test_it_answers_the_scans_of_a_real_bag(graph, data, scout, tmp_path):
    bag, policy = data / "bags" / "ros1_tb3_person.bag", tmp_path / "policy.npz"
    scout(
        "fit",
        "policy",
        bag,
        "--robot",
        "turtlebot3_burger",
        "--family=linear",
        "--rollouts=0",
        "--out",
        policy,
    )
    commands = graph.listen(Twist, "cmd_vel", convert=command_of)
    graph.start("policy_node", policy=policy, enabled=True)
    wait(lambda: graph.node.count_publishers("/cmd_vel"))
    graph.start("player", bag=bag, speed=20, wait_for=["policy_node"]).ends_cleanly()
    assert len(set(commands)) > 50
    assert max(np.abs(commands).max(axis=0) - (0.22, 2.84)) < 1e-9


def test_what_runs_on_the_robot_imports_no_training_library(tiny):
    code = (
        "import json, sys; from scout_learn_ros import blocked_detector, policy_node, watchdog;"
        f"policy_node.load_pilot({str(tiny.seeker)!r}, {str(tiny.detector)!r});"
        "print(json.dumps(list(sys.modules)))"
    )
    loaded = set(json.loads(subprocess.check_output([sys.executable, "-c", code])))
    assert "rclpy" in loaded
    assert not loaded & {"joblib", "matplotlib", "mcap", "numba", "rich", "rosbags", "scipy", "sklearn"}
