"""Bags → the scenes of their drives, and what they show of the robot."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import read_yaml
from scout_learn.core.robot import Robot
from scout_learn.core.scene import Place, Scene
from scout_learn.core.types import Array, Progress, silent
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.frames import find_mount
from scout_learn.logs.each_bag import for_each_bag
from scout_learn.logs.faults import check_scans
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.labels import find_labels
from scout_learn.logs.motion import find_motion
from scout_learn.logs.place.mapping import RESOLUTION
from scout_learn.logs.place.movers import find_people
from scout_learn.logs.place.own_map import read_own_map
from scout_learn.logs.place.quality import measure_lidar
from scout_learn.logs.place.runs import MOST_SCANS, Run, locate_scans, spread
from scout_learn.logs.place.stretches import SHORTEST, Stretch, cut
from scout_learn.logs.place.true_motion import matched_poses
from scout_learn.logs.profile import find_robot, require_one_robot
from scout_learn.logs.settings import BagSettings

_ROLES = ("scan", "odom", "pose", "command", "applied", "driver", "profile", "tf_static", "tf")
_MOST_STRETCHES = 48
_LEAST_FIDELITY = 0.7


def load_places(
    paths: Iterable[Path], settings: BagSettings, progress: Progress = silent, likely: Robot | None = None
) -> tuple[dict[Path, Place], list[str]]:
    """The places by bag, and notes that name each bag or stretch that was left out.

    A bag that says nothing of its robot or its lidar's mount is taken to be the `likely` robot's.
    """
    outcomes = for_each_bag(partial(_rebuild, likely=likely), paths, settings, progress)
    require_one_robot({path: place.robot for path, place in outcomes.results.items()}, settings)
    notes = [f"{path}: {note}" for path, place in outcomes.results.items() for note in place.left_out]
    return outcomes.results, outcomes.notes + notes


def _rebuild(bag: Bag, settings: BagSettings, likely: Robot | None) -> Place:
    drive = Drive(bag, settings, _ROLES)
    drive.require_scans()
    body = drive.profile if drive.profile and not drive.profile.assumed_body else None
    if not (drive.profile or find_mount(drive.recording)):
        drive.profile = drive.recorded_profile = likely
    scans, robot = drive.streams["scan"], find_robot(drive)
    checked = check_scans(drive, robot)
    commands, takeovers = _demonstrated(drive, checked.faults)
    runs = locate_scans(drive, robot, checked.trusted, takeovers)
    own_map = read_own_map(drive)
    found = [stretch for run in runs if not run.lost for stretch in cut(run, body, own_map)]
    chosen = spread([takeovers[stretch.rows].max() for stretch in found], _MOST_STRETCHES)
    tried = [part for index in chosen for part in found[index].mended()]
    rebuilt = [stretch for stretch in tried if stretch.fidelity >= _LEAST_FIDELITY]
    left_out = _faults(runs, tried, scans.received)
    if left_out and not rebuilt:
        raise ScoutError(f"{left_out[0]}; record a drive past walls and furniture, with odometry")
    if not rebuilt:
        raise ScoutError(f"shows no unbroken drive of {SHORTEST:g} m; record a minute or two of driving")
    if len(found) > len(chosen) or sum(len(run.rows) for run in runs) > 0.9 * MOST_SCANS:
        left_out.append(f"is long, so {len(tried)} stretches from all over it stand for the rest")

    scenes = [
        Scene(
            bag=bag.path,
            cells=one.grid.cells,
            origin=one.grid.origin,
            resolution=RESOLUTION,
            fidelity=one.fidelity,
            people=find_people(one.grid, one.track.sweeps.time, one.track.rays().ends),
            takeover=bool(takeovers[one.rows].any()),
            time=scans.received[one.rows],
            pose=one.track.poses,
            velocity=one.track.velocities(),
            commands=commands[one.rows],
            ranges=checked.ranges[one.rows],
        )
        for one in rebuilt
    ]
    measured, given_back = map(np.vstack, zip(*(stretch.judged for stretch in rebuilt), strict=True))
    motions = []
    with suppress(ScoutError):  # a place needs no commands
        motions = find_motion(drive, matched_poses(runs))
    lidar = measure_lidar(measured, given_back, robot.lidar)
    return Place(robot, _stated(settings.robot), scenes, left_out, motions, lidar)


def _stated(profile: str | None) -> frozenset[str]:
    path = Path(profile or "").expanduser()
    values = read_yaml(path) if path.is_file() else {}
    return frozenset([*values, *values.get("lidar", ())])


def _demonstrated(drive: Drive, faults: Array) -> tuple[Array, Array]:
    """Each scan's command, NaN where it is no demonstration, and whether it was taken over from a policy."""
    commands = np.full((len(drive.streams["scan"]), 2), np.nan)
    if "command" in drive.streams:
        labels = find_labels(drive, faults)
        commands[labels.rows] = labels.commands
    driver = drive.streams.get("driver")
    return commands, np.isfinite(commands[:, 0]) & (driver is not None and b"policy" in driver.values)


def _faults(runs: list[Run], tried: list[Stretch], times: Array) -> list[str]:
    faults = [(run.rows, "the scans do not show where the robot went") for run in runs if run.lost]
    for stretch in tried:
        if np.isnan(stretch.fidelity):
            faults.append((stretch.rows, "the lidar saw next to nothing within 4 m"))
        elif stretch.fidelity < _LEAST_FIDELITY:
            faults.append(
                (stretch.rows, f"its scans disagree with each other (fidelity {stretch.fidelity:.2f})")
            )
    return [
        f"the drive from {times[rows[0]]:.0f} s to {times[rows[-1]]:.0f} s cannot be rebuilt: {fault}"
        for rows, fault in sorted(faults, key=lambda fault: fault[0][0])
    ]
