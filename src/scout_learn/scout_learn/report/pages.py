"""The HTML pages of an evaluation, a comparison and a study."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.settings import declarations
from scout_learn.core.types import Json
from scout_learn.evaluation.matchup import RunRule
from scout_learn.evaluation.trial import Trial
from scout_learn.report import outcomes
from scout_learn.report.episode import LEGEND, path_picture
from scout_learn.report.interval_plots import gaps_plot, rates_plot, scores_plot
from scout_learn.report.page import Command, Item, Picture, Section, write_page
from scout_learn.report.text import Table

_SEEDS_LISTED = 12
_PICTURES = 3


def write_evaluation(path: Path, result: Json) -> None:
    write_page(path, "Evaluation", outcomes.headline(result), evaluation_sections(result))


def evaluation_sections(result: Json) -> Iterator[Section]:
    labelled = outcomes.entries(result)
    if verdict := result.get("comparison"):
        yield Section("The evidence", _evidence(verdict))
    yield Section(
        "Outcomes", [*outcomes.conditions(result), *_outcomes(labelled), *outcomes.gate_lines(result)]
    )
    yield _failure_section(
        [(label, [(result, policy)]) for label, policy in labelled[: len(result["policies"])]]
    )
    yield Section("To reproduce", _reproduction(result))


def write_comparison(path: Path, verdict: Json, results: Sequence[Json]) -> None:
    """`results` are the evaluations compared; field trials and lists of scores have none."""
    sections = [Section("The evidence", _evidence(verdict))]
    if results:
        labels = outcomes.labels(verdict)
        runs = [(result, policy) for result in results for policy in result["policies"]]
        labelled = [(label, policy) for label, (_, policy) in zip(labels, runs, strict=True)]
        sections.append(Section("Outcomes", _outcomes(labelled)))
        sections.append(_failure_section([(label, [run]) for label, run in zip(labels, runs, strict=True)]))
    settings = dict(verdict["settings"])
    items: list[Item] = [_command("compare", settings.pop("results"), settings), _hashes(verdict["hashes"])]
    items += [item for result in results for item in _reproduction(result)]
    write_page(path, "Comparison", verdict["sentence"], [*sections, Section("To reproduce", items)])


def write_study(path: Path, study: Json, results: Sequence[Sequence[Json]]) -> None:
    """`results` holds each recipe's evaluations, one a seed."""
    labels, recipes = outcomes.labels(study), study["recipes"]
    runs = [[(result, result["policies"][0]) for result in own] for own in results]
    trained = [
        [name, *(_text(recipe["settings"][name]) for recipe in recipes)] for name in recipes[0]["settings"]
    ]
    saved = [[r["name"], run["seed"], run["result"], run["sha256"]] for r in recipes for run in r["runs"]]
    reproduction: list[Item] = [
        _command("study", [study["file"]], {"seed": study["seeds"][0]}),
        Table("Training", ["setting", *labels], trained),
        Table("Test", ["setting", "value"], [[name, _text(value)] for name, value in study["test"].items()]),
        Table("Runs", ["recipe", "seed", "result, for the replay command", "model's SHA-256"], saved),
        _hashes(study["hashes"]),
    ]
    sections = [
        Section("The evidence", _evidence(study)),
        Section("Scores by seed", outcomes.study_blocks(study)),
        _failure_section(list(zip(labels, runs, strict=True))),
        Section("To reproduce", reproduction),
    ]
    write_page(path, "Study", study["sentence"], sections)


def _evidence(verdict: Json) -> Iterator[Item]:
    yield verdict["question"]
    if verdict["unit"] == "seed":
        yield Picture(scores_plot(verdict), "Each seed, and the mean with its 95% interval.")
    if verdict["unit"] == "run":
        sides = list(zip(outcomes.labels(verdict), verdict["candidates"], strict=True))
        yield Picture(rates_plot(sides), "Rates with their 95% intervals.")
    yield Picture(
        gaps_plot(verdict), "The gap with its 95% interval. Gaps in the grey are too small to matter."
    )
    yield from outcomes.verdict_blocks(verdict)
    yield from outcomes.gate_lines(verdict)


def _outcomes(labelled: Sequence[tuple[str, Json]]) -> list[Item]:
    return [
        Picture(rates_plot(labelled), "Rates with their 95% intervals."),
        *outcomes.outcome_blocks(labelled),
    ]


def _failure_section(sides: Sequence[tuple[str, Sequence[tuple[Json, Json]]]]) -> Section:
    """Each side is a label and its runs; a run is a result and one of its policies."""
    items: list[Item] = []
    for label, runs in sides:
        failed = [
            seed
            for result, policy in runs
            for seed, outcome in zip(result["scenarios"]["seed"], policy["runs"]["outcome"], strict=True)
            if outcome != "success"
        ]
        seeds = ", ".join(map(str, failed[:_SEEDS_LISTED])) + " and more" * (len(failed) > _SEEDS_LISTED)
        total = sum(policy["episodes"] for _, policy in runs)
        items.append(
            f"{label} failed {len(failed):,} of {total:,} episodes." + f" Seeds: {seeds}." * bool(failed)
        )
        paths = [(result, failure) for result, policy in runs for failure in policy["failures"]]
        try:
            items.append([_failure_picture(*path) for path in paths[:_PICTURES]])
        except ScoutError as error:  # a saved result can outlive its map
            items.append(f"They cannot be drawn: {error}.")
    if any(isinstance(item, list) and item for item in items):
        items.append(f"{LEGEND} The replay command shows any episode by its seed.")
    return Section("Failures", items)


def _failure_picture(result: Json, failure: Json) -> Picture:
    trial = Trial.of(result)
    (scenario,) = trial.scenarios([failure["seed"]])
    poses, people = np.array(failure["path"]), np.array(failure["people"])
    figure = path_picture(scenario, poses, people, trial.robot)
    return Picture(figure, f"Seed {failure['seed']}: {failure['outcome']}")


def _reproduction(result: Json) -> Iterator[Item]:
    settings, seeds = result["settings"], result["scenarios"]["seed"]
    if not result.get("live"):
        rule = {name: result.get("comparison", {}).get(name) for name in declarations(RunRule)}
        flags = settings | rule
        yield _command("evaluate", [policy["name"] for policy in result["policies"]], flags)
    robot, version = result["robot"]["name"], result["scout_version"]
    yield f"Episode seeds {seeds[0]} to {seeds[-1]}, robot {robot}, Scout {version}."
    models = {policy["name"]: policy["sha256"] for policy in result["policies"] if policy["sha256"]}
    if models or result["hashes"]:
        yield _hashes(models | result["hashes"])


def _command(name: str, arguments: Sequence[str], settings: Json) -> Command:
    words = ["scout", name, *arguments]
    for key, value in settings.items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif value not in (None, ""):
            words += [f"--{flag}", str(value)]
    return Command(shlex.join(words))


def _hashes(hashes: dict[str, str]) -> Table:
    return Table("Files", ["file", "SHA-256"], list(hashes.items()))


def _text(value: Any) -> Any:
    return ", ".join(map(str, value)) or None if isinstance(value, list) else value
