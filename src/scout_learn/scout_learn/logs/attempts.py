"""Cuts a bag into its attempts at a goal. A goal that is streamed, or planned again and again, is one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scout_learn.core.control.errand import ARRIVAL_RADIUS
from scout_learn.core.control.request import STREAM
from scout_learn.core.control.route import LOOK_AHEAD
from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import to_local, to_world
from scout_learn.core.types import Array
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.frames import odom_frame_in
from scout_learn.logs.align.recording import Stream, frame_name
from scout_learn.logs.align.series import latest_or_first, longest_step, period

_MOMENT = 1.0  # s; a goal that is replaced sooner was never attempted


class Attempt(NamedTuple):
    start: float
    end: float  # when the next goal came
    odometry: Stream  # up to `end`, or to a reset
    remaining: Array  # m from each pose to the goal

    def arrival(self, tolerance: float) -> float | None:
        """When the robot came within `tolerance` of the goal. A round trip has to leave it first."""
        near = self.remaining <= tolerance
        rows = np.flatnonzero(near & np.logical_or.accumulate(~near))
        return float(self.odometry.time[rows[0]]) if len(rows) else None


class _Goals(NamedTuple):
    """A row for each goal message, and for the end of each plan."""

    heard: Array
    stamp: Array
    points: Array  # (N, 2)
    frames: Array
    planned: Array

    def take(self, rows: Array) -> "_Goals":
        return _Goals(*(column[rows] for column in self))


def find_attempts(drive: Drive, tolerance: float) -> Iterator[Attempt]:
    if "odom" not in drive.streams:
        raise ScoutError("has no Odometry messages, so it cannot show a run; record odom too")
    odometry, goals = drive.streams["odom"], _goals(drive)
    in_force = goals.take(latest_or_first(goals.heard, odometry.time))
    remaining = np.hypot(*(_in_odom(drive, in_force, odometry.time) - odometry.values[:, :2]).T)
    resets = np.union1d(drive.resets, drive.clock.jumps)
    starts = goals.heard[_begins_anew(drive, goals, resets, tolerance)]
    cuts, step = _cuts(odometry.time, resets, starts), period(odometry.time)
    # Where odometry ends, as when a simulator moves on, the robot has driven a little beyond its last pose.
    ends = np.append(cuts, len(odometry)) - 1
    remaining[ends] -= 2 * step * np.abs(odometry.values[ends, 3])

    moment = _MOMENT / max(step, 1e-3)  # in rows
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        first, last = np.searchsorted(odometry.time, [start, end])
        # A goal may be heard just before the reset that it came with.
        first = max([first, *cuts[cuts < min(first + moment, last)]])
        last = min([last, *cuts[cuts > first]])
        if last - first >= moment and (remaining[first:last] > tolerance).any():
            yield Attempt(start, end, odometry.take(slice(first, last)), remaining[first:last])


def _cuts(times: Array, resets: Array, starts: Array) -> Array:
    """The rows of odometry that follow a reset, or a silence that ends with a new goal."""
    after = np.flatnonzero(np.diff(times) > longest_step(times)) + 1
    new_goal = np.searchsorted(starts, times[after - 1]) < np.searchsorted(starts, times[after] + _MOMENT)
    return np.union1d(np.searchsorted(times, resets), after[new_goal])


def _goals(drive: Drive) -> _Goals:
    parts = []
    for role in {"goal_pose", "plan"} & drive.streams.keys():
        stream = drive.streams[role]
        if role == "plan":
            stream = stream.take(np.array([len(plan) > 0 for plan in stream.values]))
        assert stream.frames is not None and stream.stamp is not None
        points = np.array([one[-1] if role == "plan" else one[:2] for one in stream.values], float).reshape(
            -1, 2
        )
        frames = np.array([frame_name(frame) for frame in stream.frames], object)
        parts.append((stream.heard, stream.stamp, points, frames, np.full(len(stream), role == "plan")))
    if not sum(len(heard) for heard, *_ in parts):
        raise ScoutError("has no goals, so it holds no runs; record goal_pose or plan too")
    goals = _Goals(*map(np.concatenate, zip(*parts, strict=True)))
    own = (goals.frames == drive.recording.base_frame) & (goals.frames != "")  # as the robot then stood
    odometry = drive.streams["odom"]
    poses = odometry.values[latest_or_first(odometry.time, goals.heard[own]), :3]
    goals.points[own], goals.frames[own] = to_world(poses, goals.points[own]), ""
    return goals.take(np.argsort(goals.heard, kind="stable"))


def _in_odom(drive: Drive, goals: _Goals, at: Array) -> Array:
    points = goals.points.copy()
    for frame in set(goals.frames):
        rows = goals.frames == frame
        if (odom := odom_frame_in(drive.recording, frame, at[rows])) is None:
            raise ScoutError(
                f"has goals in {frame!r}, and no transform from there to odometry; record tf too"
            )
        points[rows] = to_local(odom, points[rows])
    return points


def _begins_anew(drive: Drive, goals: _Goals, resets: Array, tolerance: float) -> Array:
    """Which messages are new goals, and no repeats."""
    points, odometry = _in_odom(drive, goals, goals.heard), drive.streams["odom"]
    moved = np.hypot(*np.diff(points, axis=0).T)
    robot = odometry.values[latest_or_first(odometry.time, goals.heard[1:]), :2]
    under_way = np.hypot(*(points[:-1] - robot).T) > tolerance
    # A delay on the way to the recorder is no silence, where the stamps can tell.
    silence = np.where(np.diff(goals.stamp) > 0, np.diff(goals.stamp), np.diff(goals.heard))
    # A point that leads the robot along a route moves on, and a planner falls silent while it recovers.
    streamed = (silence < STREAM) & (moved < np.where(under_way, LOOK_AHEAD, ARRIVAL_RADIUS))
    replanned = goals.planned[1:] & under_way & (moved < tolerance)
    resets_heard = np.append(odometry.heard, np.inf)[np.searchsorted(odometry.time, resets)]
    reset = np.diff(np.searchsorted(resets_heard, goals.heard, side="right")) > 0
    return np.append(True, reset | ~(streamed | replanned))
