"""Whether profiles are of one robot. Those made from bags never agree to the last digit."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import wrap
from scout_learn.core.robot import Robot

# How a robot is built. The rest is measured from its driving, and varies from bag to bag.
_BUILD = {"footprint", "length", "width", "corner_radius", "centre"} | {
    f"lidar.{name}" for name in ("x", "y", "z", "roll", "pitch", "yaw", "beams", "field_of_view", "rate")
}
_NOT_NUMBERS = {"name", "footprint", "assumed_body", "lidar", "lidar.mask_body", "lidar.self_hits"}
_ANGLES = {"lidar.roll", "lidar.pitch", "lidar.yaw"}


def differences(one: Robot, other: Robot) -> dict[str, str]:
    """By setting, such as "width 0.36 against 0.5"."""
    ours, theirs = _numbers(one), _numbers(other)
    found = {
        name: f"{name} {ours[name]:.4g} against {theirs[name]:.4g}"
        for name in ours
        if not _is_close(name, ours[name], theirs[name])
    }
    outlines = np.array(one.footprint), np.array(other.footprint)
    if outlines[0].shape != outlines[1].shape or not np.allclose(*outlines, atol=0.005):
        found["footprint"] = "another footprint"
    return found


def shared_robot(made_for: Mapping[str, Robot]) -> Robot:
    """The robot that these models all drive: the first's, with limits that allow each its own speed."""
    (first, robot), *others = made_for.items()
    for name, other in others:
        found = differences(robot, other)
        if found.keys() & _BUILD or (found and robot.name != other.name):
            raise ScoutError(
                f"{first} ({robot.name}) and {name} ({other.name}) were made for different robot profiles: "
                f"{', '.join(found.values())}; choose one with --robot"
            )
    speed, turn_rate = np.max([one.limits for one in made_for.values()], axis=0).tolist()
    return replace(robot, max_speed=speed, max_turn_rate=turn_rate)


def _numbers(robot: Robot) -> dict[str, float]:
    values = robot.as_json() | {"turn_gain": robot.gains[1]}
    values |= {f"lidar.{name}": value for name, value in values["lidar"].items()}
    return {name: value for name, value in values.items() if name not in _NOT_NUMBERS}


def _is_close(name: str, one: float, other: float) -> bool:
    if name in _ANGLES:
        return bool(abs(wrap(np.array(one - other))) < 0.02)
    if name in ("lidar.beams", "lidar.rate"):  # a cheap lidar's motor does not hold its speed
        return math.isclose(one, other, rel_tol=0.1)
    return math.isclose(one, other, rel_tol=0.01, abs_tol=0.005 if name in _BUILD else 0)
