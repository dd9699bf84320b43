"""Score policies over many seeds or, with live:=true, whatever drives the simulator on cmd_vel."""

from dataclasses import dataclass

from scout_learn.core.settings import setting
from scout_learn_ros.support.launching import WORLD, Simulated, describe

SHARED = tuple(name for name in WORLD if name not in ("seed", "speed"))


@dataclass(frozen=True, kw_only=True)
class Arguments(Simulated):
    live: bool = setting(False, "also start scout_sim, and score whatever publishes cmd_vel")


def nodes(launch):
    if launch.settings.live:
        return [launch.node("evaluator", live=True, episodes=20), launch.node("scout_sim"), *launch.viewer()]
    return [launch.node("evaluator")]


def generate_launch_description():
    passed = {
        "evaluator": ("policies", "episodes", "seed", "detector", "out", "report", "name", *SHARED),
        "scout_sim": (*SHARED, "goal", "speed", "lockstep"),
    }
    return describe(Arguments, passed, nodes)
