"""Play a bag through a policy, in shadow, and through a detector."""

from dataclasses import dataclass

from scout_learn.core.settings import setting
from scout_learn_ros.support.launching import NAMESPACE_HELP, Simulated, describe


@dataclass(frozen=True, kw_only=True)
class Arguments(Simulated):
    namespace: str = setting("replay", NAMESPACE_HELP)


def nodes(launch):
    extras = launch.asked_for({"blocked_detector": "detector"})
    player = launch.node("player", wait_for=["policy_node", *extras])
    return [
        player,
        launch.node("policy_node", enabled=False),
        *map(launch.node, extras),
        *launch.viewer("odom"),
    ]


def generate_launch_description():
    passed = {
        "player": ("bag", "speed", "bag_namespace", "scan_topic"),
        "policy_node": ("policy", "detector", "threshold", "robot"),
        "blocked_detector": ("detector", "threshold", "robot"),
    }
    return describe(Arguments, passed, nodes)
