"""Put a policy into a running Nav2, before its smoother and collision monitor. It starts in shadow."""

from dataclasses import dataclass

from scout_learn.core.settings import setting
from scout_learn_ros.support.launching import Watched, describe


@dataclass(frozen=True, kw_only=True)
class Arguments(Watched):
    cmd_vel: str = setting("cmd_vel_nav", "the topic on which controller_server sends its commands")


def nodes(launch):
    remap = [("cmd_vel", launch.settings.cmd_vel)]
    drivers = launch.node("policy_node", remap=remap, nav2=True), launch.node("watchdog", remap=remap)
    return [*drivers, *map(launch.node, launch.asked_for({"logger": "output"})), *launch.viewer()]


def generate_launch_description():
    driving = "enabled", "max_speed", "max_turn_rate", "command_type", "resume"
    passed = {
        "policy_node": ("policy", "detector", "threshold", "robot", *driving),
        "watchdog": ("command_type",),
        "logger": ("output", "topics"),
    }
    return describe(Arguments, passed, nodes)
