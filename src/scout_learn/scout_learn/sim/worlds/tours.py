"""Routes of any length through a map, joined from the planner's ways between a fixed set of places."""

import math

import numpy as np

from scout_learn.core.control.route import ROUTE_SPACING, evenly_spaced
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.worlds.planner import UNREACHABLE, Field

TURNING_ROOM = 0.1  # m beyond the body, where a route starts or ends
_PLACES = 48
_SPARE = 0.05  # m round the body, all along a route
_CHORD = round(0.4 / ROUTE_SPACING)  # points before and after, which give a route's heading
_RUN_UP = round(2.0 / ROUTE_SPACING)  # points on each side of a join, over which its turn is measured
_SHARPEST_JOIN = math.pi / 2


def headings(route: Array) -> Array:
    """(L,) along a route (L, 2)."""
    points = np.arange(len(route))
    x, y = (route.take(points + _CHORD, 0, mode="clip") - route.take(points - _CHORD, 0, mode="clip")).T
    return np.arctan2(y, x)


def too_tight(route: Array, field: Field) -> Array:
    """(L,) whether the body, headed along the route, would graze something there."""
    return field.body_clearance(np.column_stack([route, headings(route)])) < _SPARE


class Tours:
    """`floor` (N, 2) holds the points at which legs may meet."""

    def __init__(self, field: Field, floor: Array, robot: Robot) -> None:
        self._field, self._robot = field, robot
        self._places = np.random.default_rng(0).permutation(floor)[:_PLACES]
        self._legs: dict[int, dict[int, Array]] = {}  # by the places that they lead from and to

    def route(self, metres: float, rng: np.random.Generator) -> Array | None:
        """Points (L, 2) with room to turn at both ends, or None if this try led into a dead end."""
        points, place = round(metres / ROUTE_SPACING) + 1, int(rng.integers(len(self._places)))
        route = self._places[[place]]
        while len(route) < points:
            legs = {end: leg for end, leg in self._legs_from(place).items() if _leads_on(route, leg)}
            if not legs:
                return None
            lengths = np.array([len(leg) for leg in legs.values()], float)
            enough = len(route) + lengths > points
            odds = enough if enough.any() else lengths
            place = int(rng.choice(list(legs), p=odds / odds.sum()))
            route = evenly_spaced(np.vstack([route, legs[place]]))
        roomy = self._field.clearance_at(route) > self._robot.radius + TURNING_ROOM
        starts = np.flatnonzero(roomy[: len(route) - points + 1] & roomy[points - 1 :])
        return route[rng.choice(starts) :][:points] if len(starts) else None

    def _legs_from(self, place: int) -> dict[int, Array]:
        if place not in self._legs:
            field = self._field
            cost = field.cost_to(self._places[place])
            legs = {
                end: field.route(cost, point)[::-1].astype(np.float32)
                for end, point in enumerate(self._places)
                if 0 < field.at(cost, point) < UNREACHABLE
            }
            self._legs[place] = {end: leg for end, leg in legs.items() if not too_tight(leg, field).any()}
        return self._legs[place]


def _leads_on(route: Array, leg: Array) -> bool:
    """Whether the leg goes on from the route's end, and does not double back."""
    if len(route) == 1:
        return True
    came, goes = route[-1] - route[-_RUN_UP:][0], leg[:_RUN_UP][-1] - leg[0]
    turn = np.angle(complex(*goes) * complex(*came).conjugate())
    return len(leg) > _RUN_UP and abs(float(turn)) < _SHARPEST_JOIN
