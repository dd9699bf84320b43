"""Train recipes over several seeds, test every model, and say which recipe is better."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.files import check_outputs, fingerprint
from scout_learn.core.settings import REQUIRED, BaseSettings, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.evaluation import results
from scout_learn.evaluation.cluster import open_runner
from scout_learn.evaluation.study import conduct
from scout_learn.evaluation.study_plan import read_plan
from scout_learn.report import outcomes
from scout_learn.report.text import Block
from scout_learn.training.dagger import Recipe, train
from scout_learn.workers import WORKERS_HELP


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    file: Path = setting(REQUIRED, "the study's YAML file", positional=True)
    out: Path | None = setting(None, "folder for the models, results and report; by default NAME-study")
    seed: int = setting(0, "the first training seed", low=0, high=2**30)
    workers: int = setting(0, WORKERS_HELP, low=0, high=1024)
    scheduler: str | None = setting(None, "run on the Dask cluster at this address")


def run(settings: Settings, progress: Progress = silent) -> Json:
    from scout_learn.report.pages import write_study

    plan, out = read_plan(settings.file, Recipe), settings.out or Path(f"{settings.file.stem}-study")
    check_outputs([out / "report.html", out / "study.json"], [settings.file])
    with open_runner(settings.scheduler, settings.workers) as runner:
        study, loaded, baseline = conduct(plan, train, out, settings.seed, runner, progress)
    study |= {
        "file": str(settings.file),
        "conditions": list(outcomes.conditions(baseline)),
        "hashes": {str(settings.file): fingerprint(settings.file)} | study["hashes"],
    }
    results.save(study, out / "study.json")
    write_study(out / "report.html", study, loaded)
    return study


def describe(result: Json) -> Iterator[Block]:
    yield result["sentence"]
    yield from outcomes.study_blocks(result)
    yield from outcomes.verdict_blocks(result)
    yield result["question"]
    yield f"The models, their results and report.html are in {result['out']}."
