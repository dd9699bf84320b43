"""A body given by its corners (n, 2), in either order. It need not be convex."""

from typing import Any

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array

MAX_CORNERS = 64


def checked_corners(points: Array) -> Array:
    """The corners with none repeated, as the first is by whoever closes the outline."""
    corners = points[(points != np.roll(points, -1, axis=0)).any(axis=1)]
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise ScoutError(f"footprint needs from 3 to {MAX_CORNERS} corners, not {len(corners)}")
    starts = corners @ np.array([1, 1j])
    edges = np.roll(starts, -1) - starts
    side = (edges.conj()[:, None] * (starts - starts[:, None])).imag  # of each edge, for each corner
    straddles = side * np.roll(side, -1, axis=1) < -1e-12
    if (straddles & straddles.T).any() or area(corners) < 1e-4:
        raise ScoutError("footprint crosses itself or has no area; list its corners in order round the body")
    return corners


def area(corners: Array) -> float:
    x, y = corners.T
    return abs(float(x @ np.roll(y, -1) - y @ np.roll(x, -1))) / 2


def signed_distance(corners: Array, x: Array, y: Array) -> Array:
    """From the outline to each point; negative inside it."""
    least: Any = np.inf
    inside: Any = False
    for ax, ay, bx, by in np.hstack([corners, np.roll(corners, -1, axis=0)]).tolist():
        px, py, dx, dy = x - ax, y - ay, bx - ax, by - ay
        share = np.minimum(np.maximum((px * dx + py * dy) / (dx * dx + dy * dy), 0), 1)
        least = np.minimum(least, (px - share * dx) ** 2 + (py - share * dy) ** 2)
        if dy:  # a ray from a point inside crosses an odd number of edges
            inside ^= ((y < ay) != (y < by)) & (px < py * (dx / dy))
    return np.where(inside, -np.sqrt(least), np.sqrt(least))
