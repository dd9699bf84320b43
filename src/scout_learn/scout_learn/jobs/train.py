"""Train a policy in the simulator."""

from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.file_kinds import POLICY
from scout_learn.core.numerals import counted
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.evaluation.conditions import SimulationSettings
from scout_learn.report import next_steps
from scout_learn.report.commands import given
from scout_learn.report.learning import in_words
from scout_learn.report.outcomes import OUTCOME_HEADINGS
from scout_learn.report.text import Block, Summary, Table
from scout_learn.sim.drivers.habits import Habits
from scout_learn.training.dagger import OUTCOMES, Recipe, train
from scout_learn.workers import workers_setting


@dataclass(frozen=True, kw_only=True)
class Settings(Habits, Recipe):
    out: Path = setting(REQUIRED, "the policy file to write", writes=POLICY)
    workers: int = workers_setting()


def run(settings: Settings, progress: Progress = silent) -> Json:
    twin = settings.twin()
    policy = train(settings.only(Recipe), progress, settings.workers, settings.only(Habits))
    policy.save(settings.out)
    return {"out": str(settings.out), "twin": twin and twin.summary, **policy.provenance}


def describe(result: Json, settings: Settings) -> Summary:
    (kept,) = result["validation"]
    answer = (
        f"The policy reaches the goal in {kept['success']:.1%} of {counted(kept['episodes'], 'episode')} "
        f"that it did not train on, and collides in {kept['collision']:.1%}."
    )
    taught = result["habits"]["taught"]
    habits = [in_words(taught, name) for name, value in taught.items() if value is not None]
    rows = [
        [name, row["episodes"], *(f"{row[outcome]:.1%}" for outcome in OUTCOMES)]
        for name, row in [("this policy", kept), ("baseline: go-to-goal", result["baseline"])]
    ]
    details: list[Block] = [
        *([f"Its teacher {', '.join(habits)}."] if habits else []),
        *filter(None, [result["twin"]]),
        Table(
            "On validation worlds", ["policy", "episodes", *(OUTCOME_HEADINGS[key] for key in OUTCOMES)], rows
        ),
        f"Wrote the policy to {result['out']}.",
    ]
    # The policy carries its robot, as measured.
    world = given(settings.only(SimulationSettings)) | {"seed": None, "robot": None}
    return Summary(answer, result["notes"], details, next_steps.evaluate_beside_dwa(settings.out, **world))
