"""The commands that the base received beside the poses it reached, for fitting its dynamics."""

from collections.abc import Sequence

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.records import Motion
from scout_learn.core.types import Array
from scout_learn.logs.align.commands import CLEAR_MOTION, TICK, as_held, in_force, is_moving, travel
from scout_learn.logs.align.drive import NO_COMMANDS, Drive
from scout_learn.logs.align.recording import Stream
from scout_learn.logs.align.series import latest, least_ahead


def find_motion(drive: Drive, matched: Sequence[Stream] = ()) -> list[Motion]:
    """Each unbroken stretch of the best poses, from its first command on.

    Ground truth is best, then poses `matched` from the scans, then odometry.
    """
    if "applied" not in drive.streams:
        raise ScoutError(NO_COMMANDS)
    if not matched and not drive.streams.keys() & {"pose", "odom"}:
        raise ScoutError("has no odometry; record odom too, or name a pose topic with --pose-topic")
    times, values = as_held(drive.streams["applied"], drive.hold.seconds, drive.outages)
    motions = []
    for poses in drive.ground_truth or matched or drive.odometry:
        first, last = latest(times, poses.time[[0, -1]])
        first += first < 0 or np.isnan(values[first, 0])
        if first > last:
            continue
        when, commands = np.maximum(times[first : last + 1], poses.time[0]), values[first : last + 1].copy()
        poses = poses.take(slice(latest(poses.time, when[:1])[0], None))
        if len(poses) > 1:
            commands[_refused(when, commands, poses)] = np.nan
            motions.append(Motion(when, commands, poses.time, poses.values[:, :3]))
    if not any(is_moving(motion.commands).any() for motion in motions):
        raise ScoutError("shows no command that the robot obeyed; record while it drives")
    return motions


def _refused(times: Array, commands: Array, poses: Stream) -> Array:
    """Which commands the base ignored, as one does that will not reverse, is docked or has been stopped."""
    ticks, totals = travel(poses.time, poses.values[:, :3])
    asked = np.nan_to_num(in_force(times, commands, ticks))
    second, lasting = round(1 / TICK), round(0.3 / TICK)
    still = -least_ahead(-totals, second) - least_ahead(totals, second) < CLEAR_MOTION / 3
    still[-second:] = False
    still[:, 1] &= still[:, 0]  # a robot under way may well not turn for a gentle command
    ignored = np.zeros(len(commands), bool)
    for sign in 1, -1:
        seen = still & (least_ahead(sign * asked, lasting) > CLEAR_MOTION)
        for axis in 0, 1:
            when = np.append(ticks[seen[:, axis]], np.inf)
            # A second either way takes in the braking before the refusal shows, and its last moments.
            near = when[np.searchsorted(when, times - 1)] < np.append(times[1:], ticks[-1]) + 0.5
            ignored |= near & (sign * commands[:, axis] > CLEAR_MOTION[axis])
    return ignored
