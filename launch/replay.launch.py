"""Play a bag through a policy, in shadow, and through a detector."""

from dataclasses import dataclass

from scout_learn.core.settings import setting
from scout_learn_ros.blocked_detector import BlockedDetector
from scout_learn_ros.player import Player
from scout_learn_ros.policy_node import PolicyNode
from scout_learn_ros.support.launching import NAMESPACE_HELP, Simulated, describe


@dataclass(frozen=True, kw_only=True)
class Arguments(Simulated):
    namespace: str = setting("replay", NAMESPACE_HELP)


def nodes(launch):
    extras = launch.asked_for({BlockedDetector: "detector"})
    player = launch.node(Player, wait_for=[node.NAME for node in (PolicyNode, *extras)])
    return [player, launch.node(PolicyNode, enabled=False), *map(launch.node, extras), *launch.viewer("odom")]


def generate_launch_description():
    passed = {
        Player: ("bag", "speed", "bag_namespace", "scan_topic"),
        PolicyNode: ("policy", "detector", "threshold", "robot"),
        BlockedDetector: ("detector", "threshold", "robot"),
    }
    return describe(Arguments, passed, nodes)
