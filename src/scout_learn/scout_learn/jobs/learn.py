"""From a few minutes of driving to a policy that drives that place, that way."""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from scout_learn.core.errors import ScoutError
from scout_learn.core.file_kinds import LEARNT
from scout_learn.core.folders import atomic_contents
from scout_learn.core.settings import REQUIRED, seed_setting, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.logs.settings import BagSettings
from scout_learn.report import learning, next_steps
from scout_learn.report.commands import again, unused
from scout_learn.report.text import NextStep, Summary
from scout_learn.sim.drivers.habits import Habits
from scout_learn.workers import Task, in_order, workers_setting

_SCENES_DRAWN = 6


@dataclass(frozen=True, kw_only=True)
class Settings(Habits, BagSettings):
    IGNORED = ("label_topic",)

    bags: tuple[Path, ...] = setting(REQUIRED, "bags, or folders of bags, to learn from", positional=True)
    out: Path = setting(REQUIRED, "the folder for the models, robot.yaml, scenes and report", writes=LEARNT)
    rounds: int = setting(5, "rounds of practice", low=1, high=1000)
    episodes: int = setting(250, "episodes in a round; fewer for a very slow driver", low=5, high=100_000)
    seed: int = seed_setting()
    workers: int = workers_setting()


def run(settings: Settings, progress: Progress = silent) -> Json:
    from scout_learn.logs.place.folder import write_scenes
    from scout_learn.report.learning_page import write_learning
    from scout_learn.training import exam
    from scout_learn.training.dagger import Recipe, practised
    from scout_learn.training.detector import quick_detector
    from scout_learn.training.measured_robot import write_robot
    from scout_learn.training.own_course import Teaching

    reading, out = settings.only(BagSettings), settings.out
    teaching = Teaching.of(settings.bags, reading, settings.only(Habits), progress)
    episodes = teaching.pupil.episodes_like(settings.episodes)
    recipe = Recipe(bags=settings.bags, rounds=settings.rounds, episodes=episodes, seed=settings.seed)
    policy = practised(teaching.pupil, recipe, teaching, progress, settings.workers)
    with atomic_contents(out, LEARNT) as draft:
        tasks: list[Task] = [
            partial(quick_detector, policy.robot, 2 * settings.episodes, settings.seed),
            partial(_fit_dynamics, list(teaching.places), reading, draft / "dynamics.npz"),
            partial(exam.habits_of, policy),
            partial(exam.drives_through, teaching, policy, _SCENES_DRAWN),
            *exam.beside_rivals(teaching, policy, reading, math.ceil(0.4 * episodes)),
        ]
        detector, (dynamics, notes), shown, drawn, *sittings = in_order(
            tasks, settings.workers, "Testing", progress
        )
        scores = [sitting.score for sitting in sittings]
        scenes = write_scenes(draft / "scenes", teaching.scenes)
        result = {
            "out": str(out),
            **policy.provenance,
            "habits": policy.provenance["habits"] | {"policy": shown.as_json()},
            "scores": scores,
            "scenes": [
                row | {"map": str(out / "scenes" / row["map"]), "takeover": scene.takeover}
                for row, scene in zip(scenes, teaching.scenes, strict=True)
            ],
            "robot": policy.robot.as_json(),
            "dynamics": dynamics,
            "detector": detector.provenance["test"],
            "notes": teaching.notes + notes,
            "report": str(out / "report.html"),
        }
        replace(policy, provenance=policy.provenance | {"scores": scores}).save(draft / "policy.npz")
        detector.save(draft / "detector.npz")
        write_robot(draft / "robot.yaml", policy.robot, teaching.stated_robot)
        write_learning(draft / "report.html", _summary(result, settings), result, drawn, sittings)
    return result


def _fit_dynamics(bags: list[Path], reading: BagSettings, out: Path) -> tuple[str | None, list[str]]:
    """Its summary, or a note of why there is none: the policy does not need it."""
    from scout_learn.jobs import fit_dynamics

    settings = fit_dynamics.Settings(**vars(reading), logs=tuple(bags), out=out)
    try:
        return fit_dynamics.run(settings)["summary"], []
    except ScoutError as error:
        return None, [f"No dynamics.npz: {error}."]


def describe(result: Json, settings: Settings) -> Summary:
    summary = _summary(result, settings)
    wrote = f"Wrote {result['out']}. Open {result['report']} to see your place."
    return summary._replace(details=[*summary.details, wrote])


def _summary(result: Json, settings: Settings) -> Summary:
    step, profile = next_steps.run_in_shadow(settings.out / "policy.npz"), settings.out / "robot.yaml"
    if result["robot"]["assumed_body"]:
        measured = again(
            "learn",
            settings,
            robot=profile,
            out=unused(f"{settings.out}-measured"),
        )
        step = NextStep(
            f"write the true body in {profile}, since this one is a guess, and learn again", measured
        )
    details = [*learning.habit_blocks(result), *learning.score_blocks(result)]
    return Summary(learning.headline(result), result["notes"], details, step)
