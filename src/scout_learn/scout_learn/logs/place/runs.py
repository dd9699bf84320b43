"""A drive's scans, cut where it breaks and located."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.logs.align.commands import is_under_way
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.guides import Guide, commanded, odometry_at
from scout_learn.logs.align.recording import BEAMS, STEP
from scout_learn.logs.align.series import longest_step, period, scattered, stretches
from scout_learn.logs.place.sweeps import read_sweeps
from scout_learn.logs.place.tracking import Timing, Track, find_timing, follow

MOST_SCANS = 12_000
_FASTEST = 12.0  # scans a second that are used
_BLOCK = 1000  # scans that are kept or passed over together, in a drive with too many
FEWEST_SCANS = 10
_LOST, _LOST_FOR = 0.6, 5  # share of the usual fit, over this many scans
_LEAST_GRIP = 0.05  # with only scans to go by; a bare hall gives less, and hides how far the robot went


class Run(NamedTuple):
    rows: Array  # of the drive's scans
    track: Track
    odometry: Guide | None
    timing: Timing
    lost: bool  # the scans fit nothing, as when the robot is picked up

    def take(self, part: slice) -> "Run":
        return self._replace(rows=self.rows[part], track=self.track.take(part))


def locate_scans(drive: Drive, robot: Robot, trusted: Array, wanted: Array | bool = False) -> list[Run]:
    """The `trusted` scans. Of a very long drive, blocks spread over it: first those with any `wanted`."""
    scans, parts = drive.streams["scan"], _choose_scans(drive, trusted, wanted)
    if not parts:
        return []
    chosen = np.concatenate(parts)
    everything = read_sweeps(drive, scans.take(chosen), robot)
    sweeps = [everything.take(np.searchsorted(chosen, rows)) for rows in parts]
    wheels = [odometry_at(drive, rows[0]) for rows in parts]
    claimed = [own or commanded(drive, part.time) for own, part in zip(wheels, sweeps, strict=True)]
    guides = [
        own or Guide(part.time, follow(part, claim, Timing()).poses)
        for own, part, claim in zip(wheels, sweeps, claimed, strict=True)
    ]
    turns = np.median(np.abs(scans.values[:, STEP]) * scans.values[:, BEAMS]) / (2 * np.pi)
    busiest = int(np.argmax([np.abs(g.turns(s.time)).sum() for g, s in zip(guides, sweeps, strict=True)]))
    timing = find_timing(sweeps[busiest], guides[busiest], turns * period(scans.time))
    tracks = [follow(part, guide, timing) for part, guide in zip(sweeps, guides, strict=True)]
    runs = []
    for rows, track, own in zip(parts, tracks, wheels, strict=True):
        fits = track.fits if claimed[busiest] else track.fits * (track.grips > _LEAST_GRIP)
        lost = median_filter(fits, _LOST_FOR, mode="mirror") < _LOST * np.median(track.fits)
        runs += [
            Run(rows[part], track.take(part), own, timing, bool(lost[part.start]))
            for part in stretches(np.diff(lost, prepend=False))
            if part.stop - part.start >= FEWEST_SCANS
        ]
    return runs


def spread(priority: list[int], most: int) -> Array:
    """At most this many indices, in order: those of the highest priority, and among equals an even spread."""
    return np.sort(np.argsort(scattered(len(priority)) - priority)[:most])


def _choose_scans(drive: Drive, trusted: Array, wanted: Array | bool) -> list[Array]:
    """The rows of each unbroken run."""
    scans, (_, velocity, stretch) = drive.streams["scan"], drive.odometry_at_scans
    usable = trusted & (np.diff(scans.time, prepend=-np.inf) > 0)
    rows = np.flatnonzero(usable & ((stretch >= 0) | (not drive.has_odometry)))
    rows = rows[:: int(np.ceil(1 / (_FASTEST * max(period(scans.time[rows]), 1e-3))))]
    blocks, priority = np.arange(len(rows)) // _BLOCK, (2 * wanted + is_under_way(velocity))[rows]
    kept = spread([priority[blocks == block].max() for block in np.unique(blocks)], MOST_SCANS // _BLOCK)
    rows = rows[np.isin(blocks, kept)]
    skipped = np.diff(scans.time[rows], prepend=-np.inf) > longest_step(scans.time)
    parts = stretches((np.diff(drive.runs[rows], prepend=-1) != 0) | skipped)
    return [rows[part] for part in parts if part.stop - part.start >= FEWEST_SCANS]
