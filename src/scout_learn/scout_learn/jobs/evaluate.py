"""Run policies on the same unseen scenarios, with the same noise."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from scout_learn.core.errors import ScoutError
from scout_learn.core.file_kinds import EVALUATION, PAGE
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.evaluation import results
from scout_learn.evaluation.conditions import Conditions
from scout_learn.evaluation.matchup import RunRule, check_simulated, judge_results
from scout_learn.evaluation.same_robot import differences
from scout_learn.report import next_steps, outcomes, verdicts
from scout_learn.report.text import Summary
from scout_learn.stats.gate import Gate
from scout_learn.stats.verdict import LETTERS
from scout_learn.workers import in_order, workers_setting


@dataclass(frozen=True, kw_only=True)
class Settings(Gate, RunRule, Conditions):
    policies: tuple[str, ...] = setting(
        REQUIRED, "model files, expert, go-to-goal, dwa, mppi or module:name; the first is A", positional=True
    )
    baseline: bool = setting(True, "also run go-to-goal, on the first hundred scenarios")
    out: Path | None = setting(
        None, "save the result, for `scout compare` and `scout replay`, as this JSON file", writes=EVALUATION
    )
    report: Path | None = setting(None, "write this HTML page", writes=PAGE)
    workers: int = workers_setting()


def run(settings: Settings, progress: Progress = silent) -> Json:
    from scout_learn.evaluation.trial import BASELINE, NamedPolicy, Trial, choose_robot

    if not 1 <= len(settings.policies) <= len(LETTERS):
        raise ScoutError(f"give from 1 to {len(LETTERS)} policies, not {len(settings.policies)}")
    conditions = settings.only(Conditions)
    settings.check_sides(len(settings.policies))
    check_simulated(settings)
    policies = [NamedPolicy.named(name, Path()) for name in settings.policies]
    trial = Trial(conditions, choose_robot(settings.robot, policies))
    trial.check()

    chunks, baseline, brief = trial.chunks(), [NamedPolicy(BASELINE)], trial.for_baseline()
    tasks = [partial(trial.run, policies, seeds) for seeds in chunks]
    if settings.baseline and BASELINE not in settings.policies:
        tasks.append(partial(brief.run, baseline, brief.conditions.seeds))
    done = in_order(tasks, settings.workers if len(chunks) > 1 else 1, "Driving", progress)
    result = trial.result(policies, done[: len(chunks)])
    if len(tasks) > len(chunks):
        (result["baseline"],) = brief.result(baseline, [done[len(chunks)]])["policies"]
        result["steps"] += result["baseline"]["steps"]
    result["notes"] = [
        f"{named.name} was made for another robot profile ({named.model.robot.name}): "
        f"{', '.join(found.values())} here."
        for named in policies
        if named.model and (found := differences(named.model.robot, trial.robot))
    ]
    if len(policies) > 1:
        result["comparison"] = judge_results([result], settings, settings.seed)
    conclude(result, settings)
    return result


def conclude(result: Json, settings: Settings) -> None:
    """Add the gate's answer to the result, and write what was asked for."""
    if gate := settings.applied(result["policies"], result.get("comparison")):
        result["gate"] = gate
    if settings.out:
        results.save(result, settings.out)
    if settings.report:
        from scout_learn.report.evaluation_pages import write_evaluation

        write_evaluation(settings.report, describe(result, settings), result)


def describe(result: Json, settings: Settings) -> Summary:
    labelled, verdict = outcomes.entries(result), result.get("comparison")
    cautions = [*result.get("notes", ()), *(verdict["cautions"] if verdict else ())]
    return Summary(
        answer=verdict["sentence"] if verdict else outcomes.sentence(*labelled[0]),
        notes=[*verdicts.gate_lines(result), *outcomes.crashes(labelled), *cautions],
        details=[
            *outcomes.conditions(result),
            *outcomes.outcome_blocks(labelled),
            *(verdicts.verdict_blocks(verdict) if verdict else ()),
        ],
        next_step=next_steps.after_evaluations([(result, settings.out)], verdict, bool(settings.report)),
    )
