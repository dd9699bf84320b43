"""Each launch file under launch_pytest. Needs ROS 2's launch packages and a sourced colcon install."""

import json
import os
import signal
from pathlib import Path

import pytest

from ros_graph import Base, command_of, moving, wait

launch_pytest = pytest.importorskip("launch_pytest", reason="ROS 2's launch_pytest is not installed")

# ruff: noqa: E402
from ament_index_python.packages import get_package_share_directory
from geometry_msgs.msg import Twist, TwistStamped
from launch.actions import IncludeLaunchDescription, RegisterEventHandler, SetEnvironmentVariable
from launch.event_handlers import OnProcessExit, OnProcessStart
from nav_msgs.msg import Odometry
from std_msgs.msg import Bool
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from launch import LaunchDescription
from scout_learn.core.models.policy import load_policy
from scout_learn_ros.support import messages


class Processes:
    """Watches the processes that a launch starts."""

    def __init__(self):
        self.pids, self.codes = {}, {}

    def handlers(self):
        def note(table, field):
            return lambda event, _: table.update({Path(event.cmd[0]).name: getattr(event, field)})

        start, end = (
            OnProcessStart(on_start=note(self.pids, "pid")),
            OnProcessExit(on_exit=note(self.codes, "returncode")),
        )
        return [RegisterEventHandler(start), RegisterEventHandler(end)]

    def finish(self, name):
        wait(lambda: name in self.codes, timeout=300)

    def ended_cleanly(self, *names):
        wait(lambda: self.codes.keys() == self.pids.keys())
        assert set(names) <= set(self.codes) and set(self.codes.values()) == {0}, self.codes


@pytest.fixture
def processes():
    return Processes()


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    from scout_learn.jobs import simulate

    path = tmp_path_factory.mktemp("launch") / "bag"
    simulate.run(simulate.Settings(out=path, episodes=1, blocked_share=0))
    return path


@launch_pytest.fixture
def launched(request, graph, processes, stand_ins, tiny, trained, bag, tmp_path):
    """The launch file and arguments that the test's `starts` names."""
    name, *arguments = request.function.command.split()
    known = {"tiny": tiny, "trained": trained, "bag": bag, "tmp": tmp_path}
    file = Path(get_package_share_directory("scout_learn_ros")) / "launch" / f"{name}.launch.py"
    pairs = [argument.format(**known).split(":=") for argument in arguments]
    environment = [SetEnvironmentVariable(*pair) for pair in (graph.environment | stand_ins).items()]
    include = IncludeLaunchDescription(str(file), launch_arguments=pairs)
    return LaunchDescription(
        [*environment, *processes.handlers(), include, launch_pytest.actions.ReadyToTest()]
    )


def starts(command):
    """What follows a test's `yield` runs after the launch has shut down."""

    def mark(test):
        test.command = command
        return pytest.mark.launch(fixture=launched)(test)

    return mark


@starts("sim namespace:=ward robot:=turtlebot4")
def test_sim_obeys_commands_in_its_namespace(graph, processes):
    speeds = graph.listen(Odometry, "ward/odom", convert=lambda odom: odom.twist.twist.linear.x)
    commands = graph.publisher(Twist, "ward/cmd_vel")
    graph.node.create_timer(0.1, lambda: commands.publish(messages.twist((0.1, 0))))
    speeds.next(lambda speed: speed > 0.05)
    assert not any(map(graph.node.count_publishers, ["/scan", "/clock", "/tf", "/tf_static"]))
    yield
    processes.ended_cleanly("scout_sim")


@starts("record episodes:=2 output:={tmp}/expert")
def test_record_leaves_the_experts_bag(processes, scout, tmp_path):
    processes.finish("logger")
    yield
    processes.ended_cleanly("scout_sim", "logger")
    found = scout("inspect", tmp_path / "expert")["bags"][0]
    assert found["scans"] == found["commands"] > 100 and found["usable_seconds"] > 10


@starts("record driver:=teleop speed:=5 output:={tmp}/mine")
def test_record_leaves_a_humans_bag(graph, processes, scout, tmp_path):
    commands, odometry = graph.publisher(Twist, "sim/cmd_vel"), graph.listen(Odometry, "sim/odom")
    graph.node.create_timer(0.02, lambda: commands.publish(messages.twist((0, 0.5))))
    wait(lambda: len(odometry) > 100 and commands.get_subscription_count() == 2)
    yield
    processes.ended_cleanly("scout_sim", "logger")
    assert scout("inspect", tmp_path / "mine")["bags"][0]["usable_seconds"] > 3


@starts("fit bags:={bag} out:={tmp} models:=policy,dynamics")
def test_fit_writes_models(processes, tmp_path):
    processes.finish("fitter")
    yield
    processes.ended_cleanly("fitter")
    assert load_policy(tmp_path / "policy.npz").features.goal and (tmp_path / "dynamics.npz").exists()


@starts("drive policy:={trained.policy} seed:={trained.seed} speed:=20 output:={tmp}/run")
def test_drive_reaches_the_goal_and_never_hears_a_real_robots_tf(graph, processes):
    graph.node.create_publisher(TFMessage, "/tf", 1)
    assert wait(graph.outcomes("sim/outcome").copy, timeout=120)[0] == "success"
    assert graph.node.count_subscribers("/sim/tf") and not graph.node.count_subscribers("/tf")
    yield
    processes.ended_cleanly("scout_sim", "policy_node")


@starts(
    "robot policy:={tiny.aimless} detector:={tiny.detector} max_speed:=0.1 namespace:=tb output:={tmp}/run"
)
def test_robot_waits_in_shadow_and_stops_at_shutdown(graph, processes):
    base, said = Base(graph, TwistStamped, "tb/"), graph.diagnostics("tb/diagnostics")
    wait(lambda: {"in shadow: driving", "policy_node is in shadow", "clear", "recording"} <= set(said))
    assert not base.commands
    graph.call(SetBool, "tb/policy_node/enable", data=True)
    base.commands.next(lambda command: command[0] == pytest.approx(0.1))
    yield
    processes.ended_cleanly("policy_node", "watchdog", "blocked_detector", "logger")
    base.stopped_at()


@starts("robot policy:={tiny.aimless} enabled:=true")
def test_robot_stops_when_the_policy_is_killed(graph, processes):
    base, said = Base(graph), graph.diagnostics()
    wait(lambda: "watching policy_node" in said and graph.node.count_publishers("/cmd_vel") == 2)
    base.commands.next(moving)
    os.kill(processes.pids["policy_node"], signal.SIGKILL)
    base.stopped_at()
    processes.finish("watchdog")
    assert processes.codes["watchdog"] == 0


@starts("nav2 policy:={tiny.seeker}")
def test_nav2_offers_its_action_in_shadow_and_connects_before_the_smoother(graph, processes):
    Base(graph)
    smoothed, said = graph.listen(Twist, "cmd_vel_nav"), graph.diagnostics()
    wait(lambda: {"in shadow: no goal", "policy_node is in shadow"} <= set(said))
    wait(lambda: graph.node.count_publishers("/scout/follow_path/_action/status"))
    wait(lambda: graph.node.count_publishers("/cmd_vel_nav") == 2)
    assert not smoothed and not graph.node.count_publishers("/cmd_vel")
    yield
    processes.ended_cleanly("policy_node", "watchdog")


@starts("replay bag:={bag} policy:={trained.policy} detector:={tiny.detector} speed:=4")
def test_replay_shows_proposals_and_moves_nothing(graph, processes):
    proposals = graph.listen(TwistStamped, "replay/proposal", convert=command_of)
    verdicts, commands = graph.listen(Bool, "replay/blocked"), graph.listen(Twist, "replay/cmd_vel")
    processes.finish("player")
    yield
    processes.ended_cleanly("player", "policy_node", "blocked_detector")
    assert any(map(moving, proposals)) and verdicts and not commands


@starts("evaluate policies:={trained.policy},go-to-goal episodes:=20 out:={tmp}/result.json")
def test_evaluate_saves_a_result(processes, tmp_path):
    processes.finish("evaluator")
    yield
    processes.ended_cleanly("evaluator")
    learned, baseline = json.loads((tmp_path / "result.json").read_text())["policies"]
    assert learned["success"]["rate"] > baseline["success"]["rate"]


@starts("evaluate live:=true episodes:=2 speed:=50 lockstep:=true out:={tmp}/result.json")
def test_evaluate_scores_a_controller_from_outside(graph, processes, trained, tmp_path):
    graph.start("policy_node", "-r", "__ns:=/sim", policy=trained.policy, enabled=True, timeout=10)
    processes.finish("evaluator")
    yield
    processes.ended_cleanly("evaluator", "scout_sim")
    assert json.loads((tmp_path / "result.json").read_text())["episodes"] == 2


@starts("demo out:={tmp} demonstrations:=2 rounds:=1 speed:=20 rviz:=false")
def test_demo_goes_from_nothing_to_a_drive(graph, processes):
    outcomes = graph.outcomes("sim/outcome")
    wait(lambda: "success" in outcomes or any(processes.codes.values()), timeout=400)
    yield
    processes.ended_cleanly("fitter", "scout_sim", "policy_node", "blocked_detector")
