"""Poses that are roughly right from one moment to the next, from which matching starts."""

from typing import NamedTuple

import numpy as np

from scout_learn.core.geometry import arc, between, to_world
from scout_learn.core.types import Array
from scout_learn.logs.align.commands import TICK, as_held, in_force
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.series import pose_at


class Guide(NamedTuple):
    time: Array
    poses: Array

    def at(self, times: Array) -> Array:
        return pose_at(self.time, self.poses, times)

    def steps(self, start: Array, end: Array) -> Array:
        return between(self.at(start), self.at(end))

    def turns(self, times: Array) -> Array:
        return self.steps(times[:-1], times[1:])[:, 2]


def odometry_at(drive: Drive, row: int) -> Guide | None:
    """The unbroken stretch of odometry in which this scan lies."""
    if not drive.has_odometry:
        return None
    stretch = drive.odometry[drive.odometry_at_scans.stretch[row]]
    return Guide(stretch.time, stretch.values[:, :3])


def commanded(drive: Drive, times: Array) -> Guide | None:
    """The way that an ideal base would have gone between the first of these times and the last."""
    if "applied" not in drive.streams:
        return None
    sent, commands = as_held(drive.streams["applied"], drive.hold.seconds, drive.outages)
    ticks = np.arange(times[0], times[-1] + TICK, TICK)
    steps = arc(np.nan_to_num(in_force(sent, commands, ticks)), TICK)
    headings = np.cumsum(steps[:, 2])
    moves = to_world(np.outer(headings - steps[:, 2], [0, 0, 1]), steps)
    return Guide(ticks + TICK, np.column_stack([np.cumsum(moves, axis=0), headings]))
