"""The whole loop in simulation: record, learn from the bag, evaluate, and drive through the real nodes."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from scout_learn.core.errors import ScoutError
from scout_learn.core.file_kinds import EVALUATION, LEARNT, OWN_BAG
from scout_learn.core.files import is_vacant
from scout_learn.core.settings import BaseSettings, seed_setting, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.report import learning, outcomes
from scout_learn.report.commands import scout, unused
from scout_learn.report.text import Block, NextStep, Summary

_MARKER = ".scout-demo"  # in a folder whose contents a later demo may replace
_CONTENTS = {"bags/expert": OWN_BAG, "drive": OWN_BAG, "evaluation.json": EVALUATION, **LEARNT}
# Settings of `scout simulate`, here and in demo.launch.py. The learner is told none of them.
DRIVER = {"speed": 0.5, "side": "right", "wall_distance": 0.55, "noise": 0.2, "blocked_share": 0}
_NO_ROS = "The ROS nodes were not run: rclpy is missing. The `ros` extra brings it, on Linux x86_64 only."


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    out: Path = setting(
        Path("out/demo"), "the folder to fill: a new one, or an earlier demo's", writes=_CONTENTS
    )
    demonstrations: int = setting(5, "drives that the expert records, of some 40 s each", low=1, high=10_000)
    rounds: int = setting(3, "rounds of practice", low=1, high=1000)
    episodes: int = setting(
        200, "episodes in a round, and unseen corridors that each policy drives", low=5, high=100_000
    )
    seed: int = seed_setting()


def run(settings: Settings, progress: Progress = silent) -> Json:
    from scout_learn.jobs import evaluate, learn, simulate

    out, seed = settings.out, settings.seed
    _claim(out)
    bag, policy = out / "bags" / "expert", out / "policy.npz"
    recording = simulate.Settings.parse(
        DRIVER | {"out": bag, "episodes": settings.demonstrations, "seed": seed}
    )
    result = {"simulate": simulate.run(recording, progress)}
    practice = learn.Settings(
        bags=(bag,), out=out, rounds=settings.rounds, episodes=settings.episodes, seed=seed
    )
    result["learn"] = learn.run(practice, progress)
    trial = evaluate.Settings(
        policies=("dwa", str(policy)),
        episodes=settings.episodes,
        seed=seed,
        out=out / "evaluation.json",
    )
    result["evaluation"] = evaluate.run(trial, progress)
    progress("Driving through the ROS nodes", 0)
    nodes = (
        _drive_through_nodes(out, result["evaluation"]["scenarios"]["seed"][0])
        if find_spec("rclpy")
        else None
    )
    progress("Driving through the ROS nodes", 1)
    return {**result, "nodes": nodes, "report": result["learn"]["report"]}


def _claim(out: Path) -> None:
    if (out / _MARKER).exists():
        for bag in (out / "bags" / "expert", out / "drive"):
            shutil.rmtree(bag, ignore_errors=True)
    elif not is_vacant(out):
        raise ScoutError(f"{out}: already holds files that are not a demo's; name a new folder")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()


def _drive_through_nodes(out: Path, seed: int) -> Json:
    """In another process, since this package never imports ROS."""
    flags = {
        "policy": out / "policy.npz",
        "detector": out / "detector.npz",
        "out": out / "drive",
        "seed": seed,
    }
    command = [
        sys.executable,
        "-m",
        "scout_learn_ros.episode",
        *(f"--{key}={value}" for key, value in flags.items()),
    ]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        return {"error": (finished.stderr.strip().splitlines() or ["they stopped without a word"])[-1]}
    return json.loads(finished.stdout)


def _nodes_sentence(nodes: Json | None) -> str:
    if nodes is None:
        return _NO_ROS
    if "error" in nodes:
        return f"The drive through the ROS nodes failed: {nodes['error']}"
    return (
        f"Through the ROS nodes, over DDS on loopback: {nodes['outcome']} after {nodes['seconds']:.1f} s "
        f"and {nodes['commands']} commands."
    )


def describe(result: Json, settings: Settings) -> Summary:
    recorded, learnt, evaluation = result["simulate"], result["learn"], result["evaluation"]
    details: list[Block] = [
        f"It learnt from {recorded['seconds']:.0f} s of a simulated driver, in {recorded['out']}.",
        *learning.habit_blocks(learnt),
        *learning.score_blocks(learnt),
        outcomes.outcome_table(outcomes.entries(evaluation)),
        evaluation["comparison"]["sentence"],
        _nodes_sentence(result["nodes"]),
        f"Open {result['report']}. For your own robot, give `scout learn` your bag and --robot.",
    ]
    overruled = scout("learn", recorded["out"], side="left", out=unused("keeps-left"))
    step = NextStep("overrule a habit, and see the policy keep left", overruled)
    return Summary(learning.headline(learnt), learnt["notes"], details, step)
