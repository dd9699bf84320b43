"""Scenes as a folder of map_server maps."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from scout_learn.core.files import atomic
from scout_learn.core.scene import Cell, Scene
from scout_learn.core.types import Json

_GREYS = {Cell.UNSEEN: 205, Cell.FREE: 254, Cell.WALL: 0, Cell.OPEN: 205}
_MAP = """\
image: {image}
mode: trinary
resolution: {resolution}
origin: [{x:.4f}, {y:.4f}, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
"""


def write_scenes(folder: Path, scenes: Sequence[Scene]) -> list[Json]:
    """The folder appears whole or not at all. Gives a row for each scene, whose `map` is a name in it."""
    with atomic(folder.absolute()) as draft:
        draft.mkdir()
        return [_write(draft / f"scene_{number:03}.yaml", scene) for number, scene in enumerate(scenes, 1)]


def _write(path: Path, scene: Scene) -> Json:
    image, (x, y) = path.with_suffix(".pgm"), scene.origin
    Image.fromarray(np.array([_GREYS[cell] for cell in Cell], np.uint8)[scene.cells[::-1]]).save(image)
    path.write_text(_MAP.format(image=image.name, resolution=scene.resolution, x=x, y=y))
    return {
        "map": path.name,
        "bag": str(scene.bag),
        "start": float(scene.time[0]),
        "end": float(scene.time[-1]),
        "metres": float(scene.along[-1]),
        "people": len(scene.people),
        "fidelity": scene.fidelity,
    }
