"""Run a policy on a real robot, with the watchdog. It stays in shadow until it is enabled."""

from scout_learn_ros.support.launching import Watched, describe


def nodes(launch):
    extras = launch.asked_for({"blocked_detector": "detector", "logger": "output"})
    return [*map(launch.node, ["policy_node", "watchdog", *extras]), *launch.viewer("odom")]


def generate_launch_description():
    detecting = "detector", "threshold", "robot"
    passed = {
        "policy_node": (
            "policy",
            *detecting,
            "enabled",
            "max_speed",
            "max_turn_rate",
            "command_type",
            "resume",
        ),
        "watchdog": ("command_type",),
        "blocked_detector": detecting,
        "logger": ("output", "topics"),
    }
    return describe(Watched, passed, nodes)
