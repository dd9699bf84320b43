"""Rebuild the places that bags were recorded in, as map_server maps."""

from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.file_kinds import NEW
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.logs.settings import BagSettings
from scout_learn.report import next_steps
from scout_learn.report.commands import scout
from scout_learn.report.text import Block, NextStep, Summary, Table


@dataclass(frozen=True, kw_only=True)
class Settings(BagSettings):
    IGNORED = ("label_topic", "goal_source")

    bags: tuple[Path, ...] = setting(REQUIRED, "bags, or folders of bags", positional=True)
    out: Path = setting(REQUIRED, "a new folder for the maps", writes=NEW)


def run(settings: Settings, progress: Progress = silent) -> Json:
    import numpy as np

    from scout_learn.logs.place.folder import write_scenes
    from scout_learn.logs.place.rebuild import load_places

    places, notes = load_places(settings.bags, settings, progress)
    rows = write_scenes(settings.out, [scene for place in places.values() for scene in place.scenes])
    return {
        "out": str(settings.out),
        "scenes": [row | {"map": str(settings.out / row["map"])} for row in rows],
        "fidelity": np.average([row["fidelity"] for row in rows], weights=[row["metres"] for row in rows]),
        "notes": notes,
    }


def describe(result: Json, settings: Settings) -> Summary:
    scenes = result["scenes"]
    answer = (
        f"Rebuilt {sum(scene['metres'] for scene in scenes):.0f} m of driving; the maps in {result['out']} "
        f"match {result['fidelity']:.0%} of the held-out lidar returns."
    )
    columns = {"start": "from (s)", "end": "to (s)", "metres": "driven (m)"}
    rows = [
        [
            *(Path(scene[name]).name for name in ("map", "bag")),
            *(f"{scene[name]:.1f}" for name in columns),
            scene["people"],
            f"{scene['fidelity']:.0%}",
        ]
        for scene in scenes
    ]
    details: list[Block] = [
        Table("Scenes", ["map", "bag", *columns.values(), "people", "returns that match"], rows),
        "A return from within 4 m matches if the map puts it within 10 cm.",
    ]
    # As a world, a bag takes no flags for its topics.
    world = scenes[0]["map" if next_steps.reading(settings).keys() - {"robot"} else "bag"]
    drive = scout("evaluate", "dwa", world=world, robot=settings.robot, episodes=20)
    return Summary(answer, result["notes"], details, NextStep("let the classical planner drive there", drive))
