"""The robot as its bags show it, and as a profile that its owner can read and correct."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import atomic
from scout_learn.core.robot import Lidar, Robot
from scout_learn.core.scene import Place
from scout_learn.core.settings import BaseSettings, declarations
from scout_learn.core.types import Json
from scout_learn.learn.dynamics.identification import identify
from scout_learn.learn.dynamics.tracks import natural_dt, resample

_RESPONSE = ("delay", "lag", "gain", "max_acceleration", "max_turn_acceleration")
_LEAST_DRIVING = 5.0  # s
_HEADER = """\
# Your robot, as Scout took it to be. Correct what is wrong, and give this file as --robot.
# No bag shows the body: check length, width, corner_radius and centre with a tape.
"""


def measure_robot(places: Sequence[Place]) -> Robot:
    """What the driving cannot fix stays as the first place's robot has it."""
    robot = places[0].robot
    metres = [sum(scene.along[-1] for scene in place.scenes) for place in places]
    noise, reach, dropout = np.average([place.lidar for place in places], axis=0, weights=metres)
    lidar = _bounded(Lidar, {"noise": noise, "range_max": reach, "dropout": dropout})
    measured = _bounded(Robot, _limits(places) | _response(places))
    return replace(robot, **measured, lidar=replace(robot.lidar, **lidar))


def _limits(places: Sequence[Place]) -> dict[str, float]:
    """No faster than it went. Wheels that reach that speed can also turn it, if it was never asked to."""
    velocities = np.abs(np.vstack([scene.velocity for place in places for scene in place.scenes]))
    speed, turn_rate = (np.quantile(column[column >= column.mean()], 0.95) for column in velocities.T)
    by_wheels = min(2 * speed / places[0].robot.width, 1.0)
    return {"max_speed": speed, "max_turn_rate": max(turn_rate, by_wheels)}


def _response(places: Sequence[Place]) -> dict[str, float]:
    motions = [motion for place in places for motion in place.motions]
    if motions and (track := resample(motions, natural_dt(motions))).driven_seconds >= _LEAST_DRIVING:
        with suppress(ScoutError):
            fixed = {row["name"]: row["value"] for row in identify(track)[1] if row["determined"]}
            return {name: fixed[name] for name in _RESPONSE if name in fixed}
    return {}


def _bounded(settings: type, values: dict[str, float]) -> Json:
    declared = declarations(settings)
    return {
        name: float(np.clip(round(value, 3), declared[name].low, declared[name].high))
        for name, value in values.items()
    }


def write_robot(path: Path, robot: Robot, before: Robot | None = None) -> None:
    """What differs from the robot `before` it was measured is marked."""
    with atomic(path) as draft:
        draft.write_text(_HEADER + "\n".join(_lines(robot, before or robot, "")) + "\n", encoding="utf-8")


def _lines(settings: BaseSettings, before: BaseSettings, indent: str) -> Iterator[str]:
    for name, declared in declarations(type(settings)).items():
        value, was = getattr(settings, name), getattr(before, name)
        if isinstance(value, BaseSettings):
            yield f"{indent}{name}:"
            yield from _lines(value, was, indent + "  ")
        else:
            entry = f"{indent}{name}: {json.dumps(value, ensure_ascii=False)}"
            remarks = ", ".join(filter(None, ["measured" * (value != was), declared.unit]))
            yield f"{entry:30} # {declared.help}{f' ({remarks})' if remarks else ''}"
