"""A bag's scans, binned, and where they disagree with its odometry, by the checks that would stop a pilot."""

from typing import NamedTuple

import numpy as np

from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.agreement import Doubts, Reading, ScanCheck
from scout_learn.core.sensing.odometer import Odometer
from scout_learn.core.sensing.prediction import Findings, View, choose_view, compare
from scout_learn.core.sensing.views import DUE_AFTER, KEPT, SPACING
from scout_learn.core.types import Array
from scout_learn.logs.align.drive import Drive, OdometryAtScans
from scout_learn.logs.align.guides import commanded
from scout_learn.logs.align.series import period
from scout_learn.logs.binning import read_binned
from scout_learn.logs.mounting import check_mount

_PIECE = 400  # scans; a long bag's pieces are checked side by side, as a batch of robots
_RUN_UP = 100  # scans before a piece that are checked again, since a fault may have begun there
_VIEWS_AT_ONCE = 100  # keeps the temporaries in cache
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


def check_scans(drive: Drive, robot: Robot) -> CheckedScans:
    """Reads the scans once, and notes their faults. Refuses a lidar that is not mounted as `robot` has it."""
    scans = drive.streams["scan"]
    ranges, nearest = read_binned(drive, scans, robot)
    motion = _claimed_motion(drive)
    faults = _find_faults(ranges, scans.time, motion, drive.runs)
    placed = (faults <= Reason.SCANS_DISAGREE_WITH_ODOMETRY) & np.isfinite(motion.pose[:, 0])
    runs = drive.runs + np.cumsum(np.diff(placed, prepend=True) | ~placed)
    source = "odometry" if drive.has_odometry else "commands"
    check_mount(ranges, np.nan_to_num(motion.pose), runs, robot.lidar, source)
    for fault in map(Reason, np.unique(faults[faults > 0])):
        when = scans.received[faults == fault]
        which = (
            f"{len(when)} scans from {when[0]:.0f} s to {when[-1]:.0f} s are"
            if len(when) > 1
            else "a scan is"
        )
        drive.note(f"{which} left out: {fault.explanation}")
    return CheckedScans(ranges, nearest, faults)


def _claimed_motion(drive: Drive) -> OdometryAtScans:
    """Without odometry, the poses are where the commands lead, as a pilot reckons them."""
    odometry, times = drive.odometry_at_scans, drive.streams["scan"].time
    if not drive.has_odometry and (guide := commanded(drive, times)):
        return OdometryAtScans(guide.at(times), 0 * odometry.velocity, np.full(len(times), -1))
    return odometry


def _find_faults(ranges: Array, times: Array, motion: OdometryAtScans, runs: Array) -> Array:
    """The bag is on one clock by now, and split where its odometry jumps, so neither of those is a fault."""
    dt = np.maximum(np.diff(times, prepend=times[0]), period(times) / 2 + 1e-3)
    scans = Reading(ranges, np.nan_to_num(motion.pose), motion.velocity, 0 * dt, dt, motion.stretch >= 0)
    faults, repeats = _scan_by_scan(scans, motion.pose)
    usable = scans.measured & (faults != Reason.SCANS_FROZEN)
    anew = (np.diff(runs, prepend=-1) != 0) | np.append(False, ~usable[:-1])
    doubts = _view_by_view(scans, _views(dt, anew, usable), np.cumsum(anew), repeats)
    return _in_hindsight(np.maximum(faults, doubts), repeats, dt)


def _scan_by_scan(scans: Reading, poses: Array) -> tuple[Array, Array]:
    """The faults that show from one scan to the next, and which scans repeat the one before."""
    count = len(poses)
    starts = np.arange(0, max(count - _RUN_UP, 1), _PIECE)
    steps = np.minimum(starts + np.arange(min(_PIECE + _RUN_UP, count))[:, None], count - 1)
    odometer, check, unknown = (
        Odometer.start(len(starts)),
        ScanCheck.start(len(starts)),
        np.zeros((len(starts), 2)),
    )
    faults, repeats = np.zeros(steps.shape, np.uint8), np.zeros(steps.shape, bool)
    for step, rows in enumerate(steps):
        now = Reading(*(column.take(rows, axis=0) for column in scans))
        odometer.check(poses.take(rows, axis=0), now.velocity, now.dt, command=unknown, ends=unknown)
        faults[step], sees = odometer.fault, np.isfinite(now.ranges)
        faults[step][check.is_frozen(now, sees)] = Reason.SCANS_FROZEN
        faults[step][check.is_blind(now, sees)] = Reason.LIDAR_BLIND
        repeats[step] = check.repeated_for > 0
    faults, repeats = (np.append(part[:_RUN_UP, 0], part[_RUN_UP:].T)[:count] for part in (faults, repeats))
    return faults, repeats


def _views(dt: Array, anew: Array, usable: Array) -> Array:
    """The rows of the scans that a pilot would have kept as its views."""
    due, age = np.zeros(len(dt), bool), 0.0
    for row, step in enumerate(np.where(anew, SPACING, dt).tolist()):
        if (age := age + step) > DUE_AFTER:
            due[row], age = True, 0.0
    return np.flatnonzero(due & usable)


def _view_by_view(scans: Reading, views: Array, runs: Array, repeats: Array) -> Array:
    """The faults that show when each of the `views` is held against an earlier one of its run."""
    faults, doubts, robot = np.zeros(len(runs), np.uint8), Doubts.start(1), np.zeros(1, int)
    compared, in_doubt = np.flatnonzero(~repeats[views]), False
    ends = np.append(views[compared[1:]], len(runs))
    for start in range(0, len(compared), _VIEWS_AT_ONCE):
        batch = compared[start : start + _VIEWS_AT_ONCE]
        found, under_way = _compare(scans, views, runs, batch)
        alarming = (found.contradiction > 0) | found.unexplained | found.dark.any(axis=1)
        for view, alarms in enumerate(alarming.tolist()):
            if alarms or in_doubt:
                doubts.weigh(
                    robot, Findings(*(part[view] for part in found)), under_way[[view]], measured=True
                )
                for row in range(views[batch[view]], ends[start + view]):
                    faults[row] = doubts.doubt(np.isfinite(scans.ranges[row]))[0]
                in_doubt = faults[row] or doubts.unexplained[0]
    return faults


def _compare(scans: Reading, views: Array, runs: Array, batch: Array) -> tuple[Findings, Array]:
    """The findings for `views[batch]`, and whether the robot was under way."""
    rows, before = views[batch], batch[:, None] - np.arange(1, KEPT + 1)
    kept = views[np.maximum(before, 0)]
    known = (before >= 0) & (runs[kept] == runs[rows, None])
    back, under_way = choose_view(
        np.where(known[..., None], scans.scan_pose[kept], np.nan), scans.scan_pose[rows]
    )
    earlier, now = (
        View(scans.ranges[at], scans.scan_pose[at], scans.velocity[at, 1])
        for at in (kept[np.arange(len(rows)), back], rows)
    )
    earlier.ranges[~known[:, 0]] = np.nan
    return compare(earlier, now), under_way


def _in_hindsight(faults: Array, repeats: Array, dt: Array) -> Array:
    """A freeze began with its first repeat, and a doubt that the next view withdrew was no fault."""
    spell = np.cumsum(~repeats)
    faults[repeats & np.isin(spell, spell[faults == Reason.SCANS_FROZEN])] = Reason.SCANS_FROZEN
    doubted = np.isin(faults, [Reason.WHEELS_SLIP, Reason.SCANS_DISAGREE_WITH_ODOMETRY])
    spell = np.cumsum(~doubted)
    faults[doubted & (np.bincount(spell, dt * doubted)[spell] < 1.5 * SPACING)] = 0
    return faults
