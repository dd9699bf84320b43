"""Poses from the scans, for a dynamics fit that odometry would mislead."""

from scout_learn.logs.align.recording import Stream
from scout_learn.logs.place.runs import Run


def matched_poses(runs: list[Run]) -> list[Stream]:
    """Nothing where odometry is as good."""
    return [_stream(run) for run in runs if not run.odometry]


def _stream(run: Run) -> Stream:
    time = run.track.sweeps.time
    return Stream("matched scans", run.track.poses, time, run.rows, None, None, time, time)
