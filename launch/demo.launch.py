"""Record a few minutes of a driver who keeps right, learn from that bag, and drive unseen corridors."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.settings import setting
from scout_learn.jobs.demo import DRIVER
from scout_learn.report.commands import flags
from scout_learn_ros.support.launching import Simulated, describe, has_screen


@dataclass(frozen=True, kw_only=True)
class Arguments(Simulated):
    rviz: bool = setting(has_screen(), "open RViz; by default, if it is installed and there is a screen")
    out: Path | None = setting(
        None, "a folder that keeps the bag and the models; by default, a temporary one"
    )
    demonstrations: int = setting(5, "drives of the expert to learn from, of some 40 s each", low=1)
    rounds: int = setting(3, "rounds of practice", low=1)


def nodes(launch):
    out = launch.settings.out or Path(tempfile.mkdtemp(prefix="scout-demo-"))
    bag, policy, detector = (out / name for name in ("demonstrations", "policy.npz", "detector.npz"))
    steps = [
        launch.node("scout_sim", episodes=10, lockstep=True),
        launch.node("policy_node", policy=str(policy), detector=str(detector), enabled=True),
        launch.node("blocked_detector", detector=str(detector)),
        *launch.viewer(),
    ]
    if not (policy.exists() and detector.exists()):
        steps = [
            launch.node("fitter", then=steps, bags=[str(bag)], out=str(out), rounds=launch.settings.rounds)
        ]
        if not bag.exists():
            recording = flags(DRIVER | {"out": bag, "episodes": launch.settings.demonstrations})
            steps = [launch.scout("simulate", *recording, then=steps)]
    return steps


def generate_launch_description():
    return describe(Arguments, {"scout_sim": ("seed", "episodes", "speed", "blocked_share")}, nodes)
