"""Record the expert, fit a policy and a detector from that bag, and let them drive unseen corridors."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from launch.actions import ExecuteProcess

from scout_learn.core.settings import setting
from scout_learn_ros.blocked_detector import BlockedDetector
from scout_learn_ros.fitter import Fitter
from scout_learn_ros.policy_node import PolicyNode
from scout_learn_ros.scout_sim import ScoutSim
from scout_learn_ros.support.launching import Simulated, after, describe, has_screen


@dataclass(frozen=True, kw_only=True)
class Arguments(Simulated):
    rviz: bool = setting(has_screen(), "open RViz; by default, if it is installed and there is a screen")
    out: Path | None = setting(
        None, "a folder that keeps the bag and the models; by default, a temporary one"
    )
    demonstrations: int = setting(300, "drives of the expert to learn from", low=100)


def nodes(launch):
    out = launch.settings.out or Path(tempfile.mkdtemp(prefix="scout-demo-"))
    bag, policy, detector = (out / name for name in ("demonstrations", "policy.npz", "detector.npz"))
    steps = [
        launch.node(ScoutSim, episodes=10, lockstep=True),
        launch.node(PolicyNode, policy=str(policy), detector=str(detector), enabled=True),
        launch.node(BlockedDetector, detector=str(detector)),
        *launch.viewer(),
    ]
    if not (policy.exists() and detector.exists()):
        steps = [
            launch.node(Fitter, then=steps, bags=[str(bag)], out=str(out), models=["policy", "detector"])
        ]
        if not bag.exists():
            simulate = ["simulate", f"--out={bag}", f"--episodes={launch.settings.demonstrations}"]
            command = [sys.executable, "-m", "scout_learn", *simulate]
            steps = [
                ExecuteProcess(cmd=command, name="scout", output="screen", on_exit=after("scout", steps))
            ]
    return steps


def generate_launch_description():
    return describe(Arguments, {ScoutSim: ("seed", "episodes", "speed", "blocked_share")}, nodes)
