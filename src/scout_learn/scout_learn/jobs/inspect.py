"""`scout inspect`: say whether bags are fit to learn from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.file_kinds import PLOT
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.logs.settings import BagSettings
from scout_learn.report.text import Block, Table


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
        from scout_learn.report import figures, inspection

        figures.check_picture(settings.plot)
        inspection.check_count(len(find_bags(settings.bags)))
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
        figures.save(inspection.draw(sketches), settings.plot)
    usable = sum(bag["usable_seconds"] for bag in bags)
    return {"bags": bags, "usable_seconds": usable, **together, "plot": settings.plot and str(settings.plot)}


def describe(result: Json) -> Iterator[Block]:
    for bag in result["bags"]:
        if bag["skipped"]:
            yield f"Skipped {bag['problems'][0]}"
            continue
        used = [topic for topic in bag["topics"] if topic["roles"]]
        yield Table(
            f"{bag['path']}: {bag['messages']} messages in {bag['seconds']:.1f} s",
            ["used as", "topic", "type", "messages", "Hz"],
            [
                [", ".join(t["roles"]) or None, t["name"], t["type"].split("/")[-1], t["messages"], t["rate"]]
                for t in used or bag["topics"]
            ],
        )
        yield from (f"{heading + ':':10}{text}" for heading, text in _facts(bag))
        yield ""
    if len(result["bags"]) > 1:
        yield f"{sum(bag['usable_seconds'] for bag in result['bags']):.1f} s of driving are usable in all."
    if result["plot"]:
        yield f"Drew {result['plot']}"


def _facts(bag: Json) -> Iterator[tuple[str, str]]:
    if lidar := bag["lidar"]:
        beams = "–".join(map(str, sorted({lidar["fewest_beams"], lidar["most_beams"]})))
        span = f"{math.degrees(lidar['field_of_view']):.0f}°, {lidar['range_min']:g}–{lidar['range_max']:g} m"
        yield "Lidar", f"{beams} beams over {span}; {lidar['missing_beams']:.0%} have no return"
        yield "Mount", _mount(lidar)
    if offsets := bag["clock"]["offsets"]:
        ahead = ", ".join(f"{role} {offset:+.3f} s" for role, offset in offsets.items())
        speed = bag["clock"]["speed"]
        yield "Clocks", f"stamp less receive time: {ahead}" + (f"; {speed:.2f}× real time" * (speed != 1))
    if hold := bag["command_hold"]:
        held = f"for {hold['seconds']:g} s" if hold["seconds"] else "until the next"
        reply = (
            "" if bag["reply_time"] is None else f"; scans are answered in {1000 * bag['reply_time']:.0f} ms"
        )
        yield "Commands", f"each is held {held} ({hold['source']}){reply}"
    if bag["lost_seconds"] or bag["usable_seconds"]:
        yield (
            "Usable",
            f"{bag['usable_seconds']:.1f} s in {bag['episodes']} episode{'s' * (bag['episodes'] != 1)}",
        )
    if lost := bag["lost_seconds"]:
        yield "Lost", "; ".join(f"{seconds:.1f} s {reason}" for reason, seconds in lost.items())
    goals = {"none": " (with no goal)", None: ""}.get(
        bag["goal_source"], f" (goals from {bag['goal_source']})"
    )
    fits = [model + goals * (model == "policy") for model, possible in bag["can_fit"].items() if possible]
    yield "Can fit", ", ".join(fits) or "nothing"
    yield from (("Problem", problem) for problem in bag["problems"])
    yield from (("Next", advice) for advice in bag["advice"])


def _mount(lidar: Json) -> str:
    if not (mount := lidar["mount"]):
        return "unknown"
    position = ", ".join(f"{axis} {mount[axis]:.3f}" for axis in "xyz")
    turns = ", ".join(f"{axis} {math.degrees(mount[axis]):.0f}°" for axis in ("roll", "pitch", "yaw"))
    return f"{position} m; {turns} (from the {lidar['mount_source']})"
