"""The robot as its bags show it, and as a profile that its owner can read and correct."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import atomic
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.records import Motion
from scout_learn.core.robot import Lidar, Robot
from scout_learn.core.scene import Place
from scout_learn.core.settings import BaseSettings, declarations
from scout_learn.core.types import Array, Json
from scout_learn.learn.dynamics.identification import identify
from scout_learn.learn.dynamics.tracks import natural_dt, resample
from scout_learn.logs.limits import fastest, is_wild
from scout_learn.sim.handling import as_stated, handling

_SLOWNESS = {"delay", "lag"}
# A field of the profile counts as measured if any of these parameters is determined.
_SHOWN_BY = {
    "delay": _SLOWNESS,  # they trade against each other, so one is no use without the other
    "lag": _SLOWNESS,
    "pivot": {"pivot", "drift", "grip"},
    "max_acceleration": {"max_acceleration", "grip"},
    "max_cornering": {"grip"},
}
_LEAST_DRIVING = 5.0  # s
_GENTLE_TURN = 1.0  # rad/s
_HEADER = """\
# Your robot, as Scout took it to be. Correct what is wrong, and give this file as --robot.
# No bag shows the body: check its size with a tape, and then set assumed_body to false.
"""


def measure_robot(places: Sequence[Place]) -> Robot:
    """What the user stated, and what the driving does not show, stays as the first place's robot has it."""
    robot, stated = places[0].robot, places[0].stated
    metres = [sum(scene.along[-1] for scene in place.scenes) for place in places]
    noise, reach, dropout = np.average([place.lidar for place in places], axis=0, weights=metres)
    lidar = {"noise": noise, "range_max": reach, "dropout": dropout}
    reached = np.max([fastest((s.time, s.velocity) for s in place.scenes) for place in places], axis=0)
    motions = [motion for place in places for motion in place.motions]
    measured = _response(motions, reached)
    # Limits are put on commands, so they must allow the commands that gave this motion.
    speed, turn_rate = reached / replace(robot, **as_stated(Robot, measured)).gains
    # Wheels that reach that speed can also turn the robot, if it was never asked to.
    measured["max_turn_rate"] = max(turn_rate, min(2 * speed / robot.width, _GENTLE_TURN))
    measured["max_speed"] = min(speed, robot.max_speed)
    lidar = _bounded(Lidar, lidar, stated)
    return replace(robot, **_bounded(Robot, measured, stated), lidar=replace(robot.lidar, **lidar))


def _response(motions: list[Motion], reached: Array) -> dict[str, float]:
    """Commands far beyond what the robot did would pass for a low gain, and are left out."""
    sane = [replace(m, commands=np.where(is_wild(m.commands, reached), np.nan, m.commands)) for m in motions]
    if sane and (track := resample(sane, natural_dt(sane))).driven_seconds >= _LEAST_DRIVING:
        with suppress(ScoutError):
            physics, verdicts, plausible = identify(track)
            known = {row["name"] for row in verdicts if row["determined"]}
            fitted = handling(Dynamics("physical", track.dt, physics, plausible=plausible), reached)
            return {name: value for name, value in fitted.items() if known & _SHOWN_BY.get(name, {name})}
    return {}


def _bounded(settings: type, values: dict[str, float], stated: frozenset[str]) -> Json:
    return as_stated(settings, {name: value for name, value in values.items() if name not in stated})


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
