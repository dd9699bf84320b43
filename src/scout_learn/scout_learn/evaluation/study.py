"""Train recipes over several seeds, test every model, and judge the recipes.

Each model and each evaluation is saved under a hash of all that decides it, which is how a study resumes.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scout_learn import __version__
from scout_learn.core.errors import ScoutError
from scout_learn.core.files import fingerprint, map_image
from scout_learn.core.models.policy import LearnedPolicy
from scout_learn.core.robot import load_robot
from scout_learn.core.settings import BaseSettings, declarations
from scout_learn.core.types import Json, Progress
from scout_learn.evaluation import results
from scout_learn.evaluation.cluster import Runner, Work
from scout_learn.evaluation.conditions import Conditions, Contents, SimulationSettings
from scout_learn.evaluation.inputs import files_of, relocated
from scout_learn.evaluation.study_plan import Plan
from scout_learn.evaluation.trial import BASELINE, Chunk, NamedPolicy, Trial
from scout_learn.stats.contest import Candidate, Design
from scout_learn.stats.verdict import judge


class _Run(NamedTuple):
    """One recipe with one seed. The file names are relative to the study's folder."""

    recipe: SimulationSettings
    test: Conditions
    model: str
    result: str


def conduct(
    plan: Plan,
    train: Callable[[Any], LearnedPolicy],
    out: Path,
    first_seed: int,
    runner: Runner,
    progress: Progress,
) -> tuple[Json, list[list[Json]], Json]:
    """The verdict, each recipe's evaluations by seed, and the baseline's evaluation."""
    hashes = _checked_inputs(plan)
    seeds = range(first_seed, first_seed + plan.header.seeds)
    grid = [
        [_name_run(recipe, plan.test, seed, hashes) for seed in seeds] for recipe in plan.recipes.values()
    ]
    # Seed by seed, so that an interrupted study has made even progress.
    runs = [run for row in zip(*grid, strict=True) for run in row]
    test = Trial(runs[0].test, load_robot(plan.test.robot)).for_baseline().conditions
    baseline = _Run(runs[0].recipe, test, BASELINE, f"results/baseline-{_key(hashes, test)}.json")

    untrained = [run for run in runs if not (out / run.model).exists()]
    for run in untrained:
        (out / run.result).unlink(missing_ok=True)
    training: dict[str, Work] = {run.model: (train, run.recipe) for run in untrained}
    _finish("Training", training, partial(_save_model, out, runs, hashes), runner, progress)
    untested = {run.result: run for run in [*runs, baseline] if not (out / run.result).exists()}
    testing: dict[str, Work] = {
        name: (partial(_drive, NamedPolicy.named(run.model, out)), run.test) for name, run in untested.items()
    }
    _finish("Testing", testing, partial(_save_result, out, untested), runner, progress)

    loaded = [[results.load(out / run.result) for run in row] for row in grid]
    tested = results.load(out / baseline.result)
    study = _verdict(plan, grid, loaded, first_seed) | {
        "format": "scout-study",
        "format_version": 1,
        "out": str(out),
        "seeds": list(seeds),
        "test": _without_seed(plan.test),
        "baseline": {
            key: tested["policies"][0][key] for key in ("name", "episodes", "completed", *results.OUTCOMES)
        },
        "hashes": hashes,
    }
    return study, loaded, tested


def _checked_inputs(plan: Plan) -> dict[str, str]:
    """Refuse now what would fail after hours of training. Returns each file's hash."""
    Trial(plan.test, load_robot(plan.test.robot)).check()
    for recipe in plan.recipes.values():
        recipe.practice_worlds(load_robot(recipe.robot)), recipe.twin()
    paths = dict.fromkeys(path for part in (*plan.recipes.values(), plan.test) for path in files_of(part))
    for path in paths:
        if not path.exists():
            raise ScoutError(f"{path}: no such file; paths in a study start from its own folder")
    return {str(path): fingerprint(path) for path in [*paths, *filter(None, map(map_image, paths))]}


def _key(hashes: dict[str, str], *parts: SimulationSettings) -> str:
    """Files count by their content, so that a study can be moved."""

    def content(path: Path) -> Path:
        return Path(hashes[str(path)], hashes.get(str(map_image(path)), ""))

    def stated(part: SimulationSettings) -> Json:
        """Without what is left out of the world, so that the runs from before it could be put in are kept."""
        values = relocated(part, content).as_json()
        return {name: value for name, value in values.items() if value or name not in declarations(Contents)}

    described = [(stated(part), load_robot(part.robot).as_json()) for part in parts]
    return hashlib.sha256(json.dumps([__version__, described]).encode()).hexdigest()[:12]


def _name_run(recipe: SimulationSettings, test: Conditions, seed: int, hashes: dict[str, str]) -> _Run:
    # Each seed has test scenarios of its own, so the scatter over seeds includes the luck of the test.
    recipe, test = replace(recipe, seed=seed), replace(test, seed=seed)
    model, result = _key(hashes, recipe), _key(hashes, recipe, test)
    return _Run(recipe, test, f"models/seed{seed}-{model}.npz", f"results/seed{seed}-{result}.json")


def _finish(
    stage: str, works: dict[str, Work], save: Callable[[str, Any], None], runner: Runner, progress: Progress
) -> None:
    """Each piece of work is saved under its name the moment it is done."""
    names = list(works)
    progress(stage, 0 if names else 1)
    for done, (index, product) in enumerate(runner(list(works.values())), 1):
        save(names[index], product)
        progress(stage, done / len(names))


def _save_model(
    out: Path, runs: list[_Run], hashes: dict[str, str], name: str, policy: LearnedPolicy
) -> None:
    recipe = next(run.recipe for run in runs if run.model == name)
    # A cluster's worker knew the files by other paths.
    settings = recipe.as_json()
    origin = {"recipe": settings, "data": {bag: hashes[bag] for bag in settings["bags"]}}
    replace(policy, provenance=policy.provenance | origin).save(out / name)


def _drive(named: NamedPolicy, test: Conditions) -> list[Chunk]:
    trial = Trial(test, load_robot(test.robot))
    return [trial.run([named], seeds) for seeds in trial.chunks()]


def _save_result(out: Path, runs: dict[str, _Run], name: str, chunks: list[Chunk]) -> None:
    run = runs[name]
    result = Trial(run.test, load_robot(run.test.robot)).result([NamedPolicy.named(run.model, out)], chunks)
    results.save(result, out / name, policies_in=out)


def _verdict(plan: Plan, grid: list[list[_Run]], loaded: list[list[Json]], seed: int) -> Json:
    recipes, candidates = [], []
    for (name, recipe), row, evaluations in zip(plan.recipes.items(), grid, loaded, strict=True):
        policies = [evaluation["policies"][0] for evaluation in evaluations]
        runs = [
            {"seed": run.recipe.seed, "model": run.model, "sha256": policy["sha256"], "result": run.result}
            | {outcome: policy[outcome]["rate"] for outcome in (*results.OUTCOMES, "completed")}
            | {"time_to_goal": policy["time_to_goal"]["mean"]}
            for run, policy in zip(row, policies, strict=True)
        ]
        recipes.append({"name": name, "settings": _without_seed(recipe), "runs": runs})
        rates = (np.array([run[outcome] for run in runs]) for outcome in ("completed", "collision"))
        candidates.append(Candidate(name, *rates))
    question = (
        f"Which recipe trains the better policy? Each was trained with {plan.header.seeds} seeds, and a seed "
        f"counts once: its models drove the same {plan.test.episodes:,} test episodes."
    )
    verdict = judge(candidates, Design("seed", paired=True, rates=True), plan.header, seed)
    return verdict | {"question": question, "recipes": recipes}


def _without_seed(settings: BaseSettings) -> Json:
    return {name: value for name, value in settings.as_json().items() if name != "seed"}
