"""What `--world` names."""

from functools import lru_cache
from pathlib import Path

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot
from scout_learn.sim.worlds.barn import Barn
from scout_learn.sim.worlds.corridors import Corridors
from scout_learn.sim.worlds.maps import MapWorlds
from scout_learn.sim.worlds.scenario import Worlds


def open_worlds(name: str, robot: Robot, blocked_share: float = 0.0) -> Worlds:
    """`blocked_share` applies to corridors; the routes of a map and of BARN are always passable."""
    if name == "corridor":
        return Corridors(robot, blocked_share)
    path = Path(name).expanduser()
    if path.is_dir():
        return Barn(path, robot)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise ScoutError(f"unknown world {name!r}; give corridor, a map's YAML file or BARN's folder")
    return _map_worlds(path.resolve(), path.stat().st_mtime_ns if path.exists() else 0, robot)


@lru_cache(maxsize=1)
def _map_worlds(path: Path, modified: int, robot: Robot) -> MapWorlds:
    """A worker opens the same map for batch after batch."""
    return MapWorlds(path, robot)
