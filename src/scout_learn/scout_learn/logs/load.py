"""Bags → the tables that Scout learns from.

Each loader returns its tables by bag, in the order given, and notes for the user on bags that were skipped
or damaged. If no bag can be used, it raises a ScoutError instead.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.models.features import Observation
from scout_learn.core.reasons import Reason
from scout_learn.core.records import Demonstrations, GoalSource, Motion
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array, Progress, silent
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.series import latest, period
from scout_learn.logs.each_bag import for_each_bag
from scout_learn.logs.faults import check_scans
from scout_learn.logs.formats import cdr
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.goals import find_goals
from scout_learn.logs.labels import find_labels
from scout_learn.logs.motion import find_motion
from scout_learn.logs.profile import find_robot, require_one_robot, with_shared_limits
from scout_learn.logs.settings import BagSettings

_SCAN_ROLES = ("scan", "odom", "command", "applied", "driver", "profile", "tf_static", "tf")
_MOTION_ROLES = ("odom", "pose", "applied", "profile")
_MOVED_AT_ONCE = 10_000  # rows


class Scans(NamedTuple):
    """What the detector learns from."""

    robot: Robot
    time: Array  # (N,) s since the bag began, as a player shows it
    ranges: Array  # (N, BINS)
    labels: Array | None  # (N,) bool, if the bag has the label topic; scans from before it are left out


def load_demonstrations(
    paths: Iterable[Path], settings: BagSettings, progress: Progress = silent
) -> tuple[dict[Path, Demonstrations], list[str]]:
    """The tables can be fitted together: their goals are from one source, the best that every bag has."""
    outcomes = for_each_bag(_demonstrations, paths, settings, progress)
    found, offers = outcomes.results, [goals for _, goals in outcomes.results.values()]
    require_one_robot({path: table.robot for path, (table, _) in found.items()}, settings)
    source = next(source for source in offers[0] if all(source in goals for goals in offers))
    if better := {table.goal_source for table, _ in found.values()} - {source}:
        lacking = next(path for path, (_, goals) in found.items() if not better <= goals.keys())
        outcomes.notes.append(f"the goal source is {source!r} for all bags, as {lacking} has no better one")
    measured = all(table.observation.velocity.any() for table, _ in found.values())
    robots, tables = [table.robot for table, _ in found.values()], {}
    for path, (table, goals) in found.items():
        velocity = table.observation.velocity * measured
        observation = table.observation._replace(goal=goals[source], velocity=velocity)
        robot = with_shared_limits(table.robot, robots)
        tables[path] = replace(table, robot=robot, goal_source=source, observation=observation)
    return tables, outcomes.notes


def load_motion(
    paths: Iterable[Path], settings: BagSettings, progress: Progress = silent
) -> tuple[dict[Path, list[Motion]], list[str]]:
    """The poses are ground truth if a bag has that, and else the better of odometry and matched scans."""
    outcomes = for_each_bag(_motion, paths, settings, progress)
    require_one_robot({path: robot for path, (_, robot) in outcomes.results.items() if robot}, settings)
    return {path: motions for path, (motions, _) in outcomes.results.items()}, outcomes.notes


def load_scans(
    paths: Iterable[Path], settings: BagSettings, progress: Progress = silent
) -> tuple[dict[Path, Scans], list[str]]:
    outcomes = for_each_bag(_scans, paths, settings, progress)
    require_one_robot({path: scans.robot for path, scans in outcomes.results.items()}, settings)
    return outcomes.results, outcomes.notes


def _demonstrations(bag: Bag, settings: BagSettings) -> tuple[Demonstrations, dict[GoalSource, Array]]:
    stated = [source for source in ("plan", "goal_pose") if settings.goal_source in ("auto", source)]
    drive = Drive(bag, settings, [*_SCAN_ROLES, *stated])
    drive.require_scans()
    robot = find_robot(drive)
    ranges, nearest, faults = check_scans(drive, robot)
    labels = find_labels(drive, faults)
    labels.require_some()
    rows, goals = labels.rows, find_goals(drive, labels.rows)
    time, velocity = drive.streams["scan"].time[rows], drive.odometry_at_scans.velocity[rows]
    velocity *= drive.has_odometry
    del drive  # the odometry of a long bag is worth freeing before the table is made
    source = next(iter(goals))
    observation = Observation.without_memory(_compacted(ranges, rows), goals[source], velocity, nearest[rows])
    return Demonstrations(robot, source, time, labels.episode, observation, labels.commands), goals


def _motion(bag: Bag, settings: BagSettings) -> tuple[list[Motion], Robot | None]:
    drive = Drive(bag, settings, _MOTION_ROLES)
    robot = drive.profile
    if (
        "applied" in drive.streams
        and not drive.ground_truth
        and any(t.type_name == cdr.SCAN for t in bag.counts)
    ):
        try:
            seen = Drive(bag, settings, [*_MOTION_ROLES, "scan", "tf_static", "tf"])
            seen.require_scans()
            robot = find_robot(seen)
            if motions := motion_from_scans(seen, robot, check_scans(seen, robot).trusted):
                bag.note("the poses come from its scans, as its odometry is missing or slips")
                return motions, robot
        except ScoutError as error:
            if not drive.odometry:
                raise
            if robot:
                bag.note(f"only its odometry is used: {error}")
    return find_motion(drive), robot


def motion_from_scans(drive: Drive, robot: Robot, trusted: Array) -> list[Motion]:
    """Nothing if odometry is as good."""
    from scout_learn.logs.place.runs import locate_scans
    from scout_learn.logs.place.true_motion import matched_poses

    matched = matched_poses(locate_scans(drive, robot, trusted))
    return find_motion(drive, matched) if matched else []


def _scans(bag: Bag, settings: BagSettings) -> Scans:
    drive = Drive(bag, settings, [*_SCAN_ROLES, "label"])
    drive.require_scans()
    robot, times = find_robot(drive), drive.streams["scan"].received
    checked = check_scans(drive, robot)
    kept, labels = sound_scans(drive, checked.faults, checked.trusted)
    del drive
    return Scans(robot, times[kept], _compacted(checked.ranges, kept), labels)


def sound_scans(drive: Drive, faults: Array, trusted: Array) -> tuple[Array, Array | None]:
    """The rows that the detector can use, and their labels if the bag has that topic."""
    scans, label = drive.streams["scan"], drive.streams.get("label")
    if not trusted.any():
        raise ScoutError(f"has no sound scan: {Reason(faults[-1]).explanation}")
    if not label:
        return np.flatnonzero(trusted), None
    # A label that was made for a scan may be heard a moment after it.
    rows = latest(label.heard, scans.heard + 0.4 * period(scans.time))
    if not len(kept := np.flatnonzero(trusted & (rows >= 0))):
        raise ScoutError(f"has no scan after the first message on {label.topic}; record them together")
    return kept, label.values[rows[kept]]


def _compacted(table: Array, rows: Array) -> Array:
    """`table[rows]` for rising rows, in the table's own memory: a long bag's does not fit twice."""
    for start in range(0, len(rows), _MOVED_AT_ONCE):
        moved = rows[start : start + _MOVED_AT_ONCE]
        table[start : start + len(moved)] = table[moved]
    return table[: len(rows)]
