"""The manual's Jackal commands, against a simulated robot behind a mux with Clearpath's topic names."""

import re
import signal
from pathlib import Path

from ros_graph import command_of, moving, wait

# isort: split
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from scout_learn import load_robot
from scout_learn_ros.support import messages
from scout_learn_ros.support.node import LATCHED
from tiny_models import steady_policy

PAGE = Path(__file__).parents[2] / "docs" / "your-robot.md"
RECIPE = re.search(r'JACKAL="(.*)"', PAGE.read_text())[1].split()
NAMESPACE = "/j100_0000"


class Jackal:
    """While `joystick` holds a command, that outranks cmd_vel."""

    def __init__(self, graph, mux_output):
        self.joystick = None
        names = {"__ns": NAMESPACE, "scan": "sensors/lidar2d_0/scan", "odom": "platform/odom"}
        remaps = [f"{name}:={to}" for name, to in (names | {"cmd_vel": mux_output}).items()]
        graph.start(
            "scout_sim", *(word for one in remaps for word in ("-r", one)), robot="jackal", goal="none"
        )
        self._base = graph.publisher(Twist, f"{NAMESPACE}/{mux_output}")
        self._joy = graph.node.create_publisher(Twist, f"{NAMESPACE}/joy_teleop/cmd_vel", 10)
        self.applied = graph.listen(Twist, self._base.topic_name, convert=command_of)
        graph.node.create_subscription(Twist, f"{NAMESPACE}/cmd_vel", self._pass_on, 10)
        graph.node.create_timer(0.05, self._send_joystick)
        odometry = graph.listen(Odometry, f"{NAMESPACE}/platform/odom")
        wait(lambda: len(odometry) > 3, timeout=120)  # the simulator may have to be compiled first

    def _pass_on(self, message):
        if not self.joystick:
            self._base.publish(message)

    def _send_joystick(self):
        if command := self.joystick:
            self._joy.publish(messages.twist(command))
            self._base.publish(messages.twist(command))

    def steer_until_recorded(self, logger, scout, bag):
        """What `scout inspect` finds after two seconds on the joystick."""
        wait(lambda: self._joy.get_subscription_count() and self._base.get_subscription_count() > 2)
        self.joystick, start = (0, 0.5), len(self.applied)
        wait(lambda: len(self.applied) > start + 40)
        logger.ends_cleanly(signal.SIGINT)
        found = scout("inspect", bag)["bags"][0]
        names = {
            role: one["name"].removeprefix(NAMESPACE) for one in found["topics"] for role in one["roles"]
        }
        return names["command"], names["applied"], found["usable_seconds"]


def test_a_joystick_drive_can_be_learnt_from(graph, scout, tmp_path):
    logger = graph.start("logger", *RECIPE, output="first")
    *topics, seconds = Jackal(graph, "platform/cmd_vel").steer_until_recorded(
        logger, scout, tmp_path / "first"
    )
    assert topics == ["/joy_teleop/cmd_vel", "/platform/cmd_vel"] and seconds > 0.5


def test_the_policy_drives_through_the_mux_and_a_takeover_is_a_demonstration(graph, scout, tmp_path):
    steady_policy(goal=False, robot=load_robot("jackal")).save(tmp_path / "first.npz")
    logger = graph.start("logger", *RECIPE, output="corrections")
    graph.start("policy_node", *RECIPE, policy="first.npz", max_speed=0.1, enabled=True)
    drivers = graph.listen(String, f"{NAMESPACE}/driver", LATCHED, lambda message: message.data)
    jackal = Jackal(graph, "platform/cmd_vel_unstamped")
    jackal.applied.next(moving)
    *topics, seconds = jackal.steer_until_recorded(logger, scout, tmp_path / "corrections")
    assert {"policy", "human"} <= set(drivers)
    assert topics == ["/joy_teleop/cmd_vel", "/platform/cmd_vel_unstamped"] and seconds > 0.5
