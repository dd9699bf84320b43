"""The whole loop in simulation: record, fit from the bag, evaluate, and drive through the real nodes."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from scout_learn.core.errors import ScoutError
from scout_learn.core.file_kinds import DETECTOR, DYNAMICS, EVALUATION, OWN_BAG, PAGE, POLICY
from scout_learn.core.files import is_vacant
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.jobs import evaluate, fit_detector, fit_dynamics, fit_policy, simulate
from scout_learn.report.text import Block
from scout_learn.workers import in_order

_MARKER = ".scout-demo"  # in a folder whose contents a later demo may replace
_CONTENTS = {
    "bags/expert": OWN_BAG,
    "drive": OWN_BAG,
    "policy.npz": POLICY,
    "dynamics.npz": DYNAMICS,
    "detector.npz": DETECTOR,
    "evaluation.json": EVALUATION,
    "report.html": PAGE,
}
_NO_ROS = "The ROS nodes were not run: rclpy is missing. The `ros` extra brings it, on Linux x86_64 only."


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    out: Path = setting(
        Path("out/demo"), "the folder to fill: a new one, or an earlier demo's", writes=_CONTENTS
    )
    demonstrations: int = setting(300, "drives that the expert records", low=40, high=10_000)
    episodes: int = setting(500, "unseen corridors that each policy drives", low=1, high=100_000)
    seed: int = setting(0, "seed of all that is random", low=0, high=2**31)


def run(settings: Settings, progress: Progress = silent) -> Json:
    out, seed = settings.out, settings.seed
    _claim(out)
    bag, policy, detector = out / "bags" / "expert", out / "policy.npz", out / "detector.npz"
    result = {
        "simulate": simulate.run(
            simulate.Settings(out=bag, episodes=settings.demonstrations, blocked_share=0.3, seed=seed),
            progress,
        )
    }
    fits = {
        "policy": partial(fit_policy.run, fit_policy.Settings(bags=(bag,), out=policy, seed=seed)),
        "dynamics": partial(
            fit_dynamics.run, fit_dynamics.Settings(logs=(bag,), out=out / "dynamics.npz", seed=seed)
        ),
        "detector": partial(fit_detector.run, fit_detector.Settings(bags=(bag,), out=detector, seed=seed)),
    }
    result |= zip(
        fits, in_order(list(fits.values()), 0, "Fitting three models from the bag", progress), strict=True
    )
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
    summary = {**result, "nodes": nodes, "report": str(out / "report.html")}
    _write_report(out, summary)
    return summary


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


def _write_report(out: Path, result: Json) -> None:
    from scout_learn.core.control.pilot import load_pilot
    from scout_learn.report.detection import precision_recall_figure
    from scout_learn.report.dynamics import trajectory_figure
    from scout_learn.report.episode import LEGEND, path_picture
    from scout_learn.report.outcomes import headline
    from scout_learn.report.page import Picture, Section, write_page
    from scout_learn.report.pages import evaluation_sections
    from scout_learn.sim.rollout import record
    from scout_learn.sim.simulator import Outcome, Simulator
    from scout_learn.sim.worlds.corridors import Corridors

    pilot, evaluation = load_pilot(out / "policy.npz"), result["evaluation"]
    scenarios = [Corridors(pilot.robot).scenario(seed) for seed in evaluation["scenarios"]["seed"][:3]]
    episodes, traces = record(Simulator(scenarios, pilot.robot), pilot)
    drives = [
        Picture(
            path_picture(scenario, trace.pose, trace.people[-1], pilot.robot),
            f"Seed {scenario.seed}: {Outcome(outcome).name.lower()}",
        )
        for scenario, trace, outcome in zip(scenarios, traces, episodes.outcome, strict=True)
    ]
    sections = [
        Section(
            "The clone in the first unseen corridors", [drives, LEGEND, _nodes_sentence(result["nodes"])]
        ),
        Section("The recording", simulate.describe(result["simulate"])),
        Section("The policy", fit_policy.describe(result["policy"])),
        Section(
            "The dynamics",
            [*fit_dynamics.describe(result["dynamics"]), trajectory_figure(result["dynamics"])],
        ),
        Section(
            "The detector",
            [*fit_detector.describe(result["detector"]), precision_recall_figure(result["detector"])],
        ),
        *evaluation_sections(evaluation),
    ]
    write_page(out / "report.html", "Scout demo", headline(evaluation), sections)


def describe(result: Json) -> Iterator[Block]:
    yield from simulate.describe(result["simulate"])
    yield from fit_policy.describe(result["policy"])
    yield from fit_dynamics.describe(result["dynamics"])
    yield from fit_detector.describe(result["detector"])
    yield from evaluate.describe(result["evaluation"])
    yield _nodes_sentence(result["nodes"])
    yield f"Open {result['report']}."
