"""Bags → the tables that Scout learns from.

Each loader returns its tables by bag, in the order given, and notes for the user: bags that were skipped and
files that were damaged. If no bag can be used, it raises a ScoutError instead.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.features import Observation
from scout_learn.core.files import MEGABYTE
from scout_learn.core.records import Demonstrations, GoalSource, Motion
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.scan import BINS, ScanBinner
from scout_learn.core.types import Array, Progress, silent
from scout_learn.logs import cdr
from scout_learn.logs.bags import Bag, find_bags, open_bag
from scout_learn.logs.drive import Drive
from scout_learn.logs.goals import find_goals
from scout_learn.logs.profile import NO_MOUNT, find_robot
from scout_learn.logs.recording import (
    BEAMS,
    FIRST_ANGLE,
    NUMBER,
    RANGE_MAX,
    RANGE_MIN,
    STEP,
    Stream,
    has_geometry,
    read_recording,
)
from scout_learn.logs.series import latest, period, stretches
from scout_learn.logs.settings import BagSettings

_SCAN_ROLES = ("scan", "odom", "command", "applied", "profile", "tf_static", "tf")
_WORTH_A_PROCESS = 300 * MEGABYTE  # less is read before a process has started
_Table = TypeVar("_Table")


class Scans(NamedTuple):
    """What the detector learns from."""

    robot: Robot
    time: Array  # (N,) s since the bag began, as a player shows it
    ranges: Array  # (N, BINS)
    labels: (
        Array | None
    )  # (N,) bool, if the bag has the label topic; scans before its first message are left out


def load_demonstrations(
    paths: Iterable[Path], settings: BagSettings, progress: Progress = silent
) -> tuple[dict[Path, Demonstrations], list[str]]:
    """All the tables have goals from one source, the best that every bag has, and so can be fitted together."""
    found, notes = for_each_bag(_demonstrations, paths, settings, progress)
    offers = [goals for _, goals in found.values()]
    source = next(source for source in offers[0] if all(source in goals for goals in offers))
    if lacking := [path for path, (_, goals) in found.items() if next(iter(goals)) == source]:
        if len(lacking) < len(found):
            notes.append(f"the goal source is {source!r} for all bags, as {lacking[0]} has no better one")
    tables = {}
    for path, (table, goals) in found.items():
        ranges, _, velocity = table.observation
        velocity = velocity if source != "none" or settings.goal_source == "none" else np.zeros_like(velocity)
        tables[path] = replace(
            table, goal_source=source, observation=Observation(ranges, goals[source], velocity)
        )
    return tables, notes


def load_motion(
    paths: Iterable[Path], settings: BagSettings, progress: Progress = silent
) -> tuple[dict[Path, list[Motion]], list[str]]:
    return for_each_bag(_motion, paths, settings, progress)


def load_scans(
    paths: Iterable[Path], settings: BagSettings, progress: Progress = silent
) -> tuple[dict[Path, Scans], list[str]]:
    return for_each_bag(_scans, paths, settings, progress)


def for_each_bag(
    work: Callable[[Bag, BagSettings], _Table],
    paths: Iterable[Path],
    settings: BagSettings,
    progress: Progress,
) -> tuple[dict[Path, _Table], list[str]]:
    """Large bags are read side by side. One that fails is skipped, with a note that starts with "skipped"."""
    bags = find_bags(paths)
    if not bags:
        raise ScoutError("no bag was given; name a bag, or a folder of bags")
    if settings.robot:
        load_robot(settings.robot)  # a wrong name is no fault of the bags'
    for path in bags:
        if not path.exists():
            raise ScoutError(f"{path}: no such file or folder; check the path")
    tables, notes, errors = {}, [], []
    progress("reading bags", 0)
    outcomes = _map(partial(_attempt, work, settings.only(BagSettings)), bags)
    for done, (path, outcome) in enumerate(zip(bags, outcomes, strict=True), start=1):
        if isinstance(outcome, ScoutError):
            errors.append(str(outcome))
            notes.append(f"skipped {outcome}")
        else:
            tables[path] = outcome[0]
            notes += [f"{path}: {problem}" for problem in outcome[1]]
        progress("reading bags", done / len(bags))
    if not tables:
        raise ScoutError(
            errors[0] + (f" (nor can the other {len(errors) - 1} be used)" if errors[1:] else "")
        )
    return tables, notes


def _attempt(
    work: Callable[[Bag, BagSettings], _Table], settings: BagSettings, path: Path
) -> tuple[_Table, list[str]] | ScoutError:
    try:
        with open_bag(path) as bag:
            return work(bag, settings), bag.problems
    except ScoutError as error:
        return error


def _map(work: Callable[[Path], _Table], bags: list[Path]) -> Iterator[_Table]:
    sizes = [sum(file.stat().st_size for file in [bag, *bag.glob("*")] if file.is_file()) for bag in bags]
    if sum(sizes) - max(sizes) < _WORTH_A_PROCESS:
        return map(work, bags)
    import joblib

    workers = joblib.Parallel(min(len(bags), joblib.cpu_count(), 8), return_as="generator")
    return iter(workers(joblib.delayed(work)(bag.absolute()) for bag in bags))


def _demonstrations(bag: Bag, settings: BagSettings) -> tuple[Demonstrations, dict[GoalSource, Array]]:
    wanted = settings.goal_source
    stated = [source for source in ("plan", "goal_pose") if wanted in ("auto", source)]
    drive = Drive(read_recording(bag, settings, [*_SCAN_ROLES, "driver", *stated]), settings)
    require_scans(drive)
    require_demonstrations(drive)
    robot, rows = _robot(drive), drive.labels.rows
    goals = find_goals(drive, rows)
    if wanted != "auto":
        if wanted not in goals:
            raise ScoutError(f"has no {wanted} goals; its choices for --goal-source are {', '.join(goals)}")
        goals = {wanted: goals[wanted]}
    scans, labels, velocity = (
        drive.streams["scan"].take(rows),
        drive.labels,
        drive.odometry_at_scans.velocity[rows],
    )
    del drive  # the odometry of a long bag is worth freeing before the table is made
    observation = Observation(_binned(bag, scans, robot), next(iter(goals.values())), velocity)
    return Demonstrations(
        robot, next(iter(goals)), scans.time, labels.episode, observation, labels.commands
    ), goals


def _motion(bag: Bag, settings: BagSettings) -> list[Motion]:
    return Drive(read_recording(bag, settings, ["odom", "pose", "applied", "profile"]), settings).motion()


def _scans(bag: Bag, settings: BagSettings) -> Scans:
    drive = Drive(read_recording(bag, settings, [*_SCAN_ROLES, "label"]), settings)
    require_scans(drive)
    robot, scans, labels = _robot(drive), drive.streams["scan"], None
    scans = scans.take(has_geometry(scans.values))
    if label := drive.streams.get("label"):
        # A label that was made for a scan may be heard a moment after it.
        rows = latest(label.heard, scans.heard + 0.4 * period(scans.time))
        scans, labels = scans.take(rows >= 0), label.values[rows[rows >= 0]]
        if not scans:
            raise ScoutError(f"has no scan after the first message on {label.topic}; record them together")
    return Scans(robot, scans.received, _binned(bag, scans, robot), labels)


def require_scans(drive: Drive) -> None:
    if "scan" not in drive.streams:
        raise ScoutError("has no LaserScan messages; record scan too")
    if not has_geometry(drive.streams["scan"].values).any():
        raise ScoutError("has only scans without beams or angles; check the lidar's driver")


def require_demonstrations(drive: Drive) -> None:
    if "command" not in drive.streams:
        raise ScoutError("has no Twist or TwistStamped commands; record cmd_vel too")
    if not len(drive.labels.rows):
        lost = drive.labels.lost
        reasons = ", ".join(f"{reason}: {seconds:.1f} s" for reason, seconds in lost.items())
        remedy = "record while the robot drives, with something in the lidar's range"
        if "not driven by a human" in lost:
            remedy = "take over on cmd_vel_teleop, or name the teacher's commands with --command-topic"
        raise ScoutError(f"shows no driving to learn from ({reasons}); {remedy}")


def _robot(drive: Drive) -> Robot:
    if robot := find_robot(drive):
        return robot
    raise ScoutError(NO_MOUNT)


def _binned(bag: Bag, scans: Stream, robot: Robot) -> Array:
    """A second pass over the bag, now that the mount and the scans worth keeping are known."""
    table = np.empty((len(scans), BINS), np.float32)
    order = np.argsort(scans.values[:, NUMBER])
    numbers, before = scans.values[order, NUMBER].astype(int), 0
    for batch in bag.read([topic for topic in bag.counts if topic[:2] == (scans.topic, cdr.SCAN)]):
        assert batch.columns.ranges is not None
        inside = slice(*np.searchsorted(numbers, [before, before + len(batch.received)]))
        rows, ranges = order[inside], batch.columns.ranges[numbers[inside] - before]
        before += len(batch.received)
        limits = scans.values[rows, RANGE_MIN : RANGE_MAX + 1]
        for part in stretches(np.diff(limits, axis=0, prepend=limits[:1]).any(axis=1)):
            geometry = scans.values[rows[part], : BEAMS + 1]
            geometry = geometry[:1] if (geometry == geometry[0]).all() else geometry
            beams = np.minimum(np.arange(ranges.shape[1]), geometry[:, [BEAMS]] - 1)
            angles = geometry[:, [FIRST_ANGLE]] + geometry[:, [STEP]] * beams
            table[rows[part]] = ScanBinner(robot, angles, *limits[part.start])(ranges[part])
    if before <= numbers[-1]:
        raise ScoutError("changed while it was being read; try again")
    return table
