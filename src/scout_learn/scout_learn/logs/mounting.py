"""Whether the lidar sits as its transform says, judged over a whole drive.

Scans from a lidar that is turned or mirrored fit each other, but show another motion than the robot made. A
pilot notices that only now and then, but it spoils every scan, so here the evidence is pooled.
"""

import math

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import between, wrap
from scout_learn.core.robot import Mount
from scout_learn.core.sensing.odometry import motion_between
from scout_learn.core.sensing.scan import BIN_DIRECTIONS, BIN_WIDTH, bin_of, with_neighbours
from scout_learn.core.types import Array

_APART = np.array([0.3, 0.3])  # m or rad between two scans that are compared
_MOST_PAIRS, _FEWEST_PAIRS = 200, 4
_REACH = 8.0  # m
_NEAR = 0.05  # m from a surface
_YAWS = wrap(np.radians(np.arange(0, 360, 5.0)))
_ASKEW = 0.35  # rad of yaw, from which the mount counts as wrong
_CLEARLY, _WORTH = 3.0, 0.02  # standard errors, and share of the surface


def check_mount(ranges: Array, poses: Array, runs: Array, lidar: Mount, source: str) -> None:
    """Refuses binned scans that another mount explains clearly better.

    The `poses` come from `source`, and can be compared only within each of the `runs`.
    """
    earlier, later = _pairs(poses, runs)
    if len(earlier) < _FEWEST_PAIRS:
        return
    steps = between(poses[earlier], poses[later])
    fits = np.array(  # (pairs, as it is or mirrored, yaws)
        [_fits(ranges[a], ranges[b], step, lidar) for a, b, step in zip(earlier, later, steps, strict=True)]
    )
    # A best fit is flat over several yaws; this finds its middle.
    total = fits.sum(axis=0) @ np.maximum(_ASKEW - np.abs(wrap(_YAWS - _YAWS[:, None])), 0)
    honest = fits[:, 0, np.where(np.abs(_YAWS) < _ASKEW / 2, fits[:, 0].sum(axis=0), -1).argmax()]
    turned, mirrored = (fits[:, side, total[side].argmax()] for side in (0, 1))
    if _beats(mirrored, turned):
        raise ScoutError(
            f"its scans disagree with its {source}: they turn against the robot's own turns, as mirrored "
            "scans do; correct the lidar's roll in the transform, or the direction in its driver"
        )
    yaw = _YAWS[total[0].argmax()]
    if abs(yaw) > _ASKEW and _beats(turned, honest):
        raise ScoutError(
            f"its scans disagree with its {source}: they show a lidar with a yaw of "
            f"{wrap(lidar.yaw - yaw):.1f} rad, not {lidar.yaw:.1f}; "
            "correct the transform or, if the bag has none, the robot's profile"
        )


def _pairs(poses: Array, runs: Array) -> tuple[Array, Array]:
    """Rows between which the robot made a clear step, spread over the drive."""
    if len(poses) < 2:
        return np.zeros(0, int), np.zeros(0, int)
    steps = (motion_between(poses[:-1], poses[1:]) / _APART).max(axis=1) * (np.diff(runs) == 0)
    marks = np.flatnonzero(np.diff(np.append(0, np.cumsum(steps)) // 1, prepend=-1))
    within = np.flatnonzero(np.diff(runs[marks]) == 0)
    within = within[:: 1 + len(within) // _MOST_PAIRS]
    return marks[within], marks[within + 1]


def _fits(earlier: Array, later: Array, step: Array, lidar: Mount) -> Array:
    """The metres of surface (2, yaws) that each mount carries from the earlier scan onto the later."""
    place, seen = complex(lidar.x, lidar.y), earlier < _REACH
    points = earlier[seen] * BIN_DIRECTIONS[seen]
    travel = complex(*step[:2]) + place * (np.exp(1j * step[2]) - 1)  # the lidar's own
    travels = np.outer([travel, travel.conjugate()], np.exp(1j * _YAWS))
    back = np.exp(-1j * step[2] * np.array([1, -1]))
    carried = (points - place - travels[..., None]) * back[:, None, None] + place
    hit = np.where(later < np.inf, later, np.nan)[None]
    nearest, farthest = (with_neighbours(hit, pick)[0].take(bin_of(carried)) for pick in (np.fmin, np.fmax))
    on_surface = (np.abs(carried) > nearest - _NEAR) & (np.abs(carried) < farthest + _NEAR)
    return on_surface @ (np.abs(points) * BIN_WIDTH)


def _beats(one: Array, other: Array) -> bool:
    lead = one - other
    return bool(lead.mean() > max(_CLEARLY * lead.std() / math.sqrt(len(lead) - 1), _WORTH * one.mean()))
