"""The map that a bag holds, which tells of what the lidar never saw."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from scout_learn.core.geometry import compose, to_local, to_world, wrap
from scout_learn.core.scene import Cell
from scout_learn.core.types import Array
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.frames import odom_frame_in
from scout_learn.logs.align.recording import frame_name, planar
from scout_learn.logs.align.topics import choose_topics
from scout_learn.logs.formats import cdr
from scout_learn.logs.place.mapping import RESOLUTION, Grid

_FREE_BELOW, _WALL_ABOVE = 25, 65  # per cent, as in map_saver
_NEAR = 0.15  # m
_LEAST_AGREEMENT = 0.5  # share of the scans' walls that are near the map's, unless the localiser was lost


class OwnMap(NamedTuple):
    cells: Array  # (rows, columns) of `Cell`
    origin: Array  # (3,) in the map frame
    resolution: float
    poses: Array  # (scans, 3) where the localiser put the robot at each of the drive's scans

    def fill_in(self, grid: Grid, rows: Array, poses: Array) -> Grid:
        """The grid, in which those scans were at `poses`, with the map's cells wherever it has no proof."""
        turns = self.poses[rows, 2] - poses[:, 2]
        turn = np.array([0, 0, turns[0] + np.median(wrap(turns - turns[0]))])
        frame = turn + np.append(np.median(self.poses[rows, :2] - to_world(turn, poses), axis=0), 0)
        centres = grid.origin + RESOLUTION * (np.moveaxis(np.indices(grid.cells.shape)[::-1], 0, -1) + 0.5)
        at = to_local(self.origin, to_world(frame, centres)) / self.resolution - 0.5
        known = ndimage.map_coordinates(self.cells, [at[..., 1], at[..., 0]], order=0, mode="grid-constant")
        near_wall = ndimage.maximum_filter(known == Cell.WALL, 2 * round(_NEAR / RESOLUTION) + 1)
        walls = grid.cells == Cell.WALL
        if (walls & near_wall).sum() < _LEAST_AGREEMENT * walls.sum():
            return grid
        proved = walls | (grid.cells == Cell.FREE)
        return grid._replace(cells=np.where(proved | (known == Cell.UNSEEN), grid.cells, known))


def read_own_map(drive: Drive) -> OwnMap | None:
    """The last message on `map`, if the bag also has odometry and a transform from that frame to its."""
    name, last = choose_topics(drive.bag.topics, drive.settings, ["scan", "map"]).get("map"), None
    for batch in drive.bag.read([topic for topic in drive.bag.topics if topic[:2] == (name, cdr.MAP)]):
        last = batch.columns
    if last is None or last.frame is None or not drive.has_odometry:
        return None
    odom = odom_frame_in(drive.recording, frame_name(last.frame[-1]), drive.streams["scan"].heard)
    resolution, origin, percent = last.values[-1]
    if odom is None or not (percent.size and resolution > 0 and np.isfinite(origin).all()):
        return None
    kinds = [(percent > _WALL_ABOVE), (percent >= 0) & (percent <= _FREE_BELOW)]
    cells = np.select(kinds, [np.uint8(Cell.WALL), np.uint8(Cell.FREE)], np.uint8(Cell.UNSEEN))
    return OwnMap(cells, planar(origin[None])[0], resolution, compose(odom, drive.odometry_at_scans.pose))
