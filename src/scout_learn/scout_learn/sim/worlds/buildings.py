"""A map as a building in use: long routes or the user's own, parked carts, closed doors and people."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from scout_learn.core.control.route import ROUTE_SPACING
from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array
from scout_learn.sim.worlds.maps import MapWorlds
from scout_learn.sim.worlds.obstructions import with_carts, with_closed_door
from scout_learn.sim.worlds.planner import UNREACHABLE, Field, bounds_round
from scout_learn.sim.worlds.scenario import Rules, Scenario, Split, scenario_rng, time_allowed
from scout_learn.sim.worlds.tours import Tours, headings, too_tight
from scout_learn.sim.worlds.wanderers import Floor, with_wanderers

_TRIES = 300
_REPLANS = 8  # of a user's trip, each without the places where the last was too tight


class Trip(NamedTuple):
    """A user's start and goal, in the map frame."""

    start: Array  # (3,); a heading of NaN faces along the route
    goal: Array  # (2,)
    source: str  # where it was written, for errors


class Building:
    """Routes are planned on the map alone, so they know nothing of what is then put in their way."""

    def __init__(
        self,
        plan: MapWorlds,
        *,
        people: float = 0.0,  # for each 100 m²
        carts: float = 0.0,  # for each 100 m of route
        closed_doors: float = 0.0,  # share of the routes
        route_length: float | None = None,
        trips: Sequence[Trip] = (),
    ) -> None:
        self._plan, self._robot, self._length = plan, plan.robot, route_length
        self._people, self._carts, self._closed_doors = people, carts, closed_doors
        whole = Scenario(
            0, np.zeros(3), np.zeros(2), math.inf, plan.occupancy.extent, occupancy=plan.occupancy
        )
        self._field = Field(whole, plan.robot)
        self._tours = Tours(self._field, plan.goals, plan.robot)
        self._trips = [(self._planned(trip), trip.start[2]) for trip in trips]
        self._floors: dict[int, Floor] = {}  # of each trip, or of all routes

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        rng, robot = scenario_rng(seed, split), self._robot
        routing, furnishing, peopling = (np.random.default_rng(key) for key in rng.integers(2**63, size=3))
        closed = rng.random() < self._closed_doors
        for _ in range(_TRIES):
            if scenario := self._routed(seed, split, routing):
                field = self._field.copy()
                if not closed or (shut := with_closed_door(scenario, field, robot, furnishing)):
                    scenario = shut if closed and shut else scenario
                    break
                if self._trips:  # this one passes no door
                    break
        else:
            length, door = f" of {self._length:g} m" if self._length else "", " through a door" * closed
            raise ScoutError(
                f"{self._plan.path}: has no route{length}{door} on which the robot fits without doubling "
                "back; ask for less with --route-length or --closed-doors, or give your own with --routes"
            )
        assert scenario.route is not None
        if self._carts:
            count = int(self._carts * len(scenario.route) * ROUTE_SPACING / 100 + furnishing.random())
            scenario = with_carts(scenario, field, robot, count, furnishing)
        return self._peopled(scenario, field, peopling) if self._people else scenario

    def _routed(self, seed: int, split: Split, rng: np.random.Generator) -> Scenario | None:
        route: Array | None
        heading = rng.uniform(-math.pi, math.pi)
        if self._trips:
            route, heading = self._trips[seed % len(self._trips)]
        elif self._length:
            route = self._tours.route(self._length, rng)
        else:
            route = self._plan.scenario(int(rng.integers(2**52)), split).route
        if route is None:
            return None
        if not self._trips and (too_tight(route, self._field).any() or not self._plan.in_sight(route)):
            return None
        start = np.append(route[0], headings(route)[0] if math.isnan(heading) else heading)
        limit = time_allowed(len(route) * ROUTE_SPACING, self._robot.max_speed)
        rules, occupancy = Rules(bumps_count=not self._people), self._plan.occupancy
        return Scenario(
            seed, start, route[-1], limit, bounds_round(route), occupancy=occupancy, rules=rules, route=route
        )

    def _peopled(self, scenario: Scenario, field: Field, rng: np.random.Generator) -> Scenario:
        """The whole floor is filled, so that as many come as go. Whoever stays out of sight is left out."""
        key = scenario.seed % len(self._trips) if self._trips else 0
        if key not in self._floors:
            start = scenario.start if self._trips else self._plan.goals[0]
            known = (floor for floor in self._floors.values() if floor.holds(self._field, start))
            self._floors[key] = next(known, None) or Floor.round(self._field, start)
        people = with_wanderers(scenario, field, 100 / self._people, rng, floor=self._floors[key]).people
        assert scenario.route is not None
        route, sight = KDTree(scenario.route[::20]), self._robot.lidar.range_max + 3
        seen = (one for one in people if route.query(one.track[::3, :2])[0].min() < sight)
        return replace(scenario, people=tuple(seen))

    def _planned(self, trip: Trip) -> Array:
        field, robot = self._field.copy(), self._robot
        for name, place in ("start", trip.start[:2]), ("goal", trip.goal):
            if not self._plan.occupancy.is_free(place) or field.clearance_at(place) < robot.width / 2:
                raise ScoutError(
                    f"{trip.source}: the {name} ({place[0]:g}, {place[1]:g}) is in a wall, too near one, or "
                    "off the map's free space; give a place on open floor, in metres in the map frame"
                )
        if not math.isnan(trip.start[2]) and field.body_clearance(trip.start[None])[0] <= 0:
            raise ScoutError(f"{trip.source}: turned this way, the robot starts in a wall; move or turn it")
        if math.dist(trip.start[:2], trip.goal) <= Rules().tolerance:
            raise ScoutError(f"{trip.source}: the robot starts at its goal; move one of them")
        for _ in range(_REPLANS):
            cost = field.cost_to(trip.goal)
            if field.at(cost, trip.start) >= UNREACHABLE:
                break
            route = field.route(cost, trip.start)
            if not (tight := too_tight(route, self._field)).any():
                return route
            field.add(np.tile(route[tight], 2))
        raise ScoutError(
            f"{trip.source}: no way from the start to the goal has room for a robot of {robot.length:g} by "
            f"{robot.width:g} m; move one of them, or delete the row"
        )
