"""Finds the sectors in which a lidar sees its own robot: posts, cables, a screen."""

import math

import numpy as np

from scout_learn.core.geometry import wrap
from scout_learn.core.types import Array
from scout_learn.logs.align.series import stretches

_CELLS = 720
_CELL = math.tau / _CELLS
_STEADY = 0.025  # m of range noise
_STANDS_OUT = 0.08  # m nearer than what is seen beside it
_SURELY_INSIDE = 0.15  # m
_FEWEST_SCANS = 10


def find_self_hits(
    scans: list[tuple[float, float, Array]], reach: float
) -> tuple[tuple[float, float, float], ...]:
    """[from, to, range] for each sector, from the first angle, step and ranges of scans taken under way.

    A part of the robot is within `reach`, stays put while the scene goes by, and stands out from what lies
    beside it. A wall that the robot follows is steady too, but has no such edges.
    """
    if len(scans) < _FEWEST_SCANS:
        return ()
    grid = np.array([_on_grid(*scan) for scan in scans])
    returns = np.isfinite(grid).sum(axis=0)
    usual = np.sort(grid, axis=0)[returns // 2, np.arange(_CELLS)]  # NaN, which is no return, sorts last
    usual[returns < len(scans) / 4] = np.inf
    matches = np.abs(grid - usual) <= _STEADY
    steady, far = matches.sum(axis=0) > 0.6 * returns, (usual > reach) & (returns > 0)
    if (far & ~steady).sum() <= 0.3 * far.sum():  # no scene goes by: the robot may be stuck against something
        reach = min(reach, _SURELY_INSIDE)
    throughout = np.all([part.mean(axis=0) > 0.2 for part in np.array_split(matches, 5)], axis=0)
    own = steady & throughout & (usual <= reach)
    if own.all():
        return ()
    beam = max(abs(scans[0][1]), _CELL)
    margin, turn = math.ceil(2 * beam / _CELL), int(np.argmin(own))  # turned so that no sector wraps round
    own, usual = np.roll(own, -turn), np.roll(usual, -turn)
    sectors = []
    for cells in stretches(np.diff(own, prepend=False)):
        first, last = cells.start, cells.stop - 1
        if not own[first]:
            continue
        beside = [
            usual[(edge + side * np.arange(1, margin + 1)) % _CELLS]
            for edge, side in ((first, -1), (last, 1))
        ]
        if beside[0].max() > usual[first] + _STANDS_OUT and beside[1].max() > usual[last] + _STANDS_OUT:
            # The beams at its edges catch it only now and then.
            angles = _CELL * (first + turn) - beam, _CELL * (last + turn) + beam
            start, end = (round(wrap(angle), 4) for angle in angles)
            sectors.append((start, end, round(float(usual[cells].max()) + 2 * _STEADY, 3)))
    return tuple(sectors)


def _on_grid(first: float, step: float, ranges: Array) -> Array:
    """The nearest beam's range at each cell's angle; NaN with no beam or no return."""
    turned = ((_CELL * np.arange(_CELLS) - first) * np.sign(step) + abs(step) / 2) % math.tau
    beams = np.minimum(turned / abs(step), len(ranges)).astype(int)
    found = np.append(ranges, np.nan)[beams]
    return np.where((found >= 0.01) & (found < np.inf), found, np.nan)
