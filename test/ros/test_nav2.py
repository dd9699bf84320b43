"""policy_node's action, against navigator.py. Nav2 itself is not run."""

import json
import os
import signal
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from ros_graph import Base, moving, wait
from scenes import ANGLES, room_ranges
from scout_learn.core.control.mission import Ending
from scout_learn.core.robot import Robot
from scout_learn.logs.formats.traces import constant_messages
from scout_learn_ros.support import messages, processes
from scout_learn_ros.support.follow_path import ACTION, ERROR_CODES
from tiny_models import nimble_policy

# isort: split
from geometry_msgs.msg import Twist
from nav_msgs.msg import Path as Plan

HERE = Path(__file__).parent
REAL_TIME = bool(os.getenv("SCOUT_REAL_TIME"))  # for the figures in docs/benchmarks.md
AS_ON_HUMBLE = (
    "import nav2_msgs.action as actions, runpy; actions.FollowPath = actions.HumbleFollowPath; "
    "runpy.run_module({!r}, run_name='__main__')"
)


class RollingBase(Base):
    def _publish(self):
        speed = self.commands[-1][0] if self.commands else 0
        x = self.pose[0] + 0.1 * speed
        self.pose, self.velocity = (x, 0, 0), (speed, 0)
        self.ranges = room_ranges(ANGLES - np.pi, ahead=6 - x, behind=1 + x, left=1, right=1)
        super()._publish()


@pytest.fixture
def start(graph, stand_ins):
    """Starts policy_node or the navigator, with the definitions of Jazzy and Kilted, or of Humble."""
    graph.environment |= stand_ins
    paths = [HERE, HERE.parent, stand_ins.get("PYTHONPATH", os.getenv("PYTHONPATH", ""))]
    graph.environment["PYTHONPATH"] = os.pathsep.join(map(str, paths))

    def start(name, humble=False, **parameters):
        _, _, module, *arguments = processes.command(name, parameters)
        module = name if name == "navigator" else module
        how = ["-c", AS_ON_HUMBLE.format(module)] if humble else ["-m", module]
        return graph.run([sys.executable, *how, *arguments])

    return start


def report_of(navigator):
    assert navigator.wait(600) == 0, navigator.output
    return json.loads(navigator.output.splitlines()[-1])


@pytest.mark.long
def test_a_long_route_with_a_cancel_and_a_closed_door(start, tmp_path):
    nimble_policy().save(tmp_path / "fast.npz")
    start("policy_node", policy="fast.npz", enabled=True, **{} if REAL_TIME else {"timeout": 10})
    print(report := report_of(start("navigator", real_time=REAL_TIME)))
    assert report["feedback"] == pytest.approx([100, 0.8], abs=0.05, rel=0.02) and report["slowest"] > 0.75
    assert report["cancel"] == ["cancelled", 0] and report["zero_after"] < 0.5
    assert report["door"] == ["aborted", 106] and report["goal"] == ["succeeded", 0]
    assert max(report["error"]) < 0.25 and not report["touched"] and report["paths"] > 125


@pytest.mark.parametrize(("end", "within"), [(signal.SIGKILL, 4.5), (signal.SIGINT, 1.5)])
def test_it_stops_when_its_client_is_gone(graph, start, tiny, end, within):
    base, said = RollingBase(graph), graph.diagnostics()
    start("policy_node", policy=tiny.seeker, enabled=True, timeout=10)
    wait(lambda: "no goal" in said)
    navigator = start("navigator", script="once")
    base.commands.next(moving)
    if end == signal.SIGKILL:  # until then, its silence is no reason to stop
        count = len(base.commands)
        time.sleep(4)
        assert all(map(moving, base.commands[count:]))
    navigator.send_signal(end)
    ended_at = time.monotonic()
    assert base.stopped_at() - ended_at < within


@pytest.mark.parametrize("humble", [False, True])
def test_each_distros_client_hears_of_shadow_a_bad_path_and_a_shutdown(graph, start, tiny, humble):
    def aborted(code):
        return ["aborted", None if humble else code]

    base, said = RollingBase(graph), graph.diagnostics()
    node = start("policy_node", humble, policy=tiny.seeker, nav2=True, timeout=10)
    wait(lambda: "in shadow: no goal" in said)
    assert report_of(start("navigator", humble, script="once")) == aborted(101) and not base.commands
    assert graph.set("policy_node", enabled=True).successful
    assert report_of(start("navigator", humble, script="empty")) == aborted(103)
    navigator = start("navigator", humble, script="once")
    base.commands.next(moving)
    node.ends_cleanly(signal.SIGINT)
    assert report_of(navigator) == aborted(107) and base.stopped_at()


def test_in_shadow_it_reports_where_it_would_not_do_as_nav2_does(graph, start, tiny):
    base, said = Base(graph), graph.diagnostics()
    start("policy_node", policy=tiny.seeker, nav2=True, timeout=10)
    plans, commands = graph.publisher(Plan, "plan"), graph.publisher(Twist, "cmd_vel")
    plan = messages.plan(messages.header(0, "odom"), np.array([[0, 0], [5, 0]]))
    timer = graph.node.create_timer(
        0.1, lambda: (plans.publish(plan), commands.publish(messages.twist((0, 1))))
    )
    wait(lambda: "in shadow: would have steered more to the right at (0.0, 0.0) in odom" in said)
    timer.cancel()
    wait(lambda: "in shadow: no goal (the plan has expired)" in said)
    assert set(base.commands) == {(0, 1)}


def test_the_simulated_robot_has_the_frames_of_a_stock_nav2():
    _, kind, (message,), _ = next(constant_messages(Robot(), 0))
    links = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(message, kind).transforms
    assert {(link.header.frame_id, link.child_frame_id) for link in links} == {
        ("base_link", "laser"),
        ("base_link", "base_footprint"),
    }


@pytest.mark.parametrize("name", ["nav2_tree.xml", "nav2_tree_humble.xml"])
def test_the_trees_call_the_action_and_pass_on_only_what_is_declined_in_shadow(name):
    tree = ElementTree.parse(HERE.parents[1] / "config" / name)
    first, *others = tree.iter("FollowPath")
    assert first.get("server_name") == ACTION
    passed_on = [int(check.get("error_codes_to_check")) for check in tree.iter("AreErrorCodesPresent")]
    assert passed_on == [ERROR_CODES[Ending.IN_SHADOW]] * len(others)
    assert list(ERROR_CODES.values()).count(ERROR_CODES[Ending.IN_SHADOW]) == 1
