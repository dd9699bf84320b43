"""Poses from the scans, for a dynamics fit that odometry would mislead."""

import numpy as np

from scout_learn.core.geometry import between, compose
from scout_learn.core.types import Array
from scout_learn.logs.align.guides import Guide
from scout_learn.logs.align.recording import Stream
from scout_learn.logs.place.runs import Run

_HORIZON = 15  # scans
_CLEARLY = 1.5 * _HORIZON**0.5  # more than errors that are random can add up to
_WORTH = 0.03  # share of the motion
_LEVER = np.array([1, 1, 0.3])  # a radian counts as this many metres


def matched_poses(runs: list[Run]) -> list[Stream]:
    """Nothing if odometry is as good."""
    runs = [run for run in runs if not run.lost and len(run.rows) > _HORIZON]
    if not runs or (runs[0].odometry and not _odometry_misleads(runs)):
        return []
    guides = [_corrected(run, run.odometry) if run.odometry else run.track.guide for run in runs]
    return [
        Stream("scans", poses, time, np.arange(len(time)), None, None, time, time) for time, poses in guides
    ]


def _odometry_misleads(runs: list[Run]) -> bool:
    """Whether odometry and the scans part steadily, and by enough to matter."""
    seen = [run.track.poses for run in runs]
    said = [run.odometry.at(run.track.sweeps.time + run.timing.offset) for run in runs if run.odometry]

    def steps(tracks: list[Array], scans: int) -> Array:
        return np.vstack([between(poses[:-scans], poses[scans:]) for poses in tracks]) * _LEVER

    noise, apart = (np.abs(steps(seen, scans) - steps(said, scans)).mean() for scans in (1, _HORIZON))
    return bool(apart > max(_CLEARLY * noise, _WORTH * np.abs(steps(said, _HORIZON)).mean()))


def _corrected(run: Run, odometry: Guide) -> Guide:
    """At odometry's own, often finer, times: a blend of where it leads from the scans on either side."""
    scanned = run.track.sweeps.time + run.timing.offset
    time = odometry.time[(scanned[0] < odometry.time) & (odometry.time < scanned[-1])]
    after = np.searchsorted(scanned, time)
    early, late = (compose(run.track.poses[i], odometry.steps(scanned[i], time)) for i in (after - 1, after))
    share = (time - scanned[after - 1]) / (scanned[after] - scanned[after - 1])
    return Guide(time, compose(early, share[:, None] * between(early, late)))
