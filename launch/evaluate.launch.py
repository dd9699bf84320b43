"""Score policies over many seeds or, with live:=true, whatever drives the simulator on cmd_vel."""

from dataclasses import dataclass

from scout_learn.core.settings import setting
from scout_learn_ros.evaluator import LIVE_HELP, Evaluator
from scout_learn_ros.scout_sim import ScoutSim
from scout_learn_ros.support.launching import Simulated, describe

SHARED = ("world", "robot", "floor", "dynamics", "blocked_share")


@dataclass(frozen=True, kw_only=True)
class Arguments(Simulated):
    live: bool = setting(False, LIVE_HELP)


def nodes(launch):
    if launch.settings.live:
        return [launch.node(Evaluator, live=True, episodes=20), launch.node(ScoutSim), *launch.viewer()]
    return [launch.node(Evaluator)]


def generate_launch_description():
    passed = {
        Evaluator: ("policies", "episodes", "seed", "detector", "out", "report", "name", *SHARED),
        ScoutSim: (*SHARED, "goal", "speed", "lockstep"),
    }
    return describe(Arguments, passed, nodes)
