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
from scout_learn.core.sensing.prediction import Surfaces, carried, points_of, surface_of
from scout_learn.core.types import Array

_APART = np.array([0.3, 0.3])  # m or rad between two scans that are compared
_MOST_PAIRS, _FEWEST_PAIRS = 200, 4
_PAIRS_AT_ONCE = 8  # keeps the temporaries in cache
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
    parts = np.array_split(np.arange(len(steps)), 1 + len(steps) // _PAIRS_AT_ONCE)
    fits = np.vstack(
        [_fits(ranges[earlier[part]], ranges[later[part]], steps[part], lidar) for part in parts]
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


def _fits(earlier: Array, later: Array, steps: Array, lidar: Mount) -> Array:
    """The metres of surface (pairs, as it is or mirrored, yaws) that each mount lays on the later scan."""
    points, target, place = points_of(earlier), Surfaces.of(later, _NEAR), complex(lidar.x, lidar.y)

    def swing(turn: Array) -> Array:
        """How much further than the base the lidar travels in a turn."""
        return place * (np.exp(1j * turn) - 1)

    travel, turn = steps[:, [0]] + 1j * steps[:, [1]] + swing(steps[:, [2]]), steps[:, [2]]  # the lidar's own
    on_surface = [
        target.hold(*carried(points, shown * np.exp(1j * _YAWS) - swing(turned), turned))[:, :, 0]
        for shown, turned in ((travel, turn), (travel.conj(), -turn))
    ]
    return np.einsum("spyb,pb->psy", on_surface, surface_of(points))


def _beats(one: Array, other: Array) -> bool:
    lead = one - other
    return bool(lead.mean() > max(_CLEARLY * lead.std() / math.sqrt(len(lead) - 1), _WORTH * one.mean()))
