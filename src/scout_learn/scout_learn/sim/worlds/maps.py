"""map_server maps as worlds, with random routes through their free space."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from scout_learn.core.control.route import ROUTE_SPACING
from scout_learn.core.errors import ScoutError
from scout_learn.core.files import check_file
from scout_learn.core.geometry import to_local, to_world
from scout_learn.core.robot import Robot
from scout_learn.core.settings import REQUIRED, BaseSettings, declarations, setting
from scout_learn.core.types import Array
from scout_learn.sim.engine.occupancy import Occupancy
from scout_learn.sim.worlds.planner import bounds_round, routed
from scout_learn.sim.worlds.scenario import Scenario, Split, scenario_rng

MAX_MEGAPIXELS = 150
_UNKNOWN_GREY = 205
LONGEST_ROUTE = 25.0  # m
_SHORTEST_ROUTE = 1.0  # m


@dataclass(frozen=True, kw_only=True)
class MapFile(BaseSettings):
    image: Path = setting(REQUIRED, "the picture, relative to this file")
    resolution: float = setting(REQUIRED, "side of a pixel", unit="m", low=0.001, high=2)
    origin: tuple[float, float, float] = setting(REQUIRED, "x, y and yaw of the lower-left corner")
    negate: bool = setting(REQUIRED, "whether white is occupied")
    occupied_thresh: float = setting(REQUIRED, "occupancy above which a pixel is occupied", low=0, high=1)
    free_thresh: float = setting(REQUIRED, "occupancy below which a pixel is free", low=0, high=1)
    mode: Literal["trinary", "scale", "raw"] = setting("trinary", "how pixels are read")

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "MapFile":
        """As map_server does, it passes over other keys and takes the mode in any letter case."""
        known = {name: value for name, value in values.items() if name in declarations(cls)}
        return super().parse(known | {"mode": str(known.get("mode", "trinary")).lower()})


def load_map(path: Path) -> Occupancy:
    """Whatever is not known to be free is solid."""
    described = MapFile.read(path)
    grey, opaque = _read_picture(path.parent / described.image)
    levels = np.arange(256)
    if described.mode == "raw":
        free, opaque = levels / 100 < described.free_thresh, np.array(True)
    else:
        free = (levels if described.negate else 255 - levels) / 255 < described.free_thresh
        free[_UNKNOWN_GREY] = False  # savers write unknown as a grey that their own threshold calls free
    solid = np.pad(~(free[grey] & opaque)[::-1], 1, constant_values=True)
    origin = np.array(described.origin)
    corner = to_world(origin, np.full(2, -described.resolution))
    return Occupancy(solid, described.resolution, np.append(corner, origin[2]))


def _read_picture(path: Path) -> tuple[Array, Array]:
    from PIL import Image

    if not path.is_file():
        raise ScoutError(f"{path}: the map's image is missing; correct `image` in its YAML file")
    check_file(path, max_megabytes=4 * MAX_MEGAPIXELS)
    too_large = ScoutError(f"{path}: larger than the limit of {MAX_MEGAPIXELS} megapixels; crop or shrink it")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            picture = Image.open(path)
        with picture:
            if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
                raise too_large
            if picture.mode == "L" or picture.mode.startswith("I"):  # eight bits of grey, or sixteen
                levels = np.asarray(picture)
                grey = levels if picture.mode == "L" else (levels >> 8).astype(np.uint8)
                return grey, levels != picture.info.get("transparency", -1)
            pixels = np.asarray(picture.convert("RGBA"))
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, SyntaxError) as error:
        raise ScoutError(f"{path}: cannot be read as a picture: {error}") from error
    return (pixels[..., 0] + pixels[..., 1].astype(np.uint16) + pixels[..., 2]) // 3, pixels[..., 3] == 255


class MapWorlds:
    def __init__(self, path: Path, robot: Robot) -> None:
        from scipy import ndimage

        self.path, self.robot = path, robot
        self.occupancy = occupancy = load_map(path)
        # Goals lie in the largest open region, found on blocks of cells so that a large map stays quick.
        block = max(int(0.1 / occupancy.resolution), 1)
        rows, columns = (np.arange(0, size, block) for size in occupancy.solid.shape)
        solid = np.logical_or.reduceat(np.logical_or.reduceat(occupancy.solid, rows), columns, axis=1)
        size = block * occupancy.resolution
        clearance = (ndimage.distance_transform_edt(~solid) - 0.5) * size
        regions, _ = ndimage.label(clearance > robot.width / 2 + 0.05, np.ones((3, 3)))
        # With nothing in the lidar's range, as outside a floor plan, the pilot would rightly refuse to move.
        self._in_sight, self._block_size = clearance < 0.8 * robot.lidar.range_max, size
        roomy = (clearance > robot.radius + 0.2) & self._in_sight
        if not roomy.any():
            raise ScoutError(f"{path}: has no free space wide enough for the robot; check its resolution")
        cells = np.argwhere(roomy & (regions == np.bincount(regions[roomy]).argmax()))
        self.goals = to_world(occupancy.origin, (cells[:, ::-1] + 0.5) * size)
        self._bounds = bounds_round(self.goals)

    def in_sight(self, route: Array) -> bool:
        """Whether the lidar has something in range all along it."""
        columns, rows = (to_local(self.occupancy.origin, route) / self._block_size).astype(int).T
        return bool(self._in_sight[rows, columns].all())

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        rng = scenario_rng(seed, split)
        for _ in range(100):
            goal = rng.choice(self.goals)
            bounds = np.clip([goal - 0.7 * LONGEST_ROUTE, goal + 0.7 * LONGEST_ROUTE], *self._bounds)
            blank = Scenario(seed, np.zeros(3), goal, math.inf, bounds, occupancy=self.occupancy)
            scenario = routed(blank, self.robot, rng, LONGEST_ROUTE)
            route = scenario.route
            assert route is not None
            if len(route) * ROUTE_SPACING >= _SHORTEST_ROUTE and self.in_sight(route):
                return replace(scenario, bounds=bounds_round(route))
        raise ScoutError(
            f"{self.path}: has no route of {_SHORTEST_ROUTE:g} m for the robot; check its resolution"
        )
