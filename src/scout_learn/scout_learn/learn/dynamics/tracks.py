"""Commands and poses on one even grid of time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from scout_learn.core.geometry import between
from scout_learn.core.models.physics import SUBSTEPS
from scout_learn.core.records import Motion
from scout_learn.core.types import Array

_REST = 5.0  # s of commands before each stretch, zero if unknown, in which a model forgets the last one
_SETTLING = 1.0  # s for which an unknown command spoils what follows
_LONGEST_GLITCH = 2.0  # s
_MAX_POSE_GAP = 0.25  # s, or 2.5 pose periods if that is more


@dataclass(frozen=True)
class Track:
    """Stretches of driving end to end. Row i holds the step from pose i to pose i + 1."""

    dt: float
    fine_commands: Array  # (T, SUBSTEPS, 2) finer than poses, so that averaging is not mistaken for lag
    poses: Array  # (T + 1, 3) heading unwrapped; NaN where not measured
    usable: Array  # (T,) whether the commands behind the step are known, and the pose does not jump

    @cached_property
    def commands(self) -> Array:
        return self.fine_commands.mean(axis=1)

    @cached_property
    def steps(self) -> Array:
        """(T, 3) in the body frame; NaN where there is nothing to learn from."""
        return np.where(self.usable[:, None], between(self.poses[:-1], self.poses[1:]), np.nan)

    @cached_property
    def rows(self) -> Array:
        """The rows with a measured step."""
        return np.flatnonzero(np.isfinite(self.steps[:, 0]))

    @property
    def seconds(self) -> float:
        return len(self.rows) * self.dt

    @cached_property
    def driven(self) -> Array:
        """Which rows have a measured step and a command to move."""
        return np.isfinite(self.steps[:, 0]) & (np.abs(self.commands) > 1e-3).any(axis=1)

    @property
    def driven_seconds(self) -> float:
        return float(self.driven.sum()) * self.dt

    def only(self, kept: Array) -> "Track":
        """The same commands, with only the `kept` rows left to learn from or to score."""
        return replace(self, usable=self.usable & kept)

    def spans(self, length: int, every: int) -> Array:
        """Starts, `every` rows apart, of `length` usable rows with a measured pose at each end."""
        starts = np.arange(0, len(self.usable) - length + 1, every)
        spoilt = np.concatenate([[0], np.cumsum(~self.usable)])
        measured = np.isfinite(self.poses[starts, 0] + self.poses[starts + length, 0])
        return starts[measured & (spoilt[starts] == spoilt[starts + length])]


def natural_dt(motions: Sequence[Motion]) -> float:
    """A tenth of a second, unless the poses come less often than that."""
    return 1 / min(max(round(1 / _pose_period(motions)), 1), 10)


def _pose_period(motions: Sequence[Motion]) -> float:
    gaps = np.concatenate([np.diff(motion.pose_time) for motion in motions])
    return float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 0.1


def resample(motions: Sequence[Motion], dt: float) -> Track:
    longest_gap = max(_MAX_POSE_GAP, 2.5 * _pose_period(motions))
    parts = [(np.zeros((0, SUBSTEPS, 2)), np.zeros((0, 3)), np.zeros(0, bool))]
    parts += [_stretch(motion, dt, longest_gap) for whole in motions for motion in _pieces(whole)]
    commands, poses, usable = (np.concatenate(column) for column in zip(*parts, strict=True))
    track = Track(dt, commands, np.vstack([poses, np.full(3, np.nan)]), usable)
    return track.only(~_jumps(track))


def _pieces(motion: Motion) -> Iterator[Motion]:
    """The runs of finite poses between long gaps, each with the commands that bear on it."""
    finite = np.flatnonzero(np.isfinite(motion.poses).all(axis=1))
    for rows in np.split(finite, 1 + np.flatnonzero(np.diff(motion.pose_time[finite]) > _REST)):
        stamps = motion.pose_time[rows]
        if len(rows) > 1 and (motion.command_time[:1] < stamps[-1]).any():
            first, last = np.searchsorted(motion.command_time, [stamps[0] - _REST, stamps[-1]])
            heard = slice(max(first - 1, 0), last)
            time = np.maximum(motion.command_time[heard], stamps[0] - _REST)
            yield Motion(time, motion.commands[heard], stamps, motion.poses[rows])


def _stretch(motion: Motion, dt: float, longest_gap: float) -> tuple[Array, Array, Array]:
    """Commands, poses and usable rows, all of one length, with the rest that goes before them."""
    stamps, measured = motion.pose_time, motion.poses
    # The grid runs through the poses' stamps, and begins at the last one before the first command.
    first = stamps[max(np.searchsorted(stamps, motion.command_time[0] + 1e-3) - 1, 0)]
    first += dt * max((motion.command_time[0] - first) // dt, 0)
    rest, count = round(_REST / dt), math.floor((stamps[-1] - first) / dt + 1e-3)
    time = first + dt * np.arange(-rest, count + 2)

    columns = measured[:, 0], measured[:, 1], np.unwrap(measured[:, 2])
    poses = np.column_stack([np.interp(time[:-1], stamps, column) for column in columns])
    after = np.searchsorted(stamps, time[:-1]).clip(1, len(stamps) - 1)
    sides = stamps[after - 1], stamps[after]
    on_stamp = np.minimum(*np.abs(time[:-1] - sides)) < dt / 20
    poses[(sides[1] - sides[0] > longest_gap) & ~on_stamp] = poses[:rest] = np.nan

    edges = time[0] + dt / SUBSTEPS * np.arange(len(poses) * SUBSTEPS + 1)
    unknown = ~np.isfinite(motion.commands).all(axis=1, keepdims=True)
    held = np.column_stack([np.where(unknown, 0, motion.commands), unknown])
    means = _held_means(motion.command_time, held, edges).reshape(-1, SUBSTEPS, 3)
    spoilt = means[..., 2].max(axis=1) > 1e-6
    if motion.command_time[0] > first - _SETTLING and _under_way(poses[rest : rest + 2], held, dt):
        spoilt[rest] = True
    usable = np.convolve(spoilt, np.ones(round(_SETTLING / dt)))[: len(spoilt)] == 0
    usable[:rest] = usable[-1] = False
    return means[..., :2].round(9), poses, usable


def _under_way(poses: Array, commands: Array, dt: float) -> bool:
    """Whether the robot was moving as the log began, on commands that the log lacks."""
    speeds = np.abs(between(poses[0], poses[-1])[::2]) / dt
    return bool((speeds > 0.2 * np.abs(commands[:, :2]).max(axis=0) + 0.01).any())


def _held_means(time: Array, values: Array, edges: Array) -> Array:
    """The mean between edges of values that each hold until the next, and are zero before the first."""
    time = np.append(time, max(time[-1], edges[-1]) + 1)
    totals = np.vstack([np.zeros(values.shape[1]), np.cumsum(values * np.diff(time)[:, None], axis=0)])
    at_edges = np.column_stack([np.interp(edges, time, column) for column in totals.T])
    return np.diff(at_edges, axis=0) / np.diff(edges)[:, None]


def _jumps(track: Track) -> Array:
    """Steps far faster than the robot's others: a tracker that swapped markers, or a pose that was reset."""
    speeds = np.column_stack([np.hypot(*track.steps[:, :2].T), np.abs(track.steps[:, 2])]) / track.dt
    if not len(track.rows):
        return np.zeros(len(speeds), bool)
    usual = np.maximum(np.percentile(speeds[track.rows], 90, axis=0), np.abs(track.commands).max(axis=0))
    jumps = (speeds > 3 * usual + [0.1, 0.5]).any(axis=1)
    for away, back in pairwise(np.flatnonzero(jumps)):  # the poses between two close jumps are wrong too
        jumps[away:back] |= (back - away) * track.dt < _LONGEST_GLITCH
    return jumps
