"""Scans become fixed angular bins in the base frame; nothing downstream sees a beam index.

A bin holds the distance from the base origin to its nearest hit, +inf where the lidar looked and
nothing came back, and NaN where it cannot see. Bin 0 is centred straight ahead; they run counter-clockwise.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import wrap
from scout_learn.core.robot import MAX_BEAMS, Lidar, Robot
from scout_learn.core.types import Array

BINS = 120
BIN_WIDTH = math.tau / BINS
BIN_ANGLES = wrap(BIN_WIDTH * np.arange(BINS))
BIN_DIRECTIONS = np.exp(1j * BIN_ANGLES).astype(np.complex64)
MIRRORED_BINS = -np.arange(BINS) % BINS

_NOTHING = np.float32(1e6)  # stands for +inf while a beam still needs a direction
# The extra hundredth keeps half-degree beams off the edges, where rounding would pick their bin.
_BIN_OFFSET = np.float32(BINS + 0.51)
_BINS_A_RADIAN = np.float32(1 / BIN_WIDTH)
_FOLDED = np.arange(2 * BINS) % BINS
_FILL_PASSES = 2  # holes up to twice this many bins wide take their neighbours' range
_BEAMS_AT_ONCE = 40_000  # keeps the temporaries in cache
_CELLS = 2048  # round the circle, in the table from a bearing to its beams
_BESIDE = math.radians(1)  # how far a remembered hit's bearing may be out


def bin_of(points: Array) -> Array:
    """The bin of each point x + iy. NaN is given bin 0."""
    position = np.arctan2(points.imag, points.real) * _BINS_A_RADIAN + _BIN_OFFSET
    return _FOLDED.take(np.fmax(position, 0).astype(np.intp))


def round_from(bins: Array, steps: Array) -> Array:
    """The bins that lie this many steps round the circle from these of all bins."""
    first = bins // BINS * BINS
    return first + _FOLDED.take(bins - first + steps)  # several times as fast as %


def flat_bins(bearings: Array, scans: int) -> Array:
    """The flat index in (scans, BINS) of bearings (scans, ...) within a full turn of straight ahead."""
    bins = (bearings * _BINS_A_RADIAN + _BIN_OFFSET).astype(np.int32)
    starts = np.arange(0, BINS * scans, BINS, dtype=np.int32).reshape(-1, *[1] * (bins.ndim - 1))
    return (bins - bins // BINS * BINS + starts).astype(np.intp)  # several times as fast as %


def is_return(ranges: Array, range_min: Any, range_max: Any) -> Array:
    """Which ranges stand for a hit. Only -inf means "too close".

    Drivers say "no return" as 0, +inf, NaN, the longest range, or an error code under the shortest.
    """
    return (ranges < range_max) & ((ranges >= range_min) | (ranges == -np.inf))


def beam_geometry(lidar: Lidar, angles: Array, range_max: float) -> tuple[Array, Array, Array, Array]:
    """Each beam's direction x, y in the base frame, and the ranges between which it sees the surroundings."""
    axes = euler2mat(lidar.roll, lidar.pitch, lidar.yaw).astype(np.result_type(angles, np.float32))
    cos, sin = np.cos(angles), np.sin(angles)
    dx, dy, dz = (row[0] * cos + row[1] * sin for row in axes)
    own, farthest = np.zeros_like(cos), np.full_like(cos, range_max if range_max > 0 else _NOTHING)
    for start, end, distance in lidar.self_hits:
        turned = angles - start
        own[turned - math.tau * np.floor(turned / math.tau) <= (end - start) % math.tau] = distance
    if lidar.z > 0:  # a tilted lidar's hits on the floor are no obstacle
        farthest = np.minimum(farthest, 0.9 * lidar.z / np.maximum(-dz, 1e-9))
    return dx, dy, own, farthest


def with_neighbours(ranges: Array, pick: Callable[[Array, Array], Array]) -> Array:
    """What `pick` makes of each bin (N, BINS) and the two beside it."""
    ring = np.concatenate([ranges[:, -1:], ranges, ranges[:, :1]], axis=1)
    return pick(pick(ring[:, :-2], ring[:, 2:]), ranges)


class Scan(NamedTuple):
    """A batch of scans, both as bins and as beams."""

    ranges: Array  # (N, BINS)
    nearest: Array  # (N, 2) range and bearing of the lidar's nearest hit
    hits: Array  # (N, BINS) the exact place x + iy of each bin's hit; NaN where it has none
    beams: Array  # (N, beams + 1) from the lidar; +inf where nothing was measured, and in the last column
    lidar: "ScanBinner"

    def towards(self, rows: Array, points: Array) -> tuple[Array, Array]:
        """Each point's distance from the lidar, and what the three beams round it (3, points) read."""
        points = points - self.lidar.place
        return np.abs(points), self.beams.take(self._beams_round(points) + rows * self.beams.shape[1])

    def covers(self, rows: Array, points: Array) -> Array:
        """Whether the lidar can see in the direction of each point."""
        aimed = (self._beams_round(points - self.lidar.place) < self.beams.shape[1] - 1).all(axis=0)
        return aimed & ~np.isnan(self.ranges[rows, bin_of(points)])

    def _beams_round(self, points: Array) -> Array:
        cells = (np.arctan2(points.imag, points.real) + np.float32(math.pi)) * np.float32(_CELLS / math.tau)
        return self.lidar.beams_round.take(cells.astype(np.intp), axis=1, mode="clip")


class ScanBinner:
    """Bins scans whose beams lie at `angles` in the lidar's frame: (beams,), or (scans, beams) if they vary.

    Pad short scans with the angle and range of their last beam.
    """

    def __init__(self, robot: Robot, angles: Array, range_min: float, range_max: float) -> None:
        if angles.shape[-1] > MAX_BEAMS:
            raise ScoutError(f"a scan has {angles.shape[-1]} beams; the limit is {MAX_BEAMS}")
        lidar = robot.lidar
        dx, dy, own, farthest = beam_geometry(lidar, angles, range_max)
        self._robot, self.place = robot, np.complex64(complex(lidar.x, lidar.y))
        self.range_min, self.range_max = np.float32(max(range_min, 0.01)), range_max or lidar.range_max
        # The shift puts a beam that points straight back at +π, however its angle was rounded.
        bearing = wrap(np.arctan2(dy, dx) - 1e-4) + 1e-4
        # Equal ranges are common. This picks among them by direction, which no mount changes.
        tie_break = 1e-4 * (bearing + 1e-4 + math.tau * (bearing < -1e-4))
        columns = [dx, dy, own, farthest, bearing, tie_break]
        self._beams = np.array(columns, np.float32).reshape(len(columns), -1, angles.shape[-1])
        # Hits beyond this are neither too close nor the robot itself, and need no second look.
        self._suspect = np.float32(max(robot.radius + math.hypot(lidar.x, lidar.y), own.max(), range_min))

    def __call__(self, ranges: Array) -> Array:
        """Ranges (scans, beams) as the driver sent them → (scans, BINS) float32."""
        return self.with_nearest(ranges)[0]

    def with_nearest(self, ranges: Array, details: tuple[Array, ...] = ()) -> tuple[Array, Array]:
        """The bins, and the lidar's nearest hit (scans, 2) as a range and a bearing from straight ahead.

        `details`, if given, are a `Scan`'s hits and beams, and are filled in.
        """
        ranges = np.asarray(ranges, np.float32)
        if len(ranges) <= (at_once := _BEAMS_AT_ONCE // ranges.shape[1]):
            return self._bin(ranges, self._beams, *details)
        shared, parts = self._beams.shape[1] == 1, []
        for start in range(0, len(ranges), at_once):
            rows = slice(start, start + at_once)
            beams = self._beams if shared else self._beams[:, rows]
            parts.append(self._bin(ranges[rows], beams, *(part[rows] for part in details)))
        bins, nearest = map(np.concatenate, zip(*parts, strict=True))
        return bins, nearest

    def read(self, ranges: Array) -> Scan:
        """All that a pilot needs of scans that share their angles."""
        hits = np.full((len(ranges), BINS), np.nan, np.complex64)
        beams = np.full((len(ranges), ranges.shape[1] + 1), np.inf, np.float32)
        return Scan(*self.with_nearest(ranges, (hits, beams)), hits, beams, self)

    def coverage(self, distance: float = np.inf) -> Array:
        return ~np.isnan(self(np.full((1, self._beams.shape[2]), distance, np.float32))[0])

    @cached_property
    def blind(self) -> Array:
        """The bins (BINS,) that no beam points into."""
        return ~self.coverage()

    @cached_property
    def beams_round(self) -> Array:
        """(3, cells): for each bearing from -π on, the nearest beam and one to each side, if any."""
        bearing = self._beams[4, 0].astype(float)
        order = np.argsort(bearing)
        ring = (bearing[order] + math.tau * np.arange(-1, 2)[:, None]).ravel()
        step = abs(wrap(bearing[len(bearing) // 2] - bearing[len(bearing) // 2 - 1]))
        wanted = (
            (np.arange(_CELLS + 1) + 0.5) * (math.tau / _CELLS)
            - math.pi
            + max(step, _BESIDE) * np.arange(-1, 2)[:, None]
        )
        nearest = np.searchsorted((ring[1:] + ring[:-1]) / 2, wanted)
        return np.where(np.abs(ring[nearest] - wanted) <= step, order[nearest % len(order)], len(order))

    def _bin(self, ranges: Array, beams: Array, *details: Array) -> tuple[Array, Array]:
        dx, dy, own, farthest, bearing, tie_break = beams
        lidar, rows = self._robot.lidar, np.arange(len(ranges))
        ranges = np.where(is_return(ranges, self.range_min, farthest), ranges, _NOTHING)
        if lidar.self_hits:  # a post too near to measure gives no return, and hides what is behind it
            ranges = np.where((own > 0) & (ranges == _NOTHING), own, ranges)
        masked = self._clean_near_hits(ranges, beams) if np.count_nonzero(ranges <= self._suspect) else None
        x, y = ranges * dx + np.float32(lidar.x), ranges * dy + np.float32(lidar.y)
        # From the origin, a beam has one bearing at any range.
        index = flat_bins(np.arctan2(y, x) if self.place else np.arctan2(dy, dx), len(ranges))
        squared = x * x + y * y
        if masked is not None:
            squared[masked] = ranges[masked] = np.inf
        least = np.full((len(ranges), BINS), np.inf, np.float32)
        # Positive floats are in the same order as their bits, and integers are quicker to compare.
        np.minimum.at(least.view(np.int32).ravel(), index.ravel(), squared.view(np.int32).ravel())
        if details:
            hits, readings = details
            found = ranges < _NOTHING
            np.copyto(readings[:, :-1], ranges, where=found & (ranges > self.range_min))
            winners = ((squared == least.take(index)) & found).ravel().nonzero()[0]
            places = x.take(winners) + y.take(winners) * np.complex64(1j)
            if masked is not None:
                places = self._at_worst(places, ranges.take(winners))
            hits.put(index.take(winners), places)
        binned = np.sqrt(least)
        if np.count_nonzero(binned == np.inf):
            binned = _fill_holes(binned)
        binned[binned > _NOTHING / 100] = np.inf
        beam = (ranges + tie_break).argmin(axis=1)
        return binned, np.array([ranges[rows, beam], bearing[rows % len(bearing), beam]]).T

    def _at_worst(self, places: Array, ranges: Array) -> Array:
        """What is too close to measure may be anywhere between the body and the shortest range."""
        room = np.maximum(self._robot.clearance(places.real, places.imag), 0) * (ranges <= self.range_min)
        return places - (places - self.place) * (room / ranges)

    def _clean_near_hits(self, ranges: Array, beams: Array) -> tuple[Array, Array]:
        """Gives "too close" a range, in place, and returns the indices of hits on the robot itself."""
        robot, lidar = self._robot, self._robot.lidar
        rows, columns = np.divmod((ranges <= self._suspect).ravel().nonzero()[0], ranges.shape[1])
        near, (dx, dy, own) = ranges[rows, columns], beams[:3, rows % beams.shape[1], columns]
        too_close = near == -np.inf
        ranges[rows, columns] = near = np.where(too_close, self.range_min, near)
        masked = near <= own
        if lidar.mask_body and not robot.assumed_body:
            # Shallow hits stay: with range noise they may be a real object that touches the body.
            masked |= (robot.clearance(near * dx + lidar.x, near * dy + lidar.y) < -0.02) & ~too_close
        return rows[masked], columns[masked]


def _fill_holes(binned: Array) -> Array:
    """Bins with no beam (+inf here) take the nearer neighbour's range; wide holes become NaN."""
    for _ in range(_FILL_PASSES):
        binned = np.where(binned == np.inf, with_neighbours(binned, np.minimum), binned)
    return np.where(binned == np.inf, np.float32(np.nan), binned)


@lru_cache(maxsize=8)
def _binner(robot: Robot, first: float, step: float, beams: int, low: float, high: float) -> ScanBinner:
    return ScanBinner(robot, first + step * np.arange(beams), low, high)


def read_message(scan: Any, robot: Robot) -> Scan:
    """One object with LaserScan's fields. A scan with no usable geometry sees nothing."""
    ranges = np.asarray(scan.ranges, np.float32)
    first, step = scan.angle_min, scan.angle_increment
    if not len(ranges) or not step or not math.isfinite(first + step):
        empty = _binner(robot, 0, 1, 1, 0, 0).read(np.zeros((1, 1), np.float32))
        return empty._replace(ranges=np.full((1, BINS), np.nan, np.float32))
    low = scan.range_min if math.isfinite(scan.range_min) else 0.0
    high = scan.range_max if math.isfinite(scan.range_max) else 0.0
    return _binner(robot, first, step, len(ranges), low, high).read(ranges[None])


def coverage(robot: Robot, distance: float = np.inf) -> Array:
    """Which bins (BINS,) the profile's lidar can see, among things this far from it."""
    lidar = replace(robot.lidar, mask_body=False)
    return ScanBinner(replace(robot, lidar=lidar), lidar.angles, 0, lidar.range_max).coverage(distance)
