"""Scans become fixed angular bins in the base frame; nothing downstream sees a beam index.

A bin holds the distance from the base origin to its nearest hit, +inf where the lidar looked and
nothing came back, and NaN where it cannot see. Bin 0 is centred straight ahead; they run counter-clockwise.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from transforms3d.euler import euler2mat

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import wrap
from scout_learn.core.robot import MAX_BEAMS, Robot
from scout_learn.core.types import Array

BINS = 120
BIN_WIDTH = math.tau / BINS
BIN_ANGLES = wrap(BIN_WIDTH * np.arange(BINS))
MIRRORED_BINS = -np.arange(BINS) % BINS

_NOTHING = np.float32(1e6)  # stands for +inf while a beam still needs a direction
# The extra hundredth keeps half-degree beams off the edges, where rounding would pick their bin.
_BIN_OFFSET = np.float32(BINS + 0.51)
_BINS_A_RADIAN = np.float32(1 / BIN_WIDTH)
_FILL_PASSES = 2  # holes up to twice this many bins wide take their neighbours' range
_ROWS_AT_ONCE = 64  # keeps the temporaries in cache


class ScanBinner:
    """Bins scans whose beams lie at `angles` in the lidar's frame: (beams,), or (scans, beams) if they vary.

    Pad short scans with the angle and range of their last beam.
    """

    def __init__(self, robot: Robot, angles: Array, range_min: float, range_max: float) -> None:
        if angles.shape[-1] > MAX_BEAMS:
            raise ScoutError(f"a scan has {angles.shape[-1]} beams; the limit is {MAX_BEAMS}")
        lidar = robot.lidar
        axes = euler2mat(lidar.roll, lidar.pitch, lidar.yaw)
        cos, sin = np.cos(angles), np.sin(angles)
        dx, dy, dz = (row[0] * cos + row[1] * sin for row in axes)
        own = np.zeros(angles.shape)
        for start, end, distance in lidar.self_hits:
            own[(angles - start) % math.tau <= (end - start) % math.tau] = distance
        farthest = np.full(angles.shape, range_max if range_max > 0 else _NOTHING)
        if lidar.z > 0:  # a tilted lidar's hits on the floor are no obstacle
            farthest = np.minimum(farthest, 0.9 * lidar.z / np.maximum(-dz, 1e-9))
        self._robot = robot
        self._range_min = np.float32(max(range_min, 0.01))
        # The shift puts a beam that points straight back at +π, however its angle was rounded.
        bearing = wrap(np.arctan2(dy, dx) - 1e-4) + 1e-4
        # Equal ranges are common. This picks among them by direction, which no mount changes.
        tie_break = 1e-4 * ((bearing + 1e-4) % math.tau)
        columns = [dx, dy, own, farthest, bearing, tie_break]
        self._beams = np.array(columns, np.float32).reshape(len(columns), -1, angles.shape[-1])
        # Hits beyond this are neither too close nor the robot itself, and need no second look.
        self._suspect = np.float32(max(robot.radius + math.hypot(lidar.x, lidar.y), own.max(), range_min))

    def __call__(self, ranges: Array) -> Array:
        """Ranges (scans, beams) as the driver sent them → (scans, BINS) float32."""
        return self.with_nearest(ranges)[0]

    def with_nearest(self, ranges: Array) -> tuple[Array, Array]:
        """The bins, and the lidar's nearest hit (scans, 2) as a range and a bearing from straight ahead."""
        if len(ranges) <= _ROWS_AT_ONCE:
            return self._bin(ranges, self._beams)
        blocks = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(ranges), _ROWS_AT_ONCE)]
        shared = self._beams.shape[1] == 1
        bins, nearest = zip(
            *(self._bin(ranges[b], self._beams if shared else self._beams[:, b]) for b in blocks), strict=True
        )
        return np.concatenate(bins), np.concatenate(nearest)

    def _bin(self, ranges: Array, beams: Array) -> tuple[Array, Array]:
        dx, dy, own, farthest, bearing, tie_break = beams
        lidar, rows = self._robot.lidar, np.arange(len(ranges))
        # Drivers say "no return" as 0, +inf or NaN. Only -inf means "too close".
        ranges = np.where((ranges <= farthest) & (ranges != 0), ranges, _NOTHING)
        if lidar.self_hits:  # a post too near to measure gives no return, and hides what is behind it
            ranges = np.where((own > 0) & (ranges == _NOTHING), own, ranges)
        masked = self._clean_near_hits(ranges, beams) if np.count_nonzero(ranges <= self._suspect) else None
        x, y = ranges * dx + np.float32(lidar.x), ranges * dy + np.float32(lidar.y)
        index = (np.arctan2(y, x) * _BINS_A_RADIAN + _BIN_OFFSET).astype(np.intp)
        index += 2 * BINS * rows[:, None]
        squared = x * x + y * y
        if masked is not None:
            squared[masked] = ranges[masked] = np.inf
        least = np.full((len(ranges), 2 * BINS), np.inf, np.float32)  # two turns, folded below
        np.minimum.at(least.ravel(), index.ravel(), squared.ravel())
        binned = np.sqrt(np.minimum(least[:, :BINS], least[:, BINS:]))
        if np.count_nonzero(binned == np.inf):
            binned = _fill_holes(binned)
        binned[binned > _NOTHING / 100] = np.inf
        beam = (ranges + tie_break).argmin(axis=1)
        return binned, np.array([ranges[rows, beam], bearing[rows % len(bearing), beam]]).T

    def _clean_near_hits(self, ranges: Array, beams: Array) -> tuple[Array, Array]:
        """Gives "too close" a range, in place, and returns the indices of hits on the robot itself."""
        robot, lidar = self._robot, self._robot.lidar
        rows, columns = np.divmod((ranges <= self._suspect).ravel().nonzero()[0], ranges.shape[1])
        near, (dx, dy, own) = ranges[rows, columns], beams[:3, rows % beams.shape[1], columns]
        too_close = near == -np.inf
        ranges[rows, columns] = near = np.where(
            too_close, self._range_min, np.where(near < 0.01, _NOTHING, near)
        )
        masked = near <= own
        if lidar.mask_body:
            # Shallow hits stay: with range noise they may be a real object that touches the body.
            masked |= (robot.clearance(near * dx + lidar.x, near * dy + lidar.y) < -0.02) & ~too_close
        return rows[masked], columns[masked]


def _fill_holes(binned: Array) -> Array:
    """Bins with no beam (+inf here) take the nearer neighbour's range; wide holes become NaN."""
    for _ in range(_FILL_PASSES):
        ring = np.concatenate([binned[:, -1:], binned, binned[:, :1]], axis=1)
        binned = np.where(binned == np.inf, np.minimum(ring[:, :-2], ring[:, 2:]), binned)
    return np.where(binned == np.inf, np.float32(np.nan), binned)


@lru_cache(maxsize=8)
def _binner(robot: Robot, first: float, step: float, beams: int, low: float, high: float) -> ScanBinner:
    return ScanBinner(robot, first + step * np.arange(beams), low, high)


def read_message(scan: Any, robot: Robot) -> tuple[Array, Array]:
    """`with_nearest` for one object with LaserScan's fields. A scan with no usable geometry sees nothing."""
    ranges = np.asarray(scan.ranges, np.float32)
    first, step = scan.angle_min, scan.angle_increment
    if not len(ranges) or not step or not math.isfinite(first + step):
        return np.full((1, BINS), np.nan, np.float32), np.array([[np.inf, 0]], np.float32)
    low = scan.range_min if math.isfinite(scan.range_min) else 0.0
    high = scan.range_max if math.isfinite(scan.range_max) else 0.0
    return _binner(robot, first, step, len(ranges), low, high).with_nearest(ranges[None])


def coverage(robot: Robot) -> Array:
    """Which bins (BINS,) the profile's lidar can see."""
    lidar = robot.lidar
    binner = ScanBinner(robot, lidar.angles, lidar.range_min, lidar.range_max)
    return ~np.isnan(binner(np.full((1, lidar.beams), np.inf, np.float32))[0])
