"""Where a bag's scans and odometry disagree, by the checks that would stop a pilot."""

import numpy as np

from scout_learn.core.reasons import Reason
from scout_learn.core.sensing.agreement import Reading, ScanCheck
from scout_learn.core.sensing.odometer import Odometer
from scout_learn.core.sensing.views import Views
from scout_learn.core.types import Array
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.series import period

_PIECE = 400  # scans; a long bag's pieces are checked side by side, as a batch of robots
_RUN_UP = 100  # scans before a piece that are checked again, since a fault may have begun there


def find_faults(drive: Drive, ranges: Array) -> Array:
    """The `Reason` (scans,) not to trust each of the drive's scans, binned as `ranges`; else zero.

    The bag is on one clock by now, and split where its odometry jumps, so neither of those is a fault here.
    """
    scans, odometry = drive.streams["scan"], drive.odometry_at_scans
    anew = drive.breaks(scans, drive.resets) | (np.diff(odometry.stretch, prepend=-1) != 0)
    dt = np.maximum(np.diff(scans.time, prepend=scans.time[0]), period(scans.time) / 2 + 1e-3)
    starts = np.arange(0, max(len(scans) - _RUN_UP, 1), _PIECE)
    pieces, faults = len(starts), np.zeros(len(scans), np.uint8)
    views, odometer, check = Views.start(pieces), Odometer.start(pieces), ScanCheck.start(pieces)
    for step in range(min(_PIECE + _RUN_UP, len(scans))):
        rows = np.minimum(starts + step, len(scans) - 1)
        pose, velocity, seen = odometry.pose[rows], odometry.velocity[rows], ranges[rows]
        views.clear(anew[rows] | (odometry.stretch[rows] < 0))
        fault = odometer.check(pose, velocity, dt[rows], np.zeros_like(velocity), check.ends(seen))
        fault[fault == Reason.ODOMETRY_JUMPED] = 0
        due, pose = views.due(dt[rows]), np.nan_to_num(pose)
        reading = Reading(seen, pose, velocity, np.zeros(pieces), dt[rows], odometry.stretch[rows] >= 0)
        fault = np.maximum(fault, check.check(reading, views, due, in_control=False))
        views.add(due, seen, seen, pose, velocity[:, 1])
        counted = (starts + step < len(scans)) & ((step >= _RUN_UP) | (starts == 0))
        faults[rows[counted]] = fault[counted]
    return faults
