"""A bag's scans, binned, and where they disagree with its odometry, by the checks that would stop a pilot."""

from typing import NamedTuple

import numpy as np

from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.agreement import Reading, ScanCheck
from scout_learn.core.sensing.odometer import Odometer
from scout_learn.core.sensing.views import SPACING, Views
from scout_learn.core.types import Array
from scout_learn.logs.align.drive import Drive, OdometryAtScans
from scout_learn.logs.align.guides import commanded
from scout_learn.logs.align.series import period
from scout_learn.logs.binning import read_binned
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.mounting import check_mount

_PIECE = 400  # scans; a long bag's pieces are checked side by side, as a batch of robots
_RUN_UP = 100  # scans before a piece that are checked again, since a fault may have begun there
_SENSOR_FAULTS = [reason for reason in Reason if reason.is_sensor_fault]


class CheckedScans(NamedTuple):
    """A row for each of a drive's scans."""

    ranges: Array  # (N, BINS)
    nearest: Array  # (N, 2)
    faults: Array  # (N,) the `Reason` not to learn from it, or zero

    @property
    def trusted(self) -> Array:
        """Which scans show the surroundings as they were. Those taken while the wheels slip do."""
        return ~np.isin(self.faults, _SENSOR_FAULTS)


def check_scans(bag: Bag, drive: Drive, robot: Robot) -> CheckedScans:
    """Reads the scans once, and notes their faults. Refuses a lidar that is not mounted as `robot` has it."""
    scans = drive.streams["scan"]
    ranges, nearest = read_binned(bag, scans, robot)
    motion = _claimed_motion(drive)
    runs = np.cumsum(drive.breaks(scans, drive.resets) | (np.diff(motion.stretch, prepend=-1) != 0))
    faults = _find_faults(ranges, scans.time, motion, runs)
    placed = (faults <= Reason.SCANS_DISAGREE_WITH_ODOMETRY) & np.isfinite(motion.pose[:, 0])
    runs = runs + np.cumsum(np.diff(placed, prepend=True) | ~placed)
    source = "odometry" if drive.has_odometry else "commands"
    check_mount(ranges, np.nan_to_num(motion.pose), runs, robot.lidar, source)
    for fault in map(Reason, np.unique(faults[faults > 0])):
        when = scans.received[faults == fault]
        which = (
            f"{len(when)} scans from {when[0]:.0f} s to {when[-1]:.0f} s are"
            if len(when) > 1
            else "a scan is"
        )
        bag.note(f"{which} left out: {fault.explanation}")
    return CheckedScans(ranges, nearest, faults)


def _claimed_motion(drive: Drive) -> OdometryAtScans:
    """Without odometry, the poses are where the commands lead, as a pilot reckons them."""
    odometry, times = drive.odometry_at_scans, drive.streams["scan"].time
    if not drive.has_odometry and (guide := commanded(drive, times)):
        return OdometryAtScans(guide.at(times), 0 * odometry.velocity, np.full(len(times), -1))
    return odometry


def _find_faults(ranges: Array, times: Array, motion: OdometryAtScans, runs: Array) -> Array:
    """The bag is on one clock by now, and split where its odometry jumps, so neither of those is a fault."""
    anew, measured = np.diff(runs, prepend=-1) != 0, motion.stretch >= 0
    dt = np.maximum(np.diff(times, prepend=times[0]), period(times) / 2 + 1e-3)
    starts = np.arange(0, max(len(times) - _RUN_UP, 1), _PIECE)
    pieces, faults, repeats = len(starts), np.zeros(len(times), np.uint8), np.zeros(len(times), bool)
    views, odometer, check = Views.start(pieces), Odometer.start(pieces), ScanCheck.start(pieces)
    for step in range(min(_PIECE + _RUN_UP, len(times))):
        rows = np.minimum(starts + step, len(times) - 1)
        pose, velocity, seen = motion.pose[rows], motion.velocity[rows], ranges[rows]
        views.clear(anew[rows] | ~measured[rows])
        fault = odometer.check(pose, velocity, dt[rows], np.zeros_like(velocity), check.ends(seen))
        fault[fault == Reason.ODOMETRY_JUMPED] = 0
        due, pose = views.due(dt[rows]), np.nan_to_num(pose)
        reading = Reading(seen, pose, velocity, np.zeros(pieces), dt[rows], measured[rows])
        fault = np.maximum(fault, check.check(reading, views, due, in_control=False))
        views.add(due[fault[due] != Reason.SCANS_FROZEN], seen, seen, pose, velocity[:, 1])
        counted = (starts + step < len(times)) & ((step >= _RUN_UP) | (starts == 0))
        faults[rows[counted]], repeats[rows[counted]] = fault[counted], check.repeated_for[counted] > 0
    return _in_hindsight(faults, repeats, dt)


def _in_hindsight(faults: Array, repeats: Array, dt: Array) -> Array:
    """A freeze began with its first repeat, and a doubt that the next view withdrew was no fault."""
    spell = np.cumsum(~repeats)
    faults[repeats & np.isin(spell, spell[faults == Reason.SCANS_FROZEN])] = Reason.SCANS_FROZEN
    doubted = np.isin(faults, [Reason.WHEELS_SLIP, Reason.SCANS_DISAGREE_WITH_ODOMETRY])
    spell = np.cumsum(~doubted)
    faults[doubted & (np.bincount(spell, dt * doubted)[spell] < 1.5 * SPACING)] = 0
    return faults
