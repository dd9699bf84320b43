"""Located beams → a grid of walls, and the ranges that the grid gives back."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from scout_learn.core.scene import Cell
from scout_learn.core.types import Array
from scout_learn.kernels import careful_kernel
from scout_learn.logs.place.sweeps import Rays

RESOLUTION = 0.025  # m
_SURROUNDINGS = 6.0  # m round the route that are kept
_STOPS = 0.3  # share of the returns reaching a cell that must end there, for it to be a wall
_BLUR = 2  # cells by which noise may misplace a return
_GONE = 20  # returns through a cell, before or after all that ended near it, which show that a thing moved
_SLIVER = 5  # cells; unseen space that is narrower lies between two beams
# What is counted for a cell: the returns that ended in it and that crossed it; the first and the last scan,
# from 1, with a return near it; and the crossings at other times than between those.
_ENDED, _CROSSED, _FIRST, _LAST, _CROSSED_OTHERWISE = range(5)


class Grid(NamedTuple):
    cells: Array  # (rows, columns) of `Cell`
    origin: Array  # (2,) the lower-left corner

    def cast(self, rays: Rays) -> Array:
        """The range (scans, beams) at which each ray meets a wall; inf if it meets none."""
        flown = self.in_cells(rays._replace(ranges=np.full_like(rays.ranges, np.inf)))
        return RESOLUTION * _fly(self.cells == Cell.WALL, np.zeros(self.cells.shape, bool), *flown)

    def in_cells(self, rays: Rays) -> Rays:
        x, y = (rays.x - self.origin[0]).astype(np.float32), (rays.y - self.origin[1]).astype(np.float32)
        return Rays(x / RESOLUTION, y / RESOLUTION, rays.cos, rays.sin, rays.ranges / RESOLUTION)

    def cell_of(self, points: Array) -> tuple[Array, Array]:
        """The row and column of points (..., 2). Those outside, or NaN, get a cell of the border."""
        cells = np.nan_to_num((points - self.origin) / RESOLUTION).astype(int)
        return cells[..., 1].clip(0, len(self.cells) - 1), cells[..., 0].clip(0, self.cells.shape[1] - 1)

    def cropped(self) -> "Grid":
        """Without the unseen margins, but for a border."""
        rows, columns = ndimage.find_objects(np.sign(self.cells))[0]
        corner = self.origin + RESOLUTION * np.array([columns.start - 1, rows.start - 1])
        return Grid(np.pad(self.cells[rows, columns], 1), corner)


def draw_map(rays: Rays, trodden: Array) -> Grid:
    """`rays` are in time order. `trodden` are points (..., 2) that the robot's body has covered."""
    low, high = np.array([[rays.x.min(), rays.y.min()], [rays.x.max(), rays.y.max()]], float)
    origin = np.floor((low - _SURROUNDINGS) / RESOLUTION) * RESOLUTION
    columns, rows = np.ceil((high + _SURROUNDINGS - origin) / RESOLUTION).astype(int)
    grid = Grid(np.zeros((rows, columns), np.uint8), origin)
    cells, rays = grid.cells, grid.in_cells(rays)
    counts = np.zeros((rows, columns, 5), np.int32)
    _count(counts, *rays)
    ended, crossed = counts[..., _ENDED], counts[..., _CROSSED]
    wall = (ended > _STOPS * (ended + crossed)) & (counts[..., _CROSSED_OTHERWISE] < _GONE)
    # A wall one cell thick would leak, so it takes in the unseen cells beside it.
    wall |= ndimage.maximum_filter(wall, 3) & (crossed == 0)
    cells[crossed > 0], cells[wall], cells[grid.cell_of(trodden)] = Cell.FREE, Cell.WALL, Cell.FREE

    looked = cells == Cell.FREE
    reach = np.quantile(np.append(rays.ranges[rays.ranges < np.inf], 0), 0.98)  # of beams that never return
    _fly(cells == Cell.WALL, looked, *rays._replace(ranges=np.float32(reach) * (rays.ranges == np.inf)))
    hidden = ndimage.grey_opening(~looked, _SLIVER)
    cells[~hidden & (cells == Cell.UNSEEN)] = Cell.OPEN
    return grid


@careful_kernel
def _count(counts: Array, x: Array, y: Array, cos: Array, sin: Array, ranges: Array) -> None:
    """Fills `counts` (rows, columns, 5)."""
    rows, columns = counts.shape[:2]
    for scan, beam in np.ndindex(ranges.shape):
        row = y[scan, beam] + ranges[scan, beam] * sin[scan, beam]
        column = x[scan, beam] + ranges[scan, beam] * cos[scan, beam]
        if _BLUR <= row < rows - _BLUR and _BLUR <= column < columns - _BLUR:
            counts[int(row), int(column), _ENDED] += 1
            for i in range(int(row) - _BLUR, int(row) + _BLUR + 1):
                for j in range(int(column) - _BLUR, int(column) + _BLUR + 1):
                    counts[i, j, _FIRST], counts[i, j, _LAST] = counts[i, j, _FIRST] or scan + 1, scan + 1
    for scan, beam in np.ndindex(ranges.shape):
        length = ranges[scan, beam]
        for step in range(int(length) + 1 - _BLUR if length < np.inf else 0):
            gone = step + length % 1  # whole cells back from the return, as that was counted once
            row, column = y[scan, beam] + gone * sin[scan, beam], x[scan, beam] + gone * cos[scan, beam]
            if not (0 <= row < rows and 0 <= column < columns):
                break
            i, j = int(row), int(column)
            counts[i, j, _CROSSED] += 1
            counts[i, j, _CROSSED_OTHERWISE] += not counts[i, j, _FIRST] <= scan + 1 <= counts[i, j, _LAST]


@careful_kernel
def _fly(wall: Array, passed: Array, x: Array, y: Array, cos: Array, sin: Array, reach: Array) -> Array:
    """How far each ray gets before it meets a wall; inf if that is out of reach. Marks the cells passed."""
    rows, columns = wall.shape
    ranges = np.full(x.shape, np.inf, np.float32)
    for scan, beam in np.ndindex(x.shape):
        gone = 0.0
        while gone < reach[scan, beam]:
            row, column = y[scan, beam] + gone * sin[scan, beam], x[scan, beam] + gone * cos[scan, beam]
            if not (0 <= row < rows and 0 <= column < columns):
                break
            if wall[int(row), int(column)]:
                ranges[scan, beam] = gone
                break
            passed[int(row), int(column)] = True
            gone += 0.5
    return ranges
