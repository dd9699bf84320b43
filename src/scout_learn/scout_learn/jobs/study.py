"""Train recipes over several seeds, test every model, and say which recipe is better."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from scout_learn.core.file_kinds import NEW, PAGE, STUDY
from scout_learn.core.files import atomic, fingerprint
from scout_learn.core.outputs import check_files, reserved
from scout_learn.core.portable import relative_to
from scout_learn.core.settings import REQUIRED, BaseSettings, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.evaluation.cluster import open_runner
from scout_learn.evaluation.conditions import Conditions
from scout_learn.evaluation.inputs import files_of
from scout_learn.evaluation.study import conduct
from scout_learn.evaluation.study_plan import read_plan
from scout_learn.report import next_steps, outcomes, verdicts
from scout_learn.report.commands import again, given
from scout_learn.report.text import NextStep, Summary, Table
from scout_learn.stats.verdict import LETTERS
from scout_learn.training.dagger import Recipe, train
from scout_learn.workers import workers_setting


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    file: Path = setting(REQUIRED, "the study's YAML file", positional=True)
    out: Path | None = setting(
        None,
        "folder for the models, results and report; by default NAME-study",
        writes={"study.json": STUDY, "report.html": PAGE, "models/*": NEW, "results/*": NEW},
    )
    seed: int = setting(0, "the first training seed", low=0, high=2**30)
    workers: int = workers_setting()
    scheduler: str | None = setting(None, "run on the Dask cluster at this address")


def run(settings: Settings, progress: Progress = silent) -> Json:
    out = settings.out or Path(f"{settings.file.stem}-study")
    with reserved(out):
        return _conduct(settings, out, progress)


def _conduct(settings: Settings, out: Path, progress: Progress) -> Json:
    from scout_learn.report.evaluation_pages import write_study

    plan = read_plan(settings.file, Recipe)
    inputs = [path for part in (*plan.recipes.values(), plan.test) for path in files_of(part)]
    may_replace = settings.out or _is_repeat(settings, out / "study.json")
    check_files(replace(settings, out=out), named=["out"] if may_replace else [], inputs=inputs)
    with open_runner(settings.scheduler, settings.workers) as runner:
        study, loaded, baseline = conduct(plan, train, out, settings.seed, runner, progress)
    study |= {
        "file": str(settings.file),
        "conditions": list(outcomes.conditions(baseline)),
        "hashes": {str(settings.file): fingerprint(settings.file)} | study["hashes"],
    }
    places = {"file": str(settings.file.absolute()), "out": "."}
    with atomic(out / "study.json") as draft:
        draft.write_text(json.dumps(relative_to(out, study | places)))
    write_study(out / "report.html", describe(study, settings), study, loaded)
    return study


def _is_repeat(settings: Settings, saved: Path) -> bool:
    """Whether `saved` came from this very file and seed, so that writing it again loses nothing."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        study = json.loads(saved.read_bytes())
        return fingerprint(settings.file) in study["hashes"].values() and study["seeds"][0] == settings.seed
    return False


def describe(result: Json, settings: Settings) -> Summary:
    by_seed = zip(result["seeds"], *(recipe["runs"] for recipe in result["recipes"]), strict=True)
    rows = [
        [seed, *(f"{r['completed']:.1%} / {r['collision']:.1%}" for r in runs)] for seed, *runs in by_seed
    ]
    waited = any(run["waited"] for recipe in result["recipes"] for run in recipe["runs"])
    title = f"Reached the goal{' or waited at a blockage' * waited} / collided, by training seed"
    details = [
        *result["conditions"],
        Table(title, ["seed", *verdicts.labels(result)], rows),
        outcomes.sentence(f"The baseline, {result['baseline']['name']},", result["baseline"], "test episode"),
        *verdicts.verdict_blocks(result),
        f"The models, their results and report.html are in {result['out']}.",
    ]
    return Summary(result["sentence"], result["cautions"], details, _next_step(result, settings))


def _next_step(study: Json, settings: Settings) -> NextStep:
    if study["needed"]:
        purpose = f"set `seeds: {study['needed']}` in the study's file, and go on from the models that it has"
        return NextStep(purpose, again("study", settings, out=study["out"]))
    recipe = study["recipes"][LETTERS.index(study["challenger"]) if study["verdict"].startswith("run") else 0]
    model = Path(study["out"], recipe["runs"][0]["model"])
    step = next_steps.evaluate_beside_dwa(model, **given(Conditions.parse(study["test"])))
    return step._replace(
        purpose=f"test a model of the recipe {recipe['name']} beside the classical planner dwa"
    )
