"""The HTML pages of an evaluation, a comparison and a study."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scout_learn.core.errors import ScoutError
from scout_learn.core.numerals import counted
from scout_learn.core.types import Json
from scout_learn.evaluation.results import FAILURES_KEPT
from scout_learn.evaluation.trial import Trial
from scout_learn.report import outcomes, verdicts
from scout_learn.report.commands import scout
from scout_learn.report.interval_plots import gaps_plot, rates_plot, scores_plot
from scout_learn.report.next_steps import evaluate_again
from scout_learn.report.page import Exhibit, Picture, write_page
from scout_learn.report.playback import LEGEND, Playback, playback
from scout_learn.report.text import Block, Command, Summary, Table

_SEEDS_LISTED = 12

_Run = tuple[Json, Json]  # an evaluation, and one of its policies


def write_evaluation(path: Path, summary: Summary, result: Json) -> None:
    labelled = outcomes.entries(result)
    sides = [(label, [(result, policy)]) for label, policy in labelled[: len(result["policies"])]]
    exhibits = [_evidence(labelled, result.get("comparison")), _failures(sides)]
    write_page(path, "Evaluation", summary, exhibits, list(_reproduction(result)))


def write_comparison(
    path: Path, summary: Summary, verdict: Json, results: Sequence[Json], command: Command
) -> None:
    """`results` are the evaluations compared; field trials and lists of scores have none."""
    labels, runs = verdicts.labels(verdict), [(one, policy) for one in results for policy in one["policies"]]
    rated = [policy for _, policy in runs] or (verdict["candidates"] if verdict["unit"] == "run" else [])
    exhibits = [
        _evidence(list(zip(labels, rated, strict=False)), verdict),
        _failures([(label, [run]) for label, run in zip(labels, runs, strict=False)]),
    ]
    reproduction = [command, _hashes(verdict["hashes"]), *(b for one in results for b in _reproduction(one))]
    write_page(path, "Comparison", summary, exhibits, reproduction)


def write_study(path: Path, summary: Summary, study: Json, results: Sequence[Sequence[Json]]) -> None:
    """`results` holds each recipe's evaluations, one a seed."""
    labels, recipes = verdicts.labels(study), study["recipes"]
    runs = [[(result, result["policies"][0]) for result in own] for own in results]
    trained = [
        [name, *(_text(recipe["settings"][name]) for recipe in recipes)] for name in recipes[0]["settings"]
    ]
    saved = [[r["name"], run["seed"], run["result"], run["sha256"]] for r in recipes for run in r["runs"]]
    reproduction: list[Block] = [
        scout("study", study["file"], seed=study["seeds"][0]),
        Table("Training", ["setting", *labels], trained),
        Table("Test", ["setting", "value"], [[name, _text(value)] for name, value in study["test"].items()]),
        Table("Runs", ["recipe", "seed", "result, for the replay command", "model's SHA-256"], saved),
        _hashes(study["hashes"]),
    ]
    exhibits = [_evidence([], study), _failures(list(zip(labels, runs, strict=True)))]
    write_page(path, "Study", summary, exhibits, reproduction)


def _evidence(rated: Sequence[tuple[str, Json]], verdict: Json | None) -> Exhibit:
    pictures = [Picture(rates_plot(rated), "Rates, with their 95% intervals.")] if rated else []
    if verdict and verdict["unit"] == "seed":
        pictures.append(Picture(scores_plot(verdict), "Each seed, and the mean with its 95% interval."))
    if verdict:
        caption = "The gap to A, with its 95% interval. Gaps in the grey are too small to matter."
        pictures.append(Picture(gaps_plot(verdict), caption))
    return Exhibit("The evidence", pictures)


def _failures(sides: Sequence[tuple[str, Sequence[_Run]]]) -> Exhibit:
    """Each side is a label and its runs."""
    items: list[str | list[Playback]] = []
    for label, runs in sides:
        failed = [seed for run in runs for seed in outcomes.failed_seeds(*run)]
        seeds = ", ".join(map(str, failed[:_SEEDS_LISTED])) + " and more" * (len(failed) > _SEEDS_LISTED)
        total = sum(policy["episodes"] for _, policy in runs)
        items.append(
            f"{label} failed {len(failed):,} of {counted(total, 'episode')}."
            + f" Seeds: {seeds}." * bool(failed)
        )
        paths = [(result, failure) for result, policy in runs for failure in policy["failures"]]
        try:
            items += [[_playback(*path) for path in paths[:FAILURES_KEPT]]] if paths else []
        except ScoutError as error:  # a saved result can outlive its map
            items.append(f"They cannot be drawn: {error}.")
    if any(isinstance(item, list) for item in items):
        items.append(f"{LEGEND} “scout replay” shows any other episode by its seed.")
    return Exhibit("Failed episodes", items)


def _playback(result: Json, failure: Json) -> Playback:
    trial = Trial.of(result)
    (scenario,) = trial.scenarios([failure["seed"]])
    return playback(scenario, failure, trial.robot, f"Seed {failure['seed']}")


def _reproduction(result: Json) -> Iterator[Block]:
    if not result.get("live"):
        yield evaluate_again(result)
    seeds, robot, version = result["scenarios"]["seed"], result["robot"]["name"], result["scout_version"]
    yield f"Episode seeds {seeds[0]} to {seeds[-1]}, robot {robot}, Scout {version}."
    models = {policy["name"]: policy["sha256"] for policy in result["policies"] if policy["sha256"]}
    if models or result["hashes"]:
        yield _hashes(models | result["hashes"])


def _hashes(hashes: dict[str, str]) -> Table:
    return Table("Files", ["file", "SHA-256"], list(hashes.items()))


def _text(value: Any) -> Any:
    return ", ".join(map(str, value)) or None if isinstance(value, list) else value
