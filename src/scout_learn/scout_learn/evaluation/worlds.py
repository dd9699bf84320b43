"""What `--world` names."""

from functools import lru_cache
from pathlib import Path

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot
from scout_learn.evaluation.conditions import Contents
from scout_learn.logs.formats.bags import is_named_as_bag
from scout_learn.logs.formats.obsmat import read_obsmat
from scout_learn.sim.worlds.barn import Barn
from scout_learn.sim.worlds.corridors import Corridors
from scout_learn.sim.worlds.maps import MapWorlds
from scout_learn.sim.worlds.recorded_crowds import RecordedCrowd
from scout_learn.sim.worlds.scenario import Worlds
from scout_learn.sim.worlds.wanderers import Peopled

_NOTHING = Contents()


def open_worlds(name: str, robot: Robot, blocked_share: float = 0.0, contents: Contents = _NOTHING) -> Worlds:
    """`blocked_share` applies to corridors alone."""
    worlds = _bare_worlds(name, robot, blocked_share)
    asked = [f"--{key.replace('_', '-')}" for key, value in vars(contents).items() if value]
    if not asked:
        return worlds
    if isinstance(worlds, MapWorlds):
        return _building(worlds, contents, contents.routes and _modified(contents.routes))
    if isinstance(worlds, Barn | RecordedCrowd):
        raise ScoutError(f"{name}: this world is driven as it is; leave out {asked[0]}")
    if asked != ["--people"]:
        raise ScoutError(f"{asked[-1]} is for maps; leave it out, or give a map's YAML file as --world")
    return Peopled(worlds, robot, 100 / contents.people, bumps_count=False)


def _bare_worlds(name: str, robot: Robot, blocked_share: float) -> Worlds:
    if name == "corridor":
        return Corridors(robot, blocked_share)
    path = Path(name).expanduser()
    if is_recorded(name):
        return _scene_worlds(path.absolute(), _modified(path), robot)
    if path.is_dir():
        return Barn(path, robot)
    if is_crowd(name):
        return _crowd_worlds(path, _modified(path), robot)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise ScoutError(
            f"unknown world {name!r}; give corridor, a bag, a map's YAML file, recorded people's .txt file, "
            "or BARN's folder"
        )
    return _map_worlds(path.resolve(), _modified(path), robot)


def is_crowd(name: str) -> bool:
    """Whether this world is a file of recorded people."""
    return Path(name).suffix.lower() == ".txt"


def is_recorded(name: str) -> bool:
    """Whether this world is made of the scenes of a bag, or of a folder of bags."""
    path = Path(name).expanduser()
    files = [path, *path.rglob("*")] if name != "corridor" else []
    return any(map(is_named_as_bag, files)) and not any(file.suffix == ".world" for file in files)


def _modified(path: Path) -> int:
    return max((file.stat().st_mtime_ns for file in [path, *path.rglob("*")] if file.exists()), default=0)


# A worker opens the same world for batch after batch.
@lru_cache(maxsize=1)
def _map_worlds(path: Path, modified: int, robot: Robot) -> Worlds:
    return MapWorlds(path, robot)


@lru_cache(maxsize=1)
def _building(plan: MapWorlds, contents: Contents, modified: int | None) -> Worlds:
    from scout_learn.evaluation.trips import read_trips
    from scout_learn.sim.worlds.buildings import Building

    if contents.routes and contents.route_length:
        raise ScoutError("your own routes are as long as they are; leave out --route-length or --routes")
    given = {name: value for name, value in vars(contents).items() if name != "routes"}
    return Building(plan, trips=read_trips(contents.routes) if contents.routes else (), **given)


@lru_cache(maxsize=1)
def _crowd_worlds(path: Path, modified: int, robot: Robot) -> Worlds:
    return RecordedCrowd(str(path), read_obsmat(path), robot)


@lru_cache(maxsize=1)
def _scene_worlds(path: Path, modified: int, robot: Robot) -> Worlds:
    from scout_learn.logs.place.rebuild import load_places
    from scout_learn.logs.settings import BagSettings
    from scout_learn.sim.worlds.scenes import SceneWorlds

    places, _ = load_places([path], BagSettings(), likely=robot)
    return SceneWorlds([scene for place in places.values() for scene in place.scenes], robot)
