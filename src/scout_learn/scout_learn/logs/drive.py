"""A recording on one clock, cut into episodes: which scans can be learnt from, and why the others cannot."""

import json
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import between
from scout_learn.core.records import Motion
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.types import Array
from scout_learn.logs import commands
from scout_learn.logs.clocks import align
from scout_learn.logs.recording import RETURNS, Recording, Stream, has_geometry
from scout_learn.logs.series import latest, period, pose_at, stretches
from scout_learn.logs.settings import BagSettings

_LEAP = np.array([0.15, 0.3])  # m and rad between two poses, beyond what the speed explains
_LAST_WORD = 0.5  # s for which the last command of all still counts as driving


class Hold(NamedTuple):
    seconds: float  # inf if the base drives on
    source: str


class OdometryAtScans(NamedTuple):
    pose: Array
    velocity: Array  # the last one reported, as a pilot would have it
    stretch: Array  # which of the odometry's; -1 where there is none


class Labels(NamedTuple):
    rows: Array  # of the scans that can be learnt from
    commands: Array
    episode: Array
    lost: dict[str, float]  # s of scans, by reason
    seconds: float
    reply_time: float | None


class Drive:
    def __init__(self, recording: Recording, settings: BagSettings) -> None:
        self.recording, self.settings = recording, settings
        self.clock = align(recording)
        self.streams = recording.streams

    @cached_property
    def profile(self) -> Robot | None:
        """The robot that the user named or, failing that, that the bag names."""
        if self.settings.robot:
            return load_robot(self.settings.robot)
        if "profile" not in self.streams:
            return None
        try:
            return Robot.parse(dict(json.loads(self.streams["profile"].values[-1])))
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
    def outages(self) -> Array:
        """The times at which every sensor fell silent, so that commands too may have gone unrecorded."""
        sensors = [self.streams[role].time for role in ("scan", "odom", "pose") if role in self.streams]
        times, longest = np.sort(np.concatenate(sensors)), min(map(_longest_step, sensors))
        return np.union1d(times[:-1][np.diff(times) > longest] + longest / 2, self.clock.jumps)

    @cached_property
    def hold(self) -> Hold:
        if self.settings.command_hold is not None:
            return Hold(self.settings.command_hold or np.inf, "as given")
        poses = self.odometry or (self._unbroken(self.streams["pose"]) if "pose" in self.streams else [])
        measured = (
            commands.measure_hold(self.streams["applied"], poses) if "applied" in self.streams else None
        )
        stated = (self.profile.command_timeout or np.inf) if self.profile else None
        if stated and (measured is None or np.isclose(measured, stated, atol=0.3)):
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
            state.velocity[inside] = stretch.values[np.maximum(latest(stretch.time, times[inside]), 0), 3:]
            state.stretch[inside] = number
        return state

    @cached_property
    def has_odometry(self) -> bool:
        return "scan" in self.streams and bool(np.mean(self.odometry_at_scans.stretch >= 0) >= 0.5)

    @cached_property
    def labels(self) -> Labels:
        """The command that answered each scan, for the scans that show somebody driving."""
        scans, sent, state = self.streams["scan"], self.streams["command"], self.odometry_at_scans
        rows, held, reply_time = commands.answers(scans, sent)
        times, values = commands.as_held(sent, self.hold.seconds, self.outages)
        in_force = np.vstack([values, [np.nan, np.nan]])[latest(times, scans.heard)]
        label = np.where(held[:, None], in_force, sent.values[rows])
        undriven = (scans.heard > sent.heard[-1] + _LAST_WORD) & ~is_moving(state.velocity)
        episode = np.cumsum(self._breaks(scans, self.resets))
        others_driving = self._others_driving(rows)
        reasons = {
            "not driven by a human": others_driving,
            "no command in force": np.isnan(label[:, 0]),
            "idle at the ends": ~_between_first_and_last(
                (is_moving(label) & ~undriven) | others_driving, episode
            ),
            "the lidar saw nothing": ~has_geometry(scans.values) | (scans.values[:, RETURNS] == 0),
            "no odometry": (state.stretch < 0) & self.has_odometry,
        }
        step = period(scans.time)
        lasts = np.where(np.diff(episode, append=-1) == 0, np.diff(scans.time, append=0), step)
        usable, lost = np.ones(len(scans), bool), {}
        for reason, applies in reasons.items():
            lost[reason], usable = float(lasts[usable & applies].sum()), usable & ~applies
        lost["gaps in the scans"] = float(scans.time[-1] - scans.time[0] + step - lasts.sum())
        kept = np.flatnonzero(usable)
        anew = (np.diff(episode[kept]) > 0) | (np.diff(scans.time[kept]) > _longest_step(scans.time))
        episodes = np.append(0, np.cumsum(anew))[: len(kept)]
        lost = {reason: seconds for reason, seconds in lost.items() if seconds > 1e-3}
        return Labels(kept, label[kept], episodes, lost, float(lasts[kept].sum()), reply_time)

    def motion(self) -> list[Motion]:
        """The applied commands beside the best poses, from the first command of each unbroken stretch."""
        if "applied" not in self.streams:
            raise ScoutError("has no Twist or TwistStamped commands; record cmd_vel too")
        if not self.streams.keys() & {"pose", "odom"}:
            raise ScoutError("has no odometry; record odom too, or name a pose topic with --pose-topic")
        times, values = commands.as_held(self.streams["applied"], self.hold.seconds, self.outages)
        motions = []
        for poses in self._unbroken(self.streams["pose"]) if "pose" in self.streams else self.odometry:
            first, last = latest(times, poses.time[[0, -1]])
            first += first < 0 or np.isnan(values[first, 0])
            if first > last:
                continue
            when, what = np.maximum(times[first : last + 1], poses.time[0]), values[first : last + 1].copy()
            poses = poses.take(slice(latest(poses.time, when[:1])[0], None))
            if len(poses) > 1:
                what[commands.refused(when, what, poses)] = np.nan
                motions.append(Motion(when, what, poses.time, poses.values[:, :3]))
        if not any(is_moving(motion.commands).any() for motion in motions):
            raise ScoutError("shows no command that the robot obeyed; record while it drives")
        return motions

    def _others_driving(self, command_rows: Array) -> Array:
        """Scans whose answer came from the policy, or from nobody."""
        scans, sent, driver = self.streams["scan"], self.streams["command"], self.streams.get("driver")
        if driver is None:
            return np.zeros(len(scans), bool)
        # Whoever names the commands to clone has said who the teacher is.
        taught = driver.values != b"policy" if self.settings.command_topic else driver.values == b"human"
        taught = np.append(taught, False)
        wrong = ~taught[latest(driver.heard, scans.heard)]
        if not sent.topic.endswith("/cmd_vel_teleop"):  # the policy's commands may be on the same topic
            for moment in -0.02, 0.02:
                wrong |= ~taught[latest(driver.heard, sent.heard[command_rows] + moment)]
        return wrong

    def _breaks(self, stream: Stream, cuts: Array) -> Array:
        """The rows that follow a gap, a jump of the clock or one of `cuts`."""
        crossed = np.searchsorted(np.union1d(cuts, self.clock.jumps), stream.time)
        return np.append(False, (np.diff(stream.time) > _longest_step(stream.time)) | (np.diff(crossed) > 0))

    def _unbroken(self, poses: Stream) -> list[Stream]:
        if not (later := np.diff(poses.time, prepend=-np.inf) > 0).all():
            poses = poses.take(later)
        parts = stretches(self._breaks(poses, np.zeros(0)) | _leaps(poses))
        return [poses.take(rows) for rows in parts if rows.stop - rows.start > 1]


def is_moving(velocities: Array) -> Array:
    return (np.abs(velocities) > commands.AT_REST).any(axis=1)


def _longest_step(times: Array) -> float:
    """Anything longer is a gap."""
    return max(1.0, 5 * period(times))


def _leaps(poses: Stream) -> Array:
    """The rows that the robot cannot have driven to from the row before."""
    if len(poses) < 2:
        return np.zeros(len(poses), bool)
    steps = between(poses.values[:-1, :3], poses.values[1:, :3])
    moved = np.column_stack([np.hypot(steps[:, 0], steps[:, 1]), np.abs(steps[:, 2])])
    elapsed = np.maximum(np.diff(poses.time), max(period(poses.time), 1e-3))[:, None]
    fastest = np.quantile(moved / elapsed, 0.95, axis=0)
    if poses.values.shape[1] > 3:
        fastest = np.maximum(fastest, np.maximum(np.abs(poses.values[:-1, 3:]), np.abs(poses.values[1:, 3:])))
    return np.append(False, (moved > _LEAP + 2 * fastest * elapsed).any(axis=1))


def _between_first_and_last(active: Array, episode: Array) -> Array:
    """In each episode, the rows from its first active one to its last."""
    earlier = np.maximum.accumulate(np.where(active, episode, -1))
    later = np.minimum.accumulate(np.where(active, episode, episode[-1] + 1)[::-1])[::-1]
    return (earlier == episode) & (later == episode)
