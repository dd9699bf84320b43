"""A bag's scans one by one, each with the odometry and the goal that a live pilot would have had."""

import math
from collections.abc import Iterator
from types import SimpleNamespace as Fields
from typing import Any, NamedTuple

import numpy as np

from scout_learn.core.geometry import to_world
from scout_learn.core.types import Array
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.recording import BEAMS, Stream, frame_name
from scout_learn.logs.align.series import latest
from scout_learn.logs.binning import read_ranges
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.goals import find_goals

ROLES = ("scan", "odom", "goal_pose", "plan", "tf_static", "tf")


class Moment(NamedTuple):
    scan: Any  # with the fields of a LaserScan
    odom: Any  # with those of an Odometry; None before the first
    goal: tuple[float, float] | None  # in the odom frame
    resumed: bool  # nothing was recorded for a while before it


def moments(drive: Drive) -> Iterator[Moment]:
    scans, odometry = drive.streams["scan"], drive.streams.get("odom")
    newest = latest(odometry.received, scans.received) if odometry else np.full(len(scans), -1)
    resumed = np.diff(np.searchsorted(drive.outages, scans.time), prepend=0) > 0
    goals = _goals(drive)
    for row, ranges in enumerate(_in_time_order(drive, scans)):
        first, step, low, high = scans.values[row, :BEAMS].tolist()
        scan = Fields(angle_min=first, angle_increment=step, range_min=low, range_max=high)
        scan.header, scan.ranges = _header(drive.bag, scans, row), ranges[: int(scans.values[row, BEAMS])]
        odom = _odometry(drive.bag, odometry, newest[row]) if odometry and newest[row] >= 0 else None
        x, y = goals[row].tolist()
        yield Moment(scan, odom, None if math.isnan(x) else (x, y), bool(resumed[row]))


def _in_time_order(drive: Drive, scans: Stream) -> Iterator[Array]:
    """Each scan's ranges. Those that the file holds too early wait for their turn."""
    waiting: dict[int, Array] = {}
    due = 0
    for rows, ranges in read_ranges(drive, scans):
        waiting.update(zip(rows.tolist(), ranges, strict=True))
        while due in waiting:
            yield waiting.pop(due)
            due += 1


def _goals(drive: Drive) -> Array:
    state = drive.odometry_at_scans
    goals, rows = np.full((len(state.pose), 2), np.nan), np.flatnonzero(state.stretch >= 0)
    goals[rows] = to_world(state.pose[rows], next(iter(find_goals(drive, rows).values())))
    return goals


def _header(bag: Bag, stream: Stream, row: int) -> Any:
    assert stream.stamp is not None and stream.frames is not None
    stamp = Fields(sec=float(stream.stamp[row]) + bag.start / 1e9, nanosec=0)
    return Fields(stamp=stamp, frame_id=frame_name(stream.frames[row]))


def _odometry(bag: Bag, stream: Stream, row: int) -> Any:
    x, y, heading, speed, turn_rate = stream.values[row].tolist()
    orientation = Fields(x=0.0, y=0.0, z=math.sin(heading / 2), w=math.cos(heading / 2))
    pose = Fields(position=Fields(x=x, y=y), orientation=orientation)
    twist = Fields(linear=Fields(x=speed), angular=Fields(z=turn_rate))
    return Fields(header=_header(bag, stream, row), pose=Fields(pose=pose), twist=Fields(twist=twist))
