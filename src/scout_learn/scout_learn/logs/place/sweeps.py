"""Scans beam by beam, and where each beam started and pointed while the robot moved."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import beam_geometry, is_return
from scout_learn.core.types import Array
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.recording import BEAMS, FIRST_ANGLE, RANGE_MAX, RANGE_MIN, STEP, Stream
from scout_learn.logs.binning import read_ranges

_ENOUGH_BEAMS = 360  # a lidar with twice as many or more is thinned


class Rays(NamedTuple):
    """Each is (scans, beams). The starts are as precise as the poses, which may be far from their origin."""

    x: Array  # where the beam started
    y: Array
    cos: Array  # where it pointed
    sin: Array
    ranges: Array  # inf where nothing came back, and NaN where the beam says nothing

    @property
    def ends(self) -> Array:
        """(scans, beams, 2); NaN without a return."""
        ranges = np.where(self.ranges < np.inf, self.ranges, np.nan)
        return np.stack([self.x + ranges * self.cos, self.y + ranges * self.sin], axis=-1)

    def take(self, rows: Array | slice) -> "Rays":
        return Rays(*(column[rows] for column in self))


@dataclass(frozen=True)
class Sweeps:
    time: Array  # (N,) s
    ranges: Array  # (N, beams) as in `Rays`, level with the floor
    bearings: Array  # (N, beams) in the base frame, in the message's order
    lidar: tuple[float, float]  # its place in the base frame

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Array | slice) -> "Sweeps":
        return replace(self, time=self.time[rows], ranges=self.ranges[rows], bearings=self.bearings[rows])

    def rays(self, poses: Array, drifts: Array) -> Rays:
        """`poses` (N, 3) are at the middle beam, and `drifts` (N, 3) the step from the first to the last."""
        phase = np.linspace(-0.5, 0.5, self.ranges.shape[1], dtype=np.float32)
        x, y, heading = poses[:, [0]], poses[:, [1]], poses[:, [2]].astype(np.float32)
        forward, left, turn = drifts.T.astype(np.float32)[..., None]
        ahead = self.lidar[0] + phase * (forward - turn * self.lidar[1])
        aside = self.lidar[1] + phase * (left + turn * self.lidar[0])
        cos, sin, pointing = np.cos(heading), np.sin(heading), heading + phase * turn + self.bearings
        starts = x + cos * ahead - sin * aside, y + sin * ahead + cos * aside
        return Rays(*starts, np.cos(pointing), np.sin(pointing), self.ranges)


def read_sweeps(drive: Drive, scans: Stream, robot: Robot) -> Sweeps:
    usual = int(np.median(scans.values[:, BEAMS]))
    count = math.ceil(usual / max(usual // _ENOUGH_BEAMS, 1))
    ranges, bearings = np.empty((2, len(scans), count), np.float32)
    for rows, raw in read_ranges(drive, scans):
        summaries = scans.values[rows]
        beams = (np.arange(count) * summaries[:, [BEAMS]] / count).astype(int)
        angles = (summaries[:, [FIRST_ANGLE]] + summaries[:, [STEP]] * beams).astype(np.float32)
        limits = summaries[0, RANGE_MIN], summaries[0, RANGE_MAX] or np.inf
        ranges[rows], bearings[rows] = _levelled(np.take_along_axis(raw, beams, 1), angles, limits, robot)
    return Sweeps(scans.time, ranges, bearings, (robot.lidar.x, robot.lidar.y))


def _levelled(ranges: Array, angles: Array, limits: tuple[float, float], robot: Robot) -> tuple[Array, Array]:
    """Ranges and bearings in the base frame, without what the lidar saw of the robot and the floor."""
    lidar, returned = robot.lidar, is_return(ranges, max(limits[0], 0.01), limits[1])
    dx, dy, own, floor = beam_geometry(lidar, angles, np.inf)
    ranges = np.where(returned, ranges, np.inf)
    mute = np.where(returned, (ranges <= own) | (ranges > floor), own > 0)
    if lidar.mask_body and not robot.assumed_body:
        mute |= robot.clearance(ranges * dx + lidar.x, ranges * dy + lidar.y) < -0.02
    return np.where(mute, np.nan, ranges * np.hypot(dx, dy)), np.arctan2(dy, dx)
