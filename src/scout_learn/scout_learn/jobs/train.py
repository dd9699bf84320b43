"""Train a policy in the simulator."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.file_kinds import POLICY
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.report.learning import in_words
from scout_learn.report.text import Block, Table
from scout_learn.sim.drivers.habits import Habits
from scout_learn.training.dagger import OUTCOMES, Recipe, train
from scout_learn.workers import WORKERS_HELP


@dataclass(frozen=True, kw_only=True)
class Settings(Habits, Recipe):
    out: Path = setting(REQUIRED, "the policy file to write", writes=POLICY)
    workers: int = setting(0, WORKERS_HELP, low=0, high=1024)


def run(settings: Settings, progress: Progress = silent) -> Json:
    twin = settings.twin()
    policy = train(settings.only(Recipe), progress, settings.workers, settings.only(Habits))
    policy.save(settings.out)
    return {"out": str(settings.out), "twin": twin and twin.summary, **policy.provenance}


def describe(result: Json) -> Iterator[Block]:
    yield from result["notes"]
    taught = result["habits"]["taught"]
    if habits := [in_words(taught, name) for name, value in taught.items() if value is not None]:
        yield f"Its teacher {', '.join(habits)}."
    if result["twin"]:
        yield result["twin"]
    named = [(f"round {row['round']}", row) for row in result["validation"]] + [
        ("go-to-goal", result["baseline"])
    ]
    rows = [[name, row["episodes"], *(f"{row[outcome]:.1%}" for outcome in OUTCOMES)] for name, row in named]
    yield Table("On validation worlds", ["policy", "episodes", *OUTCOMES], rows)
    yield f"Wrote round {result['kept_round']} to {result['out']}. `scout evaluate` scores it on test worlds."
