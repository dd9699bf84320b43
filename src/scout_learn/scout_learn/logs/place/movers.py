"""Returns from where the map shows open floor, linked through time into people who pace a lane."""

import numpy as np
from scipy import ndimage

from scout_learn.core.scene import Cell
from scout_learn.core.types import Array
from scout_learn.logs.place.mapping import RESOLUTION, Grid

_OFF_THE_WALLS = 0.15  # m
_VOXEL = np.array([0.4, 0.2, 0.2])  # s, m and m; returns in voxels that touch belong together
_SHORTEST_LANE = 1.0  # m
_WIDEST_LANE = 0.4  # m, as a standard deviation
_FEWEST_SIGHTINGS = 4
_WALKING = 0.2, 2.0  # m/s


def find_people(grid: Grid, time: Array, ends: Array) -> Array:
    """Lanes (people, 6) as `Person.pacing` takes them, from the returns (scans, beams, 2) at those times."""
    floor = ndimage.minimum_filter(grid.cells == Cell.FREE, 2 * round(_OFF_THE_WALLS / RESOLUTION) + 1)
    scans, beams = np.nonzero(floor[grid.cell_of(ends)])
    if not len(scans):
        return np.zeros((0, 6))
    sightings = np.column_stack([time[scans], ends[scans, beams]])
    voxels = ((sightings - sightings.min(axis=0)) / _VOXEL).astype(int)
    voxels[:, 0] = np.unique(voxels[:, 0] + np.arange(2)[:, None], return_inverse=True)[1].ravel()[
        : len(scans)
    ]
    seen = np.zeros(voxels.max(axis=0) + 1, bool)
    seen[tuple(voxels.T)] = True
    owners = ndimage.label(seen, np.ones((3, 3, 3)))[0][tuple(voxels.T)]
    groups = (owners == owner for owner in np.flatnonzero(np.bincount(owners) >= _FEWEST_SIGHTINGS))
    lanes = [lane for own in groups if (lane := _lane(sightings[own], voxels[own, 0]))]
    return np.reshape(lanes, (-1, 6))


def _lane(sightings: Array, moments: Array) -> list[float] | None:
    """The lane of one mover, unless it did not walk along a line."""
    path = np.column_stack([ndimage.mean(column, moments, np.unique(moments)) for column in sightings.T])
    if len(path) < _FEWEST_SIGHTINGS:
        return None
    centre = path[:, 1:].mean(axis=0)
    axes = np.linalg.svd(path[:, 1:] - centre, full_matrices=False)[2]
    along, across = axes @ (path[:, 1:] - centre).T
    velocities = np.diff(along) / np.diff(path[:, 0])
    speed, length = np.median(np.abs(velocities)), np.ptp(along)
    if length < _SHORTEST_LANE or across.std() > _WIDEST_LANE or not _WALKING[0] < speed < _WALKING[1]:
        return None
    ends = centre + np.outer([along.min(), along.max()], axes[0])
    return [*ends.ravel(), (along[0] - along.min()) / length, np.copysign(speed, velocities[0])]
