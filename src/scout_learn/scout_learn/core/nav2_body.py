"""A body as Nav2 states it, by `footprint` or `robot_radius`, in a profile or in Nav2's parameter file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scout_learn.core.errors import ScoutError
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Json

_KEYS = ("footprint", "robot_radius")
_PAIR = r"\[([^][,]+),([^][,]+)\]"


@dataclass(frozen=True, kw_only=True)
class _Round(BaseSettings):
    robot_radius: float = setting(0.1, "the radius of a round body", unit="m", low=0.01, high=1.5)


def in_own_terms(stated: Json) -> Json:
    """What a YAML file states, as a profile's settings. As in Nav2, a footprint overrules a radius."""
    if nodes := dict(_nodes(stated)):
        return _costmap_body(nodes)
    return {name: value for name, value in stated.items() if name not in _KEYS} | _body(stated)


def _nodes(group: Json, name: str = "") -> Iterator[tuple[str, Json]]:
    """Each node of a ROS parameter file, by its full name, with its parameters."""
    for key, value in group.items():
        if isinstance(value, dict):
            yield from [(name, value)] if key == "ros__parameters" else _nodes(value, f"{name}/{key}")


def _costmap_body(nodes: dict[str, Json]) -> Json:
    """The local costmap's comes first, since Nav2's own controller keeps that one clear."""
    shared = {key: value for name in nodes if name.endswith("*") for key, value in nodes[name].items()}
    for ending in "local_costmap", "global_costmap", "*":
        found = {
            name: body for name in nodes if name.endswith(ending) and (body := _body(shared | nodes[name]))
        }
        bodies = list(found.values())
        if any(body != bodies[0] for body in bodies):
            raise ScoutError(f"{' and '.join(found)} have different bodies; give a file for one robot")
        if bodies:
            return bodies[0]
    raise ScoutError(
        "no costmap in it has a footprint or a robot_radius; give the file that Nav2 is run with"
    )


def _body(stated: Json) -> Json:
    if corners := _corners(stated.get("footprint", "")):
        return {"footprint": corners}
    if "robot_radius" not in stated:
        return {}
    radius = _Round.parse({"robot_radius": stated["robot_radius"]}).robot_radius
    return {"length": 2 * radius, "width": 2 * radius, "corner_radius": radius, "centre": 0}


def _corners(footprint: Any) -> Any:
    """ROS has no nested lists, so Nav2 takes them as text."""
    if not isinstance(footprint, str):
        return footprint
    if not re.fullmatch(
        rf"(\[({_PAIR},?)*\])?", text := re.sub(r" ?([][,]) ?", r"\1", " ".join(footprint.split()))
    ):
        raise ScoutError(f'footprint must be written "[[x, y], [x, y], ...]", not {footprint!r:.80}')
    return re.findall(_PAIR, text)
