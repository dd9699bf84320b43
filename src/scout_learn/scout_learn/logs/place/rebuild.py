"""Bags → scenes. Each stretch of a drive is mapped by itself, so that drift has no room to build up."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import between, compose, to_world
from scout_learn.core.scene import Place, Scene, distance_along
from scout_learn.core.types import Array, Progress, silent
from scout_learn.logs.align.commands import is_moving
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.series import period, pose_at, stretches
from scout_learn.logs.binning import read_binned
from scout_learn.logs.each_bag import for_each_bag
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.labels import find_labels
from scout_learn.logs.motion import find_motion
from scout_learn.logs.place.mapping import RESOLUTION, Grid, draw_map
from scout_learn.logs.place.movers import find_people
from scout_learn.logs.place.quality import fidelity, measure_lidar
from scout_learn.logs.place.runs import Run, locate_scans, spread
from scout_learn.logs.place.tracking import Track
from scout_learn.logs.place.true_motion import matched_poses
from scout_learn.logs.profile import find_robot
from scout_learn.logs.settings import BagSettings

_ROLES = ("scan", "odom", "pose", "command", "applied", "driver", "profile", "tf_static", "tf")
_USUAL_LENGTH, _SHORTEST = 10.0, 1.0  # m driven in a scene
_MOST_SCENES = 48
_LEAST_FIDELITY = 0.7
_NEW_VIEW = np.array([0.02, 0.02, 2.0])  # m, rad or s after which a scan tells the map something new
_SMALLEST_BODY = 0.08  # m of radius


class _Stretch(NamedTuple):
    rows: Array  # of the drive's scans
    track: Track  # in the odom frame as it stood at the first scan


class _Mapped(NamedTuple):
    grid: Grid
    measured: Array  # (scans, beams) the ranges of the held-out scans
    given_back: Array  # the same by the grid


def load_places(
    paths: Iterable[Path], settings: BagSettings, progress: Progress = silent
) -> tuple[dict[Path, Place], list[str]]:
    """The places by bag, and notes that name each bag or stretch that was left out."""
    outcomes = for_each_bag(rebuild, paths, settings, progress)
    notes = [f"{path}: {note}" for path, place in outcomes.results.items() for note in place.left_out]
    return outcomes.results, outcomes.notes + notes


def rebuild(bag: Bag, settings: BagSettings) -> Place:
    drive = Drive(bag, settings, _ROLES)
    drive.require_scans()
    scans, robot = drive.streams["scan"], find_robot(drive)
    commands, takeovers = _demonstrated(drive)
    runs = locate_scans(bag, drive, robot, takeovers)
    radius = robot.width / 2 - RESOLUTION if drive.profile else _SMALLEST_BODY
    rebuilt, left_out = [], []
    for stretch in _stretches(runs, takeovers):
        mapped = _map(stretch.track, robot.centre, radius)
        if fault := _fault(mapped):
            start, end = scans.received[stretch.rows[[0, -1]]]
            left_out.append(f"the drive from {start:.0f} s to {end:.0f} s cannot be rebuilt: {fault}")
        else:
            rebuilt.append((stretch, mapped))
    if left_out and not rebuilt:
        raise ScoutError(f"{left_out[0]}; record a drive past fixed walls, and check the lidar's mount")
    if not rebuilt:
        raise ScoutError(f"shows no unbroken drive of {_SHORTEST:g} m; record a minute or two of driving")

    used = np.concatenate([stretch.rows for stretch, _ in rebuilt])
    binned = read_binned(bag, scans.take(used), robot)[0]
    scenes = [
        Scene(
            bag.path,
            grid.cells,
            grid.origin,
            RESOLUTION,
            fidelity(measured, given_back),
            find_people(grid, track.sweeps.time, track.rays().ends),
            bool(takeovers[rows].any()),
            scans.received[rows],
            track.poses,
            track.velocities(),
            commands[rows],
            binned[np.searchsorted(used, rows)],
        )
        for (rows, track), (grid, measured, given_back) in rebuilt
    ]
    _, measured, given_back = zip(*(mapped for _, mapped in rebuilt), strict=True)
    lidar, motions = measure_lidar(np.vstack(measured), np.vstack(given_back), robot.lidar), []
    with suppress(ScoutError):  # a place needs no commands
        motions = find_motion(drive, matched_poses(runs))
    return Place(robot, scenes, left_out, motions, lidar)


def _demonstrated(drive: Drive) -> tuple[Array, Array]:
    """Each scan's command, NaN where it is no demonstration, and whether it was taken over from a policy."""
    commands = np.full((len(drive.streams["scan"]), 2), np.nan)
    if "command" in drive.streams:
        labels = find_labels(drive)
        commands[labels.rows] = labels.commands
    driver = drive.streams.get("driver")
    return commands, np.isfinite(commands[:, 0]) & (driver is not None and b"policy" in driver.values)


def _stretches(runs: list[Run], takeovers: Array) -> list[_Stretch]:
    """Of very many, those with takeovers and an even spread of the others."""
    found = []
    for rows, track, odometry, timing in runs:
        along = distance_along(track.poses)
        if along[-1] < _SHORTEST:
            continue
        count = max(round(along[-1] / _USUAL_LENGTH), 1)
        for part in stretches(np.diff(np.minimum(along * count // along[-1], count - 1), prepend=0)):
            own = track.take(part)
            first = own.poses[0]
            if odometry:
                first = pose_at(*odometry, own.sweeps.time[:1] + timing.offset)[0]
            found.append(
                _Stretch(rows[part], replace(own, poses=compose(first, between(own.poses[0], own.poses))))
            )
    return [found[index] for index in spread([takeovers[rows].max() for rows, _ in found], _MOST_SCENES)]


def _map(track: Track, centre: float, radius: float) -> _Mapped:
    """Scans from a standstill would outvote the rest and flatter the map: few are used, and none judge."""
    change = np.abs(track.velocities()) * period(track.sweeps.time)
    views = np.cumsum(np.max(np.column_stack([change, np.gradient(track.sweeps.time)]) / _NEW_VIEW, axis=1))
    mapped = np.flatnonzero(~track.held_out)
    drawn = track.take(mapped[np.diff(views[mapped].astype(int), prepend=-1) > 0])
    across = np.arange(-radius, radius, RESOLUTION / 2)
    disc = np.stack(np.meshgrid(across, across), axis=-1).reshape(-1, 2)
    disc = disc[np.hypot(*disc.T) <= radius] + (centre, 0)
    grid = draw_map(drawn.rays(), to_world(drawn.poses[:, None], disc))
    judges = track.take(track.held_out & is_moving(track.velocities() / 4)).rays()
    return _Mapped(grid, judges.ranges, grid.cast(judges))


def _fault(mapped: _Mapped) -> str | None:
    share = fidelity(mapped.measured, mapped.given_back)
    if np.isnan(share):
        return "the lidar saw next to nothing within 4 m"
    return (
        f"its scans do not agree with each other (fidelity {share:.2f})" if share < _LEAST_FIDELITY else None
    )
