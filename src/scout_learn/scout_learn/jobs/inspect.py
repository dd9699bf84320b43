"""`scout inspect`: say whether bags are fit to learn from."""

from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.file_kinds import PLOT
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.logs.settings import BagSettings
from scout_learn.report import inspection, next_steps
from scout_learn.report.commands import scout, unused
from scout_learn.report.text import Command, NextStep, Summary


@dataclass(frozen=True, kw_only=True)
class Settings(BagSettings):
    bags: tuple[Path, ...] = setting(REQUIRED, "bags, or folders of bags", positional=True)
    plot: Path | None = setting(
        None, "draw the path, the commands and a scan into this picture file", writes=PLOT
    )


def run(settings: Settings, progress: Progress = silent) -> Json:
    from scout_learn.logs.each_bag import for_each_bag
    from scout_learn.logs.formats.bags import find_bags
    from scout_learn.logs.inspection import blank_findings, inspect_bag
    from scout_learn.training.readiness import MODELS, assess

    if settings.plot:
        from scout_learn.report import bag_plot, figures

        bag_plot.check_count(len(find_bags(settings.bags)))
    outcomes = for_each_bag(inspect_bag, settings.bags, settings, progress)
    bags, materials = [], {path: material for path, (_, material, _) in outcomes.results.items()}
    for path, (findings, material, _) in outcomes.results.items():
        alone = assess({path: material}, settings)
        bags.append(
            findings | alone | {"skipped": False, "problems": findings["problems"] + alone["problems"]}
        )
    together = assess(materials, settings) if bags[1:] else alone
    nothing = {"skipped": True, "can_fit": dict.fromkeys(MODELS, False), "advice": []}
    bags += [blank_findings(path) | nothing | {"problems": [why]} for path, why in outcomes.errors.items()]
    if settings.plot:
        sketches = {str(path): sketch for path, (*_, sketch) in outcomes.results.items()}
        figures.save(bag_plot.draw(sketches), settings.plot)
    return {"bags": bags, **together, "plot": settings.plot and str(settings.plot)}


def describe(result: Json, settings: Settings) -> Summary:
    details = [*inspection.blocks(result), *([f"Drew {result['plot']}."] if result["plot"] else [])]
    return Summary(
        inspection.headline(result), inspection.notes(result), details, _next_step(result, settings)
    )


def _next_step(result: Json, settings: Settings) -> NextStep:
    if result["can_fit"]["policy"]:
        return next_steps.learn_from(settings.bags, settings, "learn to drive from it")
    # Bags that cannot be fitted together, such as those of two robots, may each be good alone.
    if alone := [Path(bag["path"]) for bag in result["bags"] if bag["can_fit"]["policy"]]:
        return next_steps.learn_from((alone[0],), settings, "learn from one bag alone")
    if result["can_fit"]["dynamics"]:
        out = unused("dynamics.npz", outside=settings.bags)
        fit = scout("fit dynamics", *settings.bags, **next_steps.reading(settings), out=out)
        return NextStep("fit the dynamics, which need no more than this", fit)
    record = Command(["ros2", "bag", "record", "/scan", "/odom", "/cmd_vel", "/tf", "/tf_static"])
    return NextStep("mend the problems above, or record a new drive", record)
