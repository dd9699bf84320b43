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
_ON_ROUTE = 0.35  # m
_IN_VAIN = 2.5  # m driven without progress
_ONWARDS = round(1 / ROUTE_SPACING)  # points beyond its last turn, before it may be led back again
_FARTHEST_BACK = round(12 / ROUTE_SPACING)
_PROGRESS = np.dtype(
    [
        *((name, np.intp) for name in ("first", "reached", "last", "turned_at")),  # among all points
        ("ahead", np.intp),  # points from the one reached to the goal
        ("way", np.intp),  # 1, or -1 while it is led back
        ("place", float, 2),
        ("in_vain", float),  # m driven since its last progress
    ]
)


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

    Progress moves forward, so a route may cross itself, or end where it began. But a robot that gets nowhere
    beside its route may be on the wrong side of a wall. It is led back, once, until it is on the route again.
    """

    def __init__(
        self,
        routes: Sequence[Array],
        starts: Array,
        look_ahead: float | Array = LOOK_AHEAD,
        leads_back: bool = True,
    ) -> None:
        self._leads_back = leads_back
        lines = [evenly_spaced(route) for route in routes]
        lengths = np.array([len(line) for line in lines])
        self._points, own = np.concatenate(lines), np.zeros(len(lines), _PROGRESS)
        gaps = (np.hypot(*(line - start[:2]).T) for line, start in zip(lines, starts, strict=True))
        own["first"], own["last"] = lengths.cumsum() - lengths, lengths.cumsum() - 1
        own["reached"] = own["first"] + [np.argmax(gap < gap.min() + _AS_NEAR) for gap in gaps]
        own["ahead"], own["place"] = np.rint(np.divide(look_ahead, ROUTE_SPACING)), starts[:, :2]
        own["way"], own["turned_at"], self._own = 1, -2 * _ONWARDS, own

    def keep(self, rows: Array) -> None:
        self._own = self._own[rows]

    def put(self, rows: Array, other: "Routes") -> None:
        """These robots get the other's routes."""
        own = self._own
        own[rows] = other._own
        starts = own["first"].copy()
        starts[rows] += len(self._points)
        lengths = own["last"] + 1 - own["first"]
        self._points = np.concatenate([self._points, other._points]).take(runs(starts, starts + lengths), 0)
        shift = lengths.cumsum() - lengths - own["first"]
        for name in "first", "reached", "last", "turned_at":
            own[name] += shift

    def follow(self, positions: Array) -> Aim:
        """Move on to these positions (N, 2). They and the goals are in the routes' frame."""
        own = self._own
        first, last, way = own["first"], own["last"], own["way"]
        ahead = _WINDOW[: (last - first).max(initial=0) + 1]
        window = np.minimum(np.maximum(own["reached"] + way * ahead[:, None], first), last)
        gaps = np.hypot(*(self._points[window] - positions).transpose(2, 0, 1))
        # Where the way back lies on the way out, the later of two equally near points wins.
        astray = gaps.min(axis=0)
        steps = (len(ahead) - 1 - (gaps < astray + 0.002)[::-1].argmax(axis=0)) * np.isfinite(astray)
        reached = window[steps, np.arange(len(own))]
        if len(ahead) > 1 and self._leads_back:
            self._turn(reached, positions, astray)
        own["reached"] = reached
        to_the_end = np.hypot(*(self._points[last] - positions).T)
        remaining = np.maximum((last - reached) * ROUTE_SPACING, to_the_end)
        # The way back counts as a longer route, so that following it is progress.
        remaining += (way < 0) * 2 * (_FARTHEST_BACK - own["turned_at"] + reached) * ROUTE_SPACING
        return Aim(self._points[np.minimum(np.maximum(reached + way * own["ahead"], first), last)], remaining)

    def _turn(self, reached: Array, positions: Array, astray: Array) -> None:
        own = self._own
        own["in_vain"] += np.fmax(np.hypot(*(positions - own["place"]).T), 0)
        own["in_vain"] *= reached == own["reached"]
        own["place"], lost = positions, astray > _ON_ROUTE
        turns = lost & (own["in_vain"] > _IN_VAIN) & (reached > own["turned_at"] + _ONWARDS)
        own["way"][turns], own["turned_at"][turns] = -1, reached[turns]
        own["way"][~lost | (reached <= np.maximum(own["first"], own["turned_at"] - _FARTHEST_BACK))] = 1
