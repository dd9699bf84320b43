"""Follows routes, for the simulator, for a bag's plans and for the robot alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scout_learn.core.rows import runs
from scout_learn.core.types import Array

LOOK_AHEAD = 1.5  # m along a route to the point that serves as the goal
ROUTE_SPACING = 0.05  # m between a route's points
_WINDOW = np.arange(round(LOOK_AHEAD / ROUTE_SPACING))  # the points ahead among which the nearest is sought
_AS_NEAR = 0.5  # m; a robot joins its route at the first stretch that comes this close to being the nearest


class Aim(NamedTuple):
    """Where a batch of robots is to go. NaN where one has no goal."""

    goal: Array  # (N, 2) the point to head for
    remaining: Array  # (N,) m to the end of the route


def evenly_spaced(points: Array) -> Array:
    """The same line (L, 2) with its points ROUTE_SPACING apart. It keeps its ends."""
    along = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
    even = np.append(np.arange(0, along[-1] - 1e-9, ROUTE_SPACING), along[-1])
    return np.column_stack([np.interp(even, along, axis) for axis in points.T])


class Routes:
    """Each robot's route, and how far along it the robot has come. A goal is a route of one point.

    Progress only moves forward, so a route may cross itself, or end where it began.
    """

    def __init__(
        self, routes: Sequence[Array], starts: Array, look_ahead: float | Array = LOOK_AHEAD
    ) -> None:
        lines = [evenly_spaced(route) for route in routes]
        lengths = np.array([len(line) for line in lines])
        self._points, self._last = np.concatenate(lines), lengths.cumsum() - 1
        gaps = (np.hypot(*(line - start[:2]).T) for line, start in zip(lines, starts, strict=True))
        self._reached = self._last + 1 - lengths + [np.argmax(gap < gap.min() + _AS_NEAR) for gap in gaps]
        self._ahead = np.broadcast_to(np.rint(np.divide(look_ahead, ROUTE_SPACING)).astype(int), len(lines))

    def keep(self, rows: Array) -> None:
        self._reached, self._last, self._ahead = self._reached[rows], self._last[rows], self._ahead[rows]

    def put(self, rows: Array, other: "Routes") -> None:
        """These robots get the other's routes. The points that lie behind any robot are dropped."""
        first, last, self._ahead = self._reached, self._last, self._ahead.copy()
        first[rows], last[rows] = other._reached + len(self._points), other._last + len(self._points)
        self._points = np.concatenate([self._points, other._points]).take(runs(first, last + 1), axis=0)
        self._last, self._ahead[rows] = (last + 1 - first).cumsum() - 1, other._ahead
        self._reached = self._last - (last - first)

    def follow(self, positions: Array) -> Aim:
        """Move on to these positions (N, 2). They and the goals are in the routes' frame."""
        ahead = _WINDOW[: (self._last - self._reached).max(initial=0) + 1]
        window = np.minimum(self._reached[:, None] + ahead, self._last[:, None])
        gaps = np.hypot(*(self._points[window] - positions[:, None]).T)
        # Where the way back lies on the way out, the later of two equally near points wins.
        steps = len(ahead) - 1 - (gaps < gaps.min(axis=0) + 0.002)[::-1].argmax(axis=0)
        self._reached = np.minimum(self._reached + steps * np.isfinite(gaps[0]), self._last)
        to_the_end = np.hypot(*(self._points[self._last] - positions).T)
        remaining = np.maximum((self._last - self._reached) * ROUTE_SPACING, to_the_end)
        return Aim(self._points[np.minimum(self._reached + self._ahead, self._last)], remaining)
