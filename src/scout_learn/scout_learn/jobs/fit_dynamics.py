"""Learn how the robot answers its commands, and keep the simplest model that does about best."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from scout_learn.core.file_kinds import DYNAMICS, PLOT
from scout_learn.core.files import fingerprint
from scout_learn.core.numerals import number
from scout_learn.core.records import Motion
from scout_learn.core.robot import Robot
from scout_learn.core.settings import REQUIRED, seed_setting, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.learn.dynamics.fitting import choose_model, fit_models, split_tracks
from scout_learn.learn.dynamics.manoeuvres import missing_manoeuvres
from scout_learn.learn.dynamics.rollouts import HORIZONS, busiest_stretch, score
from scout_learn.learn.leakage import check_unseen
from scout_learn.logs.formats import mrclam
from scout_learn.logs.settings import BagSettings
from scout_learn.report.commands import scout
from scout_learn.report.text import Block, NextStep, Summary, Table, cell
from scout_learn.sim.handling import as_stated, handling


@dataclass(frozen=True, kw_only=True)
class Settings(BagSettings):
    IGNORED = ("command_topic", "label_topic", "goal_source")

    logs: tuple[Path, ...] = setting(REQUIRED, "bags, or MRCLAM RobotN_Odometry.dat files", positional=True)
    out: Path = setting(Path("dynamics.npz"), "the model file to write", writes=DYNAMICS)
    test: tuple[Path, ...] = setting((), "logs to test on; by default, the last 30% of the time")
    family: Literal["best", "physical", "lwlr-change", "lwlr-next", "network"] = setting(
        "best", "the model to save"
    )
    plot: Path | None = setting(
        None, "a picture of the true and the predicted trajectories to write", writes=PLOT
    )
    seed: int = seed_setting()


def run(settings: Settings, progress: Progress = silent) -> Json:
    from threadpoolctl import threadpool_limits

    learnt_from, notes = _load(settings.logs, settings, progress)
    tested_on, test_notes = _load(settings.test, settings, progress)
    hashes = {path: fingerprint(path) for path in _with_ground_truths([*learnt_from, *tested_on])}
    check_unseen(
        *(
            {path: np.concatenate([part.poses for part in log]) for path, log in logs.items()}
            for logs in (learnt_from, tested_on)
        )
    )
    train, test = split_tracks(
        *([part for log in logs.values() for part in log] for logs in (learnt_from, tested_on))
    )

    with threadpool_limits(1):  # the matrices are too small to share out
        models, parameters = fit_models(train, settings.family, settings.seed, progress)
        chosen = choose_model(models, train, settings.seed) if settings.family == "best" else models[-1]
        scores = [score(model, test) for model in models]
        stretch = busiest_stretch(models, test)
    horizon = "5" if scores[0]["position_error"]["5"] is not None else "1"
    errors = np.array([[row["position_error"][horizon], row["heading_error"][horizon]] for row in scores])
    best = [model.name for model in models].index(chosen.name)
    names = "position", "heading", "ideal_position", "ideal_heading"
    provenance = {
        "error": {
            "horizon": int(horizon),
            **dict(zip(names, errors[[best, 0]].ravel().tolist(), strict=True)),
        },
        "models": scores,
        "parameters": parameters,
        "missing": missing_manoeuvres(train),
        "profile": as_stated(Robot, handling(chosen, np.abs(train.commands).max(axis=0))),
        "seconds": {"train": train.seconds, "test": test.seconds},
        "seed": settings.seed,
        "data": {str(path): digest for path, digest in hashes.items()},
    }
    saved = replace(chosen, provenance=provenance)
    result = {"out": str(settings.out), "saved": saved.name, "dt": saved.dt, "summary": saved.summary}
    result |= {**provenance, "notes": notes + test_notes, "stretch": stretch}
    if settings.plot:
        from scout_learn.report import figures
        from scout_learn.report.dynamics import trajectory_figure

        figures.save(trajectory_figure(result), settings.plot)
    saved.save(settings.out)
    return result


def _with_ground_truths(logs: list[Path]) -> list[Path]:
    return logs + [mrclam.ground_truth_of(path) for path in logs if mrclam.is_mrclam(path)]


def _load(
    paths: tuple[Path, ...], settings: BagSettings, progress: Progress
) -> tuple[dict[Path, list[Motion]], list[str]]:
    logs = {path: [mrclam.read_mrclam(path)] for path in paths if mrclam.is_mrclam(path)}
    if not (bags := [path for path in paths if path not in logs]):
        return logs, []
    from scout_learn.logs.load import load_motion

    from_bags, notes = load_motion(bags, settings, progress)
    return logs | from_bags, notes


def describe(result: Json, settings: Settings) -> Summary:
    errors = [
        [
            row["name"] + " (saved)" * (row["name"] == result["saved"]),
            *(
                cell(error, ".3f")
                for key in ("position_error", "heading_error")
                for error in row[key].values()
            ),
        ]
        for row in result["models"]
    ]
    measured = [
        [
            row["name"],
            f"{row['value']:.3f} ± {cell(row['standard_error'], '.3f')} {row['unit']}",
            "well" if row["determined"] else "roughly",
        ]
        for row in result["parameters"]
        if row["value"] is not None
    ]
    keys = ", ".join(f"{name}: {number(value)}" for name, value in result["profile"].items())
    details: list[Block] = [
        Table(
            f"How far off each model is, given only the commands, in {result['seconds']['test']:.0f} s of "
            "held-out driving",
            ["model", *(f"{unit} after {horizon} s" for unit in ("m", "rad") for horizon in HORIZONS)],
            errors,
        ),
        Table("The robot, as the physical model has it", ["", "value ± standard error", "known"], measured),
        f"For the safety stage to brake and turn like this, put in the robot's profile: {{{keys}}}",
    ]
    if result["missing"]:
        lacks = (
            "The model has to guess at what this driving lacks. In an open space, record a drive in which you"
        )
        details.append(Table(lacks, ["", ""], list(enumerate(result["missing"], 1))))
    drive = scout("evaluate", "dwa", dynamics=settings.out, robot=settings.robot, episodes=100)
    step = NextStep("simulate a robot that moves like yours", drive)
    return Summary(result["summary"], result["notes"], [*details, f"Wrote {result['out']}."], step)
