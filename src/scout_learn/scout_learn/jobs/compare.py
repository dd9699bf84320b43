"""Say "run B", "keep A" or "cannot say", from evaluations, field trials or plain lists of scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.errors import ScoutError, suggest
from scout_learn.core.file_kinds import PAGE
from scout_learn.core.files import fingerprint, read_text
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.evaluation import results
from scout_learn.evaluation.field import judge_runs
from scout_learn.evaluation.matchup import RunRule, judge_results
from scout_learn.logs import run_sheets, score_lists
from scout_learn.logs.field_runs import Side
from scout_learn.logs.formats.bags import is_named_as_bag
from scout_learn.logs.formats.delimited import Sheet
from scout_learn.logs.run_bags import RunBagSettings, read_side
from scout_learn.logs.score_sheets import read_sheet
from scout_learn.report import next_steps, outcomes, verdicts
from scout_learn.report.commands import again, unused
from scout_learn.report.text import NextStep, Summary
from scout_learn.stats.contest import Candidate, Design
from scout_learn.stats.gate import Gate
from scout_learn.stats.verdict import judge


@dataclass(frozen=True, kw_only=True)
class Settings(RunBagSettings, Gate, RunRule):
    results: tuple[Path, ...] = setting(
        REQUIRED,
        "results of `scout evaluate`, sheets of runs, bags, or lists of scores; the first is A",
        positional=True,
    )
    sequential: bool = setting(
        False, "stay valid when looked at after every run, and say when to stop", common=True
    )
    incumbent: str | None = setting(None, "the policy that is A, where one sheet holds several")
    paired: bool = setting(False, "the lists hold the same seeds; scenarios and routes are paired unasked")
    column: str | None = setting(None, "the column of scores or outcomes, where several fit")
    lower_is_better: bool = setting(False, "the lists hold costs, such as times or errors")
    seed: int = setting(0, "seed of the shuffles, where there are too many to count", low=0)
    report: Path | None = setting(None, "write this HTML page", writes=PAGE)


def run(settings: Settings, progress: Progress = silent) -> Json:
    paths, loaded = settings.results, []
    kinds = {_kind(path): path for path in paths}
    if len(kinds) > 1:
        one, other, *_ = (f"{path} ({kind})" for kind, path in kinds.items())
        raise ScoutError(f"{one} cannot be compared with {other}; give files of one kind")
    if "an evaluation" in kinds:
        loaded = [results.load(path) for path in paths]
        verdict = _of_evaluations(loaded, settings)
    elif "a bag" in kinds:
        _refuse(settings, ["column", "lower_is_better"], "bags")
        verdict = _of_runs([read_side(path, settings, progress) for path in paths], settings)
    else:
        verdict = _of_sheets([read_sheet(path) for path in paths], settings)
    # Where worlds repeat, an evaluation's own intervals allow for it.
    policies = [policy for result in loaded for policy in result["policies"]]
    if gate := settings.applied(policies if verdict["unit"] == "world" else verdict["candidates"], verdict):
        verdict["gate"] = gate
    verdict["settings"] = {name: value for name, value in settings.as_json().items() if name != "report"}
    verdict["hashes"] = {str(path): fingerprint(path) for path in paths}
    if settings.report:
        from scout_learn.report.evaluation_pages import write_comparison

        summary, command = _summary(verdict, loaded, settings), again("compare", settings, report=None)
        write_comparison(settings.report, summary, verdict, loaded, command)
    return verdict


def _kind(path: Path) -> str:
    if path.is_dir() or is_named_as_bag(path):
        return "a bag"
    return "an evaluation" if read_text(path, results.MAX_MEGABYTES).lstrip().startswith("{") else "a sheet"


def _refuse(settings: Settings, names: Sequence[str], inputs: str) -> None:
    for name in names:
        if getattr(settings, name):
            raise ScoutError(f"--{name.replace('_', '-')} does not apply to {inputs}; leave it out")


def _of_evaluations(loaded: list[Json], settings: Settings) -> Json:
    _refuse(settings, ["column", "lower_is_better", "incumbent"], "evaluations")
    names = [policy["name"] for result in loaded for policy in result["policies"]]
    if len(set(names)) < len(names):  # one policy with and without safety, say
        loaded = [
            result | {"policies": [p | {"name": f"{p['name']} in {path}"} for p in result["policies"]]}
            for path, result in zip(settings.results, loaded, strict=True)
        ]
    verdict = judge_results(loaded, settings, settings.seed, settings.sequential)
    if settings.paired and not verdict["paired"]:
        raise ScoutError("these evaluations share no scenario; give them one --seed, or leave out --paired")
    return verdict


def _of_sheets(sheets: list[Sheet], settings: Settings) -> Json:
    if not settings.lower_is_better and run_sheets.hold_runs(sheets, settings.column):
        sides = run_sheets.read_sides(sheets, settings.column, settings.tie_break, settings.paired)
        return _of_runs(sides, settings)
    _refuse(settings, ["tie_break", "incumbent"], "lists of scores")
    lists = score_lists.read_lists(sheets, settings.column, settings.paired)
    if settings.min_effect < 1 and not settings.lower_is_better:
        score_lists.check_one_scale(lists)
    candidates = [Candidate(str(one.sheet.path), one.scores, one.collisions) for one in lists]
    design = Design("seed", settings.paired, False, settings.lower_is_better, settings.sequential)
    question = (
        f"Which scores {'lower' if settings.lower_is_better else 'higher'} on average? "
        "Each score counts as one independent seed."
    )
    return judge(candidates, design, settings, settings.seed) | {"question": question}


def _of_runs(sides: list[Side], settings: Settings) -> Json:
    if settings.incumbent:
        names = [side.name for side in sides]
        if settings.incumbent not in names:
            raise ScoutError(
                f"no policy is named {settings.incumbent!r}; {suggest(settings.incumbent, names)}"
            )
        sides.insert(0, sides.pop(names.index(settings.incumbent)))
    return judge_runs(sides, settings, settings.seed, sequential=settings.sequential, paired=settings.paired)


def describe(result: Json, settings: Settings) -> Summary:
    loaded = [results.load(path) for path in settings.results if result["unit"] in ("episode", "world")]
    return _summary(result, loaded, settings)


def _summary(verdict: Json, loaded: list[Json], settings: Settings) -> Summary:
    policies = [policy for result in loaded for policy in result["policies"]]
    labelled = list(zip(verdicts.labels(verdict), policies, strict=False))
    return Summary(
        answer=verdict["sentence"],
        notes=[*verdicts.gate_lines(verdict), *outcomes.crashes(labelled), *verdict["cautions"]],
        details=[*(outcomes.outcome_blocks(labelled) if loaded else ()), *verdicts.verdict_blocks(verdict)],
        next_step=_next_step(verdict, loaded, settings),
    )


def _next_step(verdict: Json, loaded: list[Json], settings: Settings) -> NextStep:
    if loaded:
        saved = list(zip(loaded, settings.results, strict=True))
        return next_steps.after_evaluations(saved, verdict, bool(settings.report))
    if not verdict["stop"] and verdict["unit"] == "run":
        purpose = "add runs to each side, and ask again with the test that allows a look after every one"
        return NextStep(purpose, again("compare", settings, sequential=True))
    if not verdict["stop"]:
        return NextStep("add seeds to each side, and ask again", again("compare", settings))
    if not settings.report:
        page = unused("comparison.html", outside=settings.results)
        return NextStep("keep the evidence as a page", again("compare", settings, report=page))
    required = "run B" if verdict["verdict"] == "cannot say" else verdict["verdict"]
    purpose = f'have a CI job fail unless the verdict is "{required}"'
    return NextStep(purpose, again("compare", settings, require=required, report=None))
