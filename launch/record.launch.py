"""Record demonstrations in simulation: the expert's, or your own on cmd_vel."""

from dataclasses import dataclass
from typing import Literal

from scout_learn.core.settings import setting
from scout_learn_ros.support.launching import WORLD, Simulated, describe


@dataclass(frozen=True, kw_only=True)
class Arguments(Simulated):
    driver: Literal["expert", "teleop"] = setting("expert", "who drives: expert, or teleop on cmd_vel")


def nodes(launch):
    expert = {"expert": True, "episodes": 100, "speed": 50, "blocked_share": 0.2}
    driving = expert if launch.settings.driver == "expert" else {}
    simulator = launch.node("scout_sim", split="train", wait_for=["logger"], **driving)
    return [simulator, launch.node("logger"), *launch.viewer()]


def generate_launch_description():
    return describe(
        Arguments, {"scout_sim": (*WORLD, "episodes", "noise"), "logger": ("output", "topics")}, nodes
    )
