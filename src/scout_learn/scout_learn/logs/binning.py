"""The scans' ranges, once the mount is known and so are the scans worth keeping."""

import math
from collections.abc import Iterator

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import MAX_BEAMS, Robot
from scout_learn.core.sensing.scan import BINS, ScanBinner
from scout_learn.core.types import Array
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.recording import (
    BEAMS,
    FIRST_ANGLE,
    NUMBER,
    RANGE_MAX,
    RANGE_MIN,
    STEP,
    Stream,
    has_geometry,
)
from scout_learn.logs.align.series import stretches
from scout_learn.logs.formats import cdr

_ANGLES_AT_ONCE = MAX_BEAMS  # keeps the temporaries in cache


def read_ranges(drive: Drive, scans: Stream) -> Iterator[tuple[Array, Array]]:
    """Rows of `scans` and their raw ranges, in blocks that each have the same range limits throughout."""
    order = np.argsort(scans.values[:, NUMBER])
    numbers, before = scans.values[order, NUMBER].astype(int), 0
    topics = [topic for topic in drive.bag.counts if topic[:2] == (scans.topic, cdr.SCAN)]
    for block in drive.recording.ranges or (batch.columns.ranges for batch in drive.bag.read(topics)):
        assert block is not None
        inside = slice(*np.searchsorted(numbers, [before, before + len(block)]))
        rows = order[inside]
        ranges = block if len(rows) == len(block) else block[numbers[inside] - before]
        before += len(block)
        limits = scans.values[rows, RANGE_MIN : RANGE_MAX + 1]
        for part in stretches(np.any(np.diff(limits, axis=0, prepend=limits[:1]), axis=1)):
            yield rows[part], ranges[part]
    if before <= numbers[-1]:
        raise ScoutError("changed while it was being read; try again")


def read_binned(drive: Drive, scans: Stream, robot: Robot) -> tuple[Array, Array]:
    """Each scan's bins and nearest hit; NaN if it has no beams."""
    bins, nearest = (np.full((len(scans), columns), np.nan, np.float32) for columns in (BINS, 2))
    known = np.flatnonzero(has_geometry(scans.values))
    for rows, ranges in read_ranges(drive, scans.take(known)):
        bins[known[rows]], nearest[known[rows]] = bin_scans(scans.values[known[rows]], ranges, robot)
    return bins, nearest


def bin_scans(summaries: Array, ranges: Array, robot: Robot) -> tuple[Array, Array]:
    """Scans with the same range limits, each by its own angles."""
    geometry = summaries[:, : BEAMS + 1]
    if (geometry == geometry[0]).all():
        return _binner(geometry[:1], ranges.shape[1], robot).with_nearest(ranges)
    parts = np.array_split(np.arange(len(ranges)), math.ceil(ranges.size / _ANGLES_AT_ONCE))
    binned = (_binner(geometry[rows], ranges.shape[1], robot).with_nearest(ranges[rows]) for rows in parts)
    bins, nearest = map(np.concatenate, zip(*binned, strict=True))
    return bins, nearest


def _binner(geometry: Array, width: int, robot: Robot) -> ScanBinner:
    beams = np.minimum(np.arange(width), geometry[:, [BEAMS]] - 1)
    angles = geometry[:, [FIRST_ANGLE]] + geometry[:, [STEP]] * beams
    return ScanBinner(robot, angles, geometry[0, RANGE_MIN], geometry[0, RANGE_MAX])
