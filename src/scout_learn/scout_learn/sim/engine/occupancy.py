"""A grid map, with the tables that make it quick to cast rays through."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from scout_learn.core.geometry import to_local, to_world
from scout_learn.core.types import Array


@dataclass(frozen=True, eq=False)
class Occupancy:
    solid: Array  # (rows, columns) bool, row 0 at the bottom; the border is solid, and so is unknown
    resolution: float  # m a cell
    origin: Array  # (3,) pose of the lower-left corner

    @cached_property
    def frame(self) -> Array:
        """Origin and resolution together, as the kernels take them."""
        return np.append(self.origin, self.resolution)

    @cached_property
    def free_squares(self) -> Array:
        """(4, rows, columns): the side of the largest free square from a cell into each quadrant."""
        squares = np.zeros((4, *self.solid.shape), np.uint8)
        for quadrant in range(4):
            _grow_squares(self.solid, squares[quadrant], 1 - 2 * (quadrant & 1), 1 - (quadrant & 2))
        return squares

    @cached_property
    def _edge(self) -> Array:
        """Centres (cells, 2) of the solid cells that touch a free one."""
        free = np.pad(~self.solid, 1)
        rows, columns = np.nonzero(
            self.solid & (free[:-2, 1:-1] | free[2:, 1:-1] | free[1:-1, :-2] | free[1:-1, 2:])
        )
        return to_world(self.origin, (np.column_stack([columns, rows]) + 0.5) * self.resolution)

    @property
    def extent(self) -> Array:
        """(2, 2) the lower-left and upper-right corners of all free space."""
        return np.array([self._edge.min(axis=0), self._edge.max(axis=0)])

    def is_free(self, point: Array) -> bool:
        column, row = to_local(self.origin, point) // self.resolution
        rows, columns = self.solid.shape
        return 0 <= row < rows and 0 <= column < columns and not self.solid[int(row), int(column)]

    def edge_circles(self, bounds: Array) -> Array:
        """The edge of free space between two corners, as the circles (cells, 3) inscribed in its cells."""
        (left, bottom), (right, top), (x, y) = bounds[0] - 1, bounds[1] + 1, self._edge.T
        centres = self._edge[(left < x) & (x < right) & (bottom < y) & (y < top)]
        return np.column_stack([centres, np.full(len(centres), self.resolution / 2)])


@njit(cache=True)
def _grow_squares(solid: Array, squares: Array, right: int, up: int) -> None:
    rows, columns = solid.shape
    for i in range(1, rows - 1):
        row = rows - 1 - i if up > 0 else i
        for j in range(1, columns - 1):
            column = columns - 1 - j if right > 0 else j
            if not solid[row, column]:
                beside = min(squares[row, column + right], squares[row + up, column])
                squares[row, column] = 1 + min(beside, squares[row + up, column + right], 254)
