"""Rebuild the places that bags were recorded in, as map_server maps."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.file_kinds import NEW
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.logs.settings import BagSettings
from scout_learn.report.text import Block, Table


@dataclass(frozen=True, kw_only=True)
class Settings(BagSettings):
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


def describe(result: Json) -> Iterator[Block]:
    scenes = result["scenes"]
    yield (
        f"Rebuilt {sum(scene['metres'] for scene in scenes):.0f} m of driving in {result['out']}. "
        f"The maps give back {result['fidelity']:.0%} of the held-out returns within 4 m to within 10 cm."
    )
    yield from result["notes"]
    columns = {"start": "from (s)", "end": "to (s)", "metres": "driven (m)"}
    yield Table(
        "Scenes",
        ["map", "bag", *columns.values(), "people", "fidelity"],
        [
            [
                *(Path(scene[name]).name for name in ("map", "bag")),
                *(f"{scene[name]:.1f}" for name in columns),
                scene["people"],
                f"{scene['fidelity']:.2f}",
            ]
            for scene in scenes
        ],
    )
    yield f"To drive them: scout evaluate POLICY --world {shlex.quote(scenes[0]['bag'])}"
