"""A drive's scans, cut where it breaks and located."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from scout_learn.core.geometry import arc, to_world
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.logs.align.commands import TICK, as_held
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.recording import BEAMS, STEP, has_geometry
from scout_learn.logs.align.series import latest, period, stretches
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.place.sweeps import Sweeps, read_sweeps
from scout_learn.logs.place.tracking import Guide, Timing, Track, find_timing, follow

MOST_SCANS = 12_000
_FASTEST = 12.0  # scans a second that are used
_BLOCK = 1000  # scans that are kept or passed over together, in a drive with too many
_FEWEST_SCANS = 10
_LOST, _LOST_FOR = 0.6, 5  # share of the usual fit, over this many scans


class Run(NamedTuple):
    rows: Array  # of the drive's scans
    track: Track
    odometry: Guide | None
    timing: Timing


def locate_scans(bag: Bag, drive: Drive, robot: Robot, wanted: Array) -> list[Run]:
    """Of a very long drive, only blocks spread over it: first those with `wanted` (scans,) in them."""
    scans = drive.streams["scan"]
    parts = _choose_scans(drive, wanted)
    if not parts:
        return []
    everything = read_sweeps(bag, scans.take(np.concatenate(parts)), robot)
    ends = np.cumsum([len(rows) for rows in parts])
    sweeps = [everything.take(slice(end - len(rows), end)) for rows, end in zip(parts, ends, strict=True)]
    odometry = [_odometry(drive, rows[0]) for rows in parts]
    guides = [guide or _stand_in(drive, part) for guide, part in zip(odometry, sweeps, strict=True)]
    turns = np.median(np.abs(scans.values[:, STEP]) * scans.values[:, BEAMS]) / (2 * np.pi)
    busiest = int(np.argmax([np.abs(g.turns(s.time)).sum() for g, s in zip(guides, sweeps, strict=True)]))
    timing = find_timing(sweeps[busiest], guides[busiest], turns * period(scans.time))
    runs = []
    for rows, part, guide, wheels in zip(parts, sweeps, guides, odometry, strict=True):
        track = follow(part, guide, timing)
        runs += [Run(rows[found], track.take(found), wheels, timing) for found in _found(track.fits)]
    return runs


def _found(fits: Array) -> list[slice]:
    """The stretches between those in which the scans fit nothing, as when the robot is picked up."""
    lost = median_filter(fits, _LOST_FOR, mode="mirror") < _LOST * np.median(fits)
    parts = stretches(np.diff(lost, prepend=False))
    return [part for part in parts if not lost[part.start] and part.stop - part.start >= _FEWEST_SCANS]


def spread(wanted: list[bool], most: int) -> Array:
    """At most this many indices, in order: the `wanted` ones, and others that lie evenly between."""
    rank = np.arange(len(wanted)) * 0.618034 % 1  # any first few multiples of the golden ratio lie evenly
    return np.sort(np.argsort(rank - wanted)[:most])


def _choose_scans(drive: Drive, wanted: Array) -> list[Array]:
    """The rows of each unbroken run."""
    scans, stretch = drive.streams["scan"], drive.odometry_at_scans.stretch
    run = np.cumsum(drive.breaks(scans, drive.resets) | (np.diff(stretch, prepend=stretch[0]) != 0))
    usable = has_geometry(scans.values) & (np.diff(scans.time, prepend=-np.inf) > 0)
    rows = np.flatnonzero(usable & ((stretch >= 0) | (not drive.has_odometry)))
    rows = rows[:: int(np.ceil(1 / (_FASTEST * max(period(scans.time[rows]), 1e-3))))]
    blocks = [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]
    kept = spread([wanted[block].max() for block in blocks], MOST_SCANS // _BLOCK)
    places = np.flatnonzero(np.isin(np.arange(len(rows)) // _BLOCK, kept))
    rows = rows[places]
    parts = stretches((np.diff(run[rows], prepend=-1) != 0) | (np.diff(places, prepend=-1) > 1))
    return [rows[part] for part in parts if part.stop - part.start >= _FEWEST_SCANS]


def _odometry(drive: Drive, row: int) -> Guide | None:
    if not drive.has_odometry:
        return None
    stretch = drive.odometry[drive.odometry_at_scans.stretch[row]]
    return Guide(stretch.time, stretch.values[:, :3])


def _stand_in(drive: Drive, sweeps: Sweeps) -> Guide:
    """In place of odometry: a first match of the scans, which starts from the commands if there are any."""
    commanded = None
    if "applied" in drive.streams:
        times, commands = as_held(drive.streams["applied"], drive.hold.seconds, drive.outages)
        ticks = np.arange(sweeps.time[0], sweeps.time[-1] + TICK, TICK)
        steps = arc(np.nan_to_num(np.vstack([commands, [0, 0]]))[latest(times, ticks)], TICK)
        headings = np.cumsum(steps[:, 2])
        moves = to_world(np.outer(headings - steps[:, 2], [0, 0, 1]), steps)
        commanded = Guide(ticks + TICK, np.column_stack([np.cumsum(moves, axis=0), headings]))
    return Guide(sweeps.time, follow(sweeps, commanded, Timing()).poses)
