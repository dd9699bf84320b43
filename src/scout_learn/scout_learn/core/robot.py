"""The robot profile: body, limits, drive train and lidar."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from scout_learn.core import polygon
from scout_learn.core.errors import ScoutError, suggest
from scout_learn.core.nav2_body import in_own_terms
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array, Json

MAX_BEAMS = 20_000
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("robots").glob("*.yaml"))}
ROBOT_HELP = "scout, turtlebot3_burger, turtlebot4, neato, jackal, or a profile's YAML file"


@dataclass(frozen=True, kw_only=True)
class Mount(BaseSettings):
    """The lidar's pose in the base frame."""

    x: float = setting(0.0, "lidar position ahead of the base origin", unit="m", low=-5, high=5)
    y: float = setting(0.0, "lidar position left of the base origin", unit="m", low=-5, high=5)
    z: float = setting(0.2, "lidar height", unit="m", low=-5, high=5)
    roll: float = setting(0.0, "lidar roll; π is upside down", unit="rad", low=-6.3, high=6.3)
    pitch: float = setting(0.0, "lidar pitch", unit="rad", low=-6.3, high=6.3)
    yaw: float = setting(0.0, "lidar yaw", unit="rad", low=-6.3, high=6.3)


@dataclass(frozen=True, kw_only=True)
class Lidar(Mount):
    beams: int = setting(360, "beams in a scan", low=8, high=MAX_BEAMS)
    field_of_view: float = setting(math.tau, "angle the beams span", unit="rad", low=0.1, high=6.3)
    range_min: float = setting(0.1, "shortest range it measures", unit="m", low=0, high=5)
    range_max: float = setting(8.0, "longest range it measures", unit="m", low=0.5, high=200)
    rate: float = setting(10.0, "scans a second, which is also the control rate", unit="Hz", low=1, high=100)
    noise: float = setting(0.01, "standard deviation of a range", unit="m", low=0, high=0.5)
    dropout: float = setting(0.01, "share of beams that return nothing", low=0, high=0.9)
    mask_body: bool = setting(True, "ignore hits inside the body's outline")
    self_hits: tuple[tuple[float, float, float], ...] = setting(
        (), "sectors where it sees the robot: [from, to, range], counter-clockwise in its own frame"
    )

    @property
    def angle_increment(self) -> float:
        full_circle = self.field_of_view > math.tau - 0.01
        return math.tau / self.beams if full_circle else self.field_of_view / (self.beams - 1)

    @property
    def angles(self) -> Array:
        """The simulated beams' angles in the lidar's own frame."""
        return -min(self.field_of_view, math.tau) / 2 + self.angle_increment * np.arange(self.beams)


@dataclass(frozen=True, kw_only=True)
class Robot(BaseSettings):
    """The body is a rectangle with rounded corners, or a `footprint`, which that rectangle then encloses.

    The base origin is midway between the wheels.
    """

    name: str = setting("scout", "name shown in reports")
    length: float = setting(0.42, "body length", unit="m", low=0.02, high=3)
    width: float = setting(0.36, "body width", unit="m", low=0.02, high=3)
    corner_radius: float = setting(0.0, "half the width makes a round body", unit="m", low=0, high=1.5)
    centre: float = setting(0.0, "body centre ahead of the base origin", unit="m", low=-1.5, high=1.5)
    footprint: tuple[tuple[float, float], ...] = setting(
        (), "the body's corners [x, y], which overrule the four above", unit="m", low=-3, high=3
    )
    assumed_body: bool = setting(False, "the body is a guess, and good for shadow only")
    max_speed: float = setting(0.8, "top speed", unit="m/s", low=0.01, high=10)
    max_turn_rate: float = setting(1.8, "top turn rate", unit="rad/s", low=0.01, high=20)
    max_acceleration: float = setting(1.5, "speeding up and braking", unit="m/s²", low=0.05, high=100)
    max_turn_acceleration: float = setting(5.0, "change of turn rate", unit="rad/s²", low=0.05, high=200)
    max_cornering: float = setting(100.0, "most speed times turn rate", unit="m/s²", low=0.05, high=100)
    command_timeout: float = setting(0.5, "how long a command is held; 0 is for ever", unit="s", low=0)
    delay: float = setting(0.05, "time until a command reaches the motors", unit="s", low=0, high=2)
    lag: float = setting(0.1, "time constant of the motors", unit="s", low=0, high=2)
    gain: float = setting(1.0, "speed reached over speed commanded", low=0.1, high=2)
    turn_gain: float | None = setting(None, "the same of the turn rate, if it differs", low=0.1, high=3)
    pivot: float = setting(0.0, "it turns about a point this far ahead", unit="m", low=-1, high=1)
    slip: float = setting(0.02, "mean share of wheel travel that is lost", low=0, high=0.5)
    gyro: bool = setting(False, "odometry takes its heading from a gyro, and not from the wheels")
    lidar: Lidar = setting(Lidar(), "the lidar and its mount")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.footprint:
            self._enclose(polygon.checked_corners(np.array(self.footprint)))
            super().__post_init__()
        if self.corner_radius > min(self.length, self.width) / 2:
            raise ScoutError("corner_radius must be at most half the body's length and width")

    def _enclose(self, corners: Array) -> None:
        back, front, width = corners[:, 0].min(), corners[:, 0].max(), 2 * np.abs(corners[:, 1]).max()
        box = {"length": front - back, "width": width, "centre": (front + back) / 2, "corner_radius": 0}
        for name, value in box.items():
            object.__setattr__(self, name, round(value, 9))
        fills_it = math.isclose(polygon.area(corners), self.length * self.width)  # a rectangle is quicker
        object.__setattr__(self, "footprint", () if fills_it else corners.tolist())

    @property
    def period(self) -> float:
        return 1 / self.lidar.rate

    @property
    def limits(self) -> Array:
        return np.array([self.max_speed, self.max_turn_rate])

    @cached_property
    def accelerations(self) -> Array:
        return np.array([self.max_acceleration, self.max_turn_acceleration])

    @cached_property
    def gains(self) -> Array:
        return np.array([self.gain, self.turn_gain or self.gain])

    @property
    def reaction_time(self) -> float:
        """Seconds from something's coming into view until the wheels answer."""
        return self.period + self.delay + self.lag

    @cached_property
    def core(self) -> tuple[float, float]:
        """Half-length and half-width of the rectangle that `corner_radius` pads out to the body."""
        return self.length / 2 - self.corner_radius, self.width / 2 - self.corner_radius

    @cached_property
    def radius(self) -> float:
        """The circle that the body sweeps when it turns on the spot."""
        if self.footprint:
            return max(math.hypot(*corner) for corner in self.footprint)
        return math.hypot(self.core[0] + abs(self.centre), self.core[1]) + self.corner_radius

    def clearance(self, x: Array, y: Array) -> Array:
        """Distance from the body to points in the base frame; negative inside it."""
        if self.footprint:
            return polygon.signed_distance(np.array(self.footprint), x, y)
        along, across = np.abs(x - self.centre) - self.core[0], np.abs(y) - self.core[1]
        inside = np.minimum(np.maximum(along, across), 0)
        along, across = np.maximum(along, 0), np.maximum(across, 0)
        return np.sqrt(along * along + across * across) + inside - self.corner_radius

    def outline(self) -> Array:
        """The body as a closed polygon (points, 2) in the base frame."""
        if self.footprint:
            return np.array([*self.footprint, self.footprint[0]])
        angles = np.linspace(0, math.pi / 2, 7) + math.pi / 2 * np.arange(4)[:, None]
        corners = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])[:, None] * self.core
        points = (corners + self.corner_radius * np.stack([np.cos(angles), np.sin(angles)], -1)).reshape(
            -1, 2
        )
        return np.vstack([points, points[:1]]) + np.array([self.centre, 0])


def load_robot(robot: "str | Path | Robot", base: Robot | None = None) -> Robot:
    """A built-in profile by name, a user's own by its file, or the body in a Nav2 parameter file.

    A file changes only what it states in `base`, which is what a model or a bag already says of the robot. A
    built-in profile states all but how this very robot's lidar was found to be mounted.
    """
    if isinstance(robot, Robot):
        return robot
    if str(robot) in BUILT_IN:
        profile = Robot.read(BUILT_IN[str(robot)])
        if base is None or not (base.assumed_body or base.name == profile.name):
            return profile
        return replace(
            profile,
            lidar=replace(profile.lidar, **vars(base.lidar.only(Mount)), self_hits=base.lidar.self_hits),
        )
    path = Path(robot).expanduser()
    if not path.suffix and not path.is_file():
        raise ScoutError(f"unknown robot {str(robot)!r}; give a YAML file or {suggest(str(robot), BUILT_IN)}")
    return Robot.read(path, lambda stated: _changed(base or Robot(), in_own_terms(stated)))


def stored_robot(values: Json) -> Robot:
    """A profile from a model, a result or a bag. Version 1 marked an assumed body only by its name."""
    if "assumed_body" not in values and values.get("name") == "recorded robot":
        values = values | {"assumed_body": True, "lidar": values["lidar"] | {"mask_body": True}}
    return Robot.parse(values)


def _changed(base: Robot, stated: Json) -> Json:
    values = base.as_json()
    if {"length", "width"} <= stated.keys() or stated.get("footprint"):
        values["assumed_body"] = False
    if {"length", "width", "centre", "corner_radius"} & stated.keys():
        values["footprint"] = []
    if isinstance(stated.get("lidar"), dict):
        stated = stated | {"lidar": values["lidar"] | stated["lidar"]}
    return values | stated
