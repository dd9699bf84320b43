"""The robot that made a bag: its profile if there is one, corrected and completed by what the bag shows."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import wrap
from scout_learn.core.robot import BUILT_IN, Lidar, Robot, load_robot
from scout_learn.core.settings import within_bounds
from scout_learn.logs.align.commands import is_moving, is_under_way
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.frames import find_mount, missing_link
from scout_learn.logs.align.recording import (
    BEAMS,
    FIRST_ANGLE,
    NUMBER,
    RANGE_MAX,
    RANGE_MIN,
    STEP,
    has_geometry,
)
from scout_learn.logs.align.series import latest, period
from scout_learn.logs.limits import find_limits
from scout_learn.logs.self_hits import find_self_hits
from scout_learn.logs.settings import BagSettings

_DERIVED = "recorded robot"
_UNKNOWN_BODY = 0.35  # m from the lidar within which a steady hit may be the robot
_SAME_PLACE = 0.03  # m
_SAME_LIDAR: dict[str, Callable[[float, float], bool]] = {
    **dict.fromkeys(["x", "y", "z"], partial(math.isclose, abs_tol=_SAME_PLACE)),
    **dict.fromkeys(["roll", "pitch", "yaw"], lambda one, other: abs(wrap(one - other)) < 0.1),
    **dict.fromkeys(["beams", "field_of_view", "range_max"], partial(math.isclose, rel_tol=0.2)),
}


def find_robot(drive: Drive) -> Robot:
    """The bag's transform wins over the profile's mount."""
    mount, named = find_mount(drive.recording), drive.settings.robot
    if not mount and (why := missing_link(drive.recording)):
        if not drive.profile:
            raise ScoutError(
                f"{why}; correct the frame's name or its transform, or name the robot with --robot"
            )
        drive.note(f"{why}; the profile's mount is used")
    if not (mount or drive.profile):
        raise ScoutError(
            "has no transform from the base to the lidar; name the robot with --robot, or record tf_static"
        )
    robot = drive.profile or _derived(drive)
    if named and named not in BUILT_IN:  # a file changes only what it states
        base = _derived(drive)
        with suppress(ScoutError):  # naming a robot is the remedy for a broken robot_profile
            base = drive.recorded_profile or base
        robot = load_robot(named, base)
    reach = (
        _UNKNOWN_BODY
        if robot.assumed_body
        else robot.radius + math.hypot(robot.lidar.x, robot.lidar.y) + 0.05
    )
    lidar = replace(robot.lidar, **(mount.as_json() if mount else {}))
    self_hits = lidar.self_hits or _self_hits(drive, reach)
    return replace(robot, lidar=replace(lidar, self_hits=self_hits))


def with_shared_limits(robot: Robot, others: list[Robot]) -> Robot:
    """Limits that were read off the driving must allow the fastest driving in any of the bags."""
    if robot.name != _DERIVED:
        return robot
    speed, turn_rate = np.max([other.limits for other in others if other.name == _DERIVED], axis=0).tolist()
    return replace(robot, max_speed=speed, max_turn_rate=turn_rate)


def require_one_robot(robots: Mapping[Path, Robot], settings: BagSettings) -> None:
    """Bags that are fitted together must be one robot's. Whoever names the robot has said that they are."""
    for (one, robot), (other, its_robot) in pairwise({} if settings.robot else robots.items()):
        if found := ", ".join(_differences(robot, its_robot)):
            raise ScoutError(
                f"{one} and {other} are from different robots ({found}); "
                "fit each by itself or, if the robot is the same, name it with --robot"
            )


def _differences(one: Robot, other: Robot) -> Iterator[str]:
    body = () if one.assumed_body or other.assumed_body else ("length", "width", "centre")
    for name in body:
        if abs((ours := getattr(one, name)) - (theirs := getattr(other, name))) > _SAME_PLACE:
            yield f"{name} {ours:g} against {theirs:g}"
    for name, alike in _SAME_LIDAR.items():
        if not alike(ours := getattr(one.lidar, name), theirs := getattr(other.lidar, name)):
            yield f"lidar {name} {ours:.4g} against {theirs:.4g}"


def lidar_geometry(drive: Drive) -> dict[str, float]:
    """The usual scan, in the terms of a profile."""
    scans = drive.streams["scan"]
    usual = np.median(scans.values[has_geometry(scans.values)], axis=0).tolist()
    beams, step = round(usual[BEAMS]), abs(usual[STEP])
    return {
        "beams": beams,
        "field_of_view": math.tau if step * (beams + 2) > math.tau else step * (beams - 1),
        "range_min": round(usual[RANGE_MIN], 6),
        "range_max": round(usual[RANGE_MAX], 6) or math.inf,
        "rate": round(1 / max(period(scans.time), 1e-6), 2),
    }


def _derived(drive: Drive) -> Robot:
    lidar = Lidar.parse(within_bounds(Lidar, lidar_geometry(drive)))
    hold = drive.hold.seconds
    limits = {"command_timeout": hold if math.isfinite(hold) else 0.0}
    if "command" in drive.streams:
        speed, turn_rate = find_limits(drive).tolist()
        limits |= {"max_speed": speed, "max_turn_rate": turn_rate}
    return Robot.parse(
        {**within_bounds(Robot, limits), "name": _DERIVED, "assumed_body": True, "lidar": lidar}
    )


def _self_hits(drive: Drive, reach: float) -> tuple[tuple[float, float, float], ...]:
    scans, samples = drive.streams["scan"], drive.recording.samples
    moving = is_under_way(drive.odometry_at_scans.velocity)
    if not moving.any() and (sent := drive.streams.get("applied")):
        moving = np.append(is_moving(sent.values), False)[latest(sent.heard, scans.heard)]
    rows = scans.values[moving & has_geometry(scans.values) & np.isin(scans.values[:, NUMBER], list(samples))]
    taken = [(row[FIRST_ANGLE], row[STEP], samples[int(row[NUMBER])]) for row in rows]
    return find_self_hits(taken, reach)
