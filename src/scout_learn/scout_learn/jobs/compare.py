"""Say "run B", "keep A" or "cannot say", from evaluations or from plain lists of scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import check_outputs, fingerprint, read_text
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.evaluation import results
from scout_learn.evaluation.matchup import judge_results
from scout_learn.logs.score_lists import read_scores
from scout_learn.report.outcomes import verdict_blocks
from scout_learn.report.text import Block
from scout_learn.stats.verdict import Candidate, Design, Rule, judge


@dataclass(frozen=True, kw_only=True)
class Settings(Rule):
    results: tuple[Path, ...] = setting(
        REQUIRED,
        "results of `scout evaluate`, or files with one score a seed; the first is A",
        positional=True,
    )
    paired: bool = setting(False, "the lists hold the same seeds; evaluations are paired without being told")
    column: str | None = setting(None, "the column of scores, where the lists are tables")
    lower_is_better: bool = setting(False, "the lists hold costs, such as times or errors")
    seed: int = setting(0, "seed of the shuffles, where there are too many to count", low=0)
    report: Path | None = setting(None, "write this HTML page")


def run(settings: Settings, progress: Progress = silent) -> Json:
    paths = settings.results
    check_outputs([settings.report], paths)
    loaded = [
        results.load(path)
        for path in paths
        if read_text(path, results.MAX_MEGABYTES).lstrip().startswith("{")
    ]
    if 0 < len(loaded) < len(paths):
        raise ScoutError(
            "episodes cannot be compared with seeds; give only evaluations, or only lists of scores"
        )
    verdict = _of_evaluations(loaded, settings) if loaded else _of_lists(settings)
    verdict["settings"] = {name: value for name, value in settings.as_json().items() if name != "report"}
    verdict["hashes"] = {str(path): fingerprint(path) for path in paths}
    if settings.report:
        from scout_learn.report.pages import write_comparison

        write_comparison(settings.report, verdict, loaded)
    return verdict


def _of_evaluations(loaded: list[Json], settings: Settings) -> Json:
    if settings.column or settings.lower_is_better:
        raise ScoutError("evaluations are compared by success; leave out --column and --lower-is-better")
    names = [policy["name"] for result in loaded for policy in result["policies"]]
    if len(set(names)) < len(names):  # one policy with and without safety, say
        loaded = [
            result | {"policies": [p | {"name": f"{p['name']} in {path}"} for p in result["policies"]]}
            for path, result in zip(settings.results, loaded, strict=True)
        ]
    verdict = judge_results(loaded, settings, settings.seed)
    if settings.paired and not verdict["paired"]:
        raise ScoutError("these evaluations share no scenario; give them one --seed, or leave out --paired")
    return verdict


def _of_lists(settings: Settings) -> Json:
    scores, seeds = map(list, zip(*(read_scores(p, settings.column) for p in settings.results), strict=True))
    if settings.paired and all(seeds):
        for index, path in enumerate(settings.results):
            if odd := set(seeds[index]) ^ set(seeds[0]):
                raise ScoutError(
                    f"seed {min(odd)} is in only one of {settings.results[0]} and {path}; "
                    "add it to the other, or leave out --paired"
                )
            scores[index] = scores[index][np.argsort(seeds[index])]
    candidates = [Candidate(str(path), own) for path, own in zip(settings.results, scores, strict=True)]
    design = Design(paired=settings.paired, lower_is_better=settings.lower_is_better)
    question = (
        f"Which scores {'lower' if settings.lower_is_better else 'higher'} on average? "
        "Each score counts as one independent seed."
    )
    return judge(candidates, design, settings, settings.seed) | {"question": question}


def describe(result: Json) -> Iterator[Block]:
    yield result["sentence"]
    yield from verdict_blocks(result)
    yield result["question"]
