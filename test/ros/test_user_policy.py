"""A user's policy in policy_node, and each way in which a call can go wrong."""

import signal
import time
from pathlib import Path

import own_policies
from ros_graph import Base, moving, stopped, wait

# isort: split
from geometry_msgs.msg import Twist
from std_srvs.srv import SetBool

from scout_learn_ros.support import messages

MOODY = f"{own_policies.__file__}:moody"


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


def test_a_bad_call_stops_the_robot_and_the_node_goes_on_serving(graph):
    base, said = Base(graph), graph.diagnostics()
    base.goal = "odom", 2, 0
    node = graph.start("policy_node", policy=MOODY, robot="scout", enabled=True, resume=True)
    teleop = graph.publisher(Twist, "cmd_vel_teleop")

    def suffer(mishap, cause):
        assert graph.call(SetBool, "policy_node/enable", data=True).success
        base.commands.next(moving)
        (graph.folder / f"mood.{mishap}").touch()
        began = time.monotonic()
        said.next(lambda text: text.startswith(f"policy failed: {cause}"))
        assert base.stopped_at() - began < 0.5

    suffer("raise", "ZeroDivisionError: division by zero (own_policies.py, line")
    suffer("dawdle", "a call took longer than 0.15 s")
    suffer("hang", "a call took longer than 0.15 s")
    teleop.publish(messages.twist((-0.1, 0)))
    wait(lambda: (-0.1, 0) in base.commands)
    said.next(lambda text: text == "policy failed: it hung; give a new goal, or enable it again")
    assert stopped(base.commands[-1])
    suffer("exit", "its process crashed or exited")
    suffer("hang", "a call took")
    assert graph.call(SetBool, "policy_node/enable", data=False).success
    assert not any(turn_rate for _, turn_rate in base.commands)  # no late answer was sent

    node.send_signal(signal.SIGKILL)
    wait(lambda: not is_running((graph.folder / "pid").read_text()))


def test_it_needs_a_stated_body_and_a_module_that_imports(graph):
    assumed, lost = (graph.start("policy_node", policy=name, enabled=True) for name in (MOODY, "lost:drive"))
    assert "body was only assumed" in assumed.is_refused()
    assert "No module named 'lost'" in lost.is_refused()
