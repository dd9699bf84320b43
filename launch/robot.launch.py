"""Run a policy on a real robot, with the watchdog. It stays in shadow until it is enabled."""

from scout_learn_ros.blocked_detector import BlockedDetector
from scout_learn_ros.logger import Logger
from scout_learn_ros.policy_node import PolicyNode
from scout_learn_ros.support.launching import Watched, describe
from scout_learn_ros.watchdog import Watchdog


def nodes(launch):
    extras = launch.asked_for({BlockedDetector: "detector", Logger: "output"})
    return [*map(launch.node, [PolicyNode, Watchdog, *extras]), *launch.viewer("odom")]


def generate_launch_description():
    detecting = "detector", "threshold", "robot"
    passed = {
        PolicyNode: ("policy", *detecting, "enabled", "max_speed", "max_turn_rate", "command_type"),
        Watchdog: ("command_type",),
        BlockedDetector: detecting,
        Logger: ("output", "topics"),
    }
    return describe(Watched, passed, nodes)
