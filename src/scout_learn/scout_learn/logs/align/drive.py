"""A bag on one clock: where it breaks, how its base held commands, and where the robot was at each scan."""

import json
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot, load_robot, stored_robot
from scout_learn.core.sensing.odometry import is_leap, motion_between
from scout_learn.core.types import Array
from scout_learn.logs.align.clocks import align
from scout_learn.logs.align.commands import measure_hold
from scout_learn.logs.align.recording import (
    Stream,
    frame_name,
    has_geometry,
    read_recording,
)
from scout_learn.logs.align.senders import keep_one_sender, require_one_path
from scout_learn.logs.align.series import latest_or_first, longest_step, period, pose_at, stretches
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.settings import BagSettings

NO_COMMANDS = "has no Twist or TwistStamped commands; record cmd_vel too"


class Hold(NamedTuple):
    seconds: float  # inf if the base drives on
    source: str


class OdometryAtScans(NamedTuple):
    pose: Array
    velocity: Array  # the last one reported, as a pilot would have it
    stretch: Array  # which of the odometry's; -1 where there is none


class Drive:
    """`roles` are those of `topics.ROLES` that the caller needs; no other topic is decoded."""

    def __init__(self, bag: Bag, settings: BagSettings, roles: Sequence[str]) -> None:
        self.bag, self.settings, self.recording = bag, settings, read_recording(bag, settings, roles)
        self.note = bag.note
        self.clock = align(self.recording, partial(keep_one_sender, note=bag.note))
        self.streams = self.recording.streams

    def require_scans(self) -> None:
        if "scan" not in self.streams:
            raise ScoutError("has no LaserScan messages; record scan too")
        if not has_geometry(self.streams["scan"].values).any():
            raise ScoutError("has only scans without beams or angles; check the lidar's driver")
        frames = self.streams["scan"].frames
        if frames is not None and len(names := {frame_name(frame) for frame in set(frames.tolist())}) > 1:
            raise ScoutError(
                f"mixes the lidars {' and '.join(sorted(names)[:2])} on one topic; give each its own"
            )

    @cached_property
    def profile(self) -> Robot | None:
        """The robot that the user named or, failing that, that the bag names."""
        return load_robot(self.settings.robot) if self.settings.robot else self.recorded_profile

    @cached_property
    def recorded_profile(self) -> Robot | None:
        if "profile" not in self.streams:
            return None
        try:
            return stored_robot(dict(json.loads(self.streams["profile"].values[-1])))
        except (ValueError, TypeError, RecursionError) as error:
            raise ScoutError(
                f"its robot_profile cannot be read ({error}); name the robot with --robot"
            ) from error

    @cached_property
    def resets(self) -> Array:
        """The times at which the odometry leaps."""
        odometry = self.streams.get("odom")
        return odometry.time[_leaps(odometry)] - 1e-3 if odometry else np.zeros(0)

    @cached_property
    def odometry(self) -> list[Stream]:
        """Unbroken stretches."""
        return self._unbroken(self.streams["odom"]) if "odom" in self.streams else []

    @cached_property
    def ground_truth(self) -> list[Stream]:
        return self._unbroken(self.streams["pose"]) if "pose" in self.streams else []

    @cached_property
    def outages(self) -> Array:
        """The times at which every sensor fell silent, so that commands too may have gone unrecorded."""
        sensors = [self.streams[role].time for role in ("scan", "odom", "pose") if role in self.streams]
        times, longest = np.sort(np.concatenate(sensors)), min(map(longest_step, sensors))
        return np.union1d(times[:-1][np.diff(times) > longest] + longest / 2, self.clock.jumps)

    @cached_property
    def hold(self) -> Hold:
        if self.settings.command_hold is not None:
            return Hold(self.settings.command_hold or np.inf, "as given")
        sent = self.streams.get("applied")
        measured = measure_hold(sent, self.odometry or self.ground_truth) if sent else None
        stated = (self.profile.command_timeout or np.inf) if self.profile else None
        if stated and (measured is None or np.isclose(measured, stated, atol=0.2)):
            return Hold(stated, "from the profile")
        return Hold(measured, "as measured") if measured else Hold(np.inf, "assumed")

    @cached_property
    def odometry_at_scans(self) -> OdometryAtScans:
        times = self.streams["scan"].time
        state = OdometryAtScans(
            np.full((len(times), 3), np.nan), np.zeros((len(times), 2)), np.full(len(times), -1)
        )
        slack = max(period(self.streams["odom"].time), 0.05) if self.odometry else 0
        for number, stretch in enumerate(self.odometry):
            # A scan between two stretches is not given to the second before its time.
            follows = number and stretch.time[0] - self.odometry[number - 1].time[-1] < 2 * slack
            span = stretch.time[0] - (1e-3 if follows else slack), stretch.time[-1] + slack
            inside = slice(*np.searchsorted(times, span))
            state.pose[inside] = pose_at(stretch.time, stretch.values, times[inside])
            state.velocity[inside] = stretch.values[latest_or_first(stretch.time, times[inside]), 3:]
            state.stretch[inside] = number
        return state

    @cached_property
    def has_odometry(self) -> bool:
        return "scan" in self.streams and bool(np.mean(self.odometry_at_scans.stretch >= 0) >= 0.5)

    @cached_property
    def runs(self) -> Array:
        """A number for each scan, which changes wherever the scans or the odometry break."""
        stretch = self.odometry_at_scans.stretch
        return np.cumsum(self.breaks(self.streams["scan"], self.resets) | (np.diff(stretch, prepend=-1) != 0))

    def breaks(self, stream: Stream, cuts: Array) -> Array:
        """The rows that follow a gap, a jump of the clock or one of `cuts`."""
        crossed = np.searchsorted(np.union1d(cuts, self.clock.jumps), stream.time)
        return np.append(False, (np.diff(stream.time) > longest_step(stream.time)) | (np.diff(crossed) > 0))

    def _unbroken(self, poses: Stream) -> list[Stream]:
        require_one_path(poses)
        if not (later := np.diff(poses.time, prepend=-np.inf) > 0).all():
            poses = poses.take(later)
        parts = stretches(self.breaks(poses, np.zeros(0)) | _leaps(poses))
        return [poses.take(rows) for rows in parts if rows.stop - rows.start > 1]


def _leaps(poses: Stream) -> Array:
    """The rows that the robot cannot have driven to from the row before."""
    if len(poses) < 2:
        return np.zeros(len(poses), bool)
    moved = motion_between(poses.values[:-1, :3], poses.values[1:, :3])
    elapsed = np.maximum(np.diff(poses.time), max(period(poses.time), 1e-3))[:, None]
    fastest = np.quantile(moved / elapsed, 0.95, axis=0)
    if poses.values.shape[1] > 3:
        fastest = np.maximum(fastest, np.maximum(np.abs(poses.values[:-1, 3:]), np.abs(poses.values[1:, 3:])))
    return np.append(False, is_leap(moved, fastest, elapsed))
