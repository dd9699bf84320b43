"""Rebuilt scenes as worlds, each driven along its driver's route."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from scout_learn.core.control.route import ROUTE_SPACING, evenly_spaced
from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot
from scout_learn.core.scene import Cell, Scene
from scout_learn.core.types import Array
from scout_learn.sim.engine.occupancy import Occupancy
from scout_learn.sim.worlds.planner import UNREACHABLE, Field, bounds_round
from scout_learn.sim.worlds.scenario import (
    PERSON_RADIUS,
    Person,
    Rules,
    Scenario,
    Split,
    scenario_rng,
    time_allowed,
)

_HELD_OUT, _LEAST_HELD_OUT = 0.3, 2.0  # share of the distance driven, and m
_SPARE = 0.08  # m on each side of the body, in the tightest gap that a scenario leads through
_ASTRAY = 0.5  # m, as the planner counts them, by which a leg may lead away from its end
_RULES = Rules(tolerance=0.3)
_SHORTEST = 0.8  # m from start to goal, as the crow flies
_LOOP = 0.15  # m; a route that comes back this near to itself is cut short


class _Way(NamedTuple):
    """The driver's places, a row a scan, moved aside where the driver passed closer than a pilot will."""

    path: Array  # (N, 2) with room to pass
    stops: Array  # (N, 2) with room to turn on the spot
    legs: Array  # (N,) a number shared by the stops of one leg of the drive; 0 where there is no room


class _Stretch(NamedTuple):
    scene: int
    trips: Array  # (trips, 2) the scans at which a scenario may start and end
    metres: float


def occupancy_of(scene: Scene) -> Occupancy:
    """What no beam reached is solid. Where beams went and met nothing, the lidar will again meet nothing."""
    solid = (scene.cells == Cell.WALL) | (scene.cells == Cell.UNSEEN)
    return Occupancy(solid, scene.resolution, np.append(scene.origin, 0.0))


def held_out(scenes: Sequence[Scene]) -> list[Array]:
    """For each scene, which scans lie on the last part of the distance driven."""
    before = np.cumsum([0, *(scene.along[-1] for scene in scenes)])
    metres = max(_HELD_OUT * before[-1], min(_LEAST_HELD_OUT, before[-1] / 2))
    return [start + s.along > before[-1] - metres for start, s in zip(before, scenes, strict=False)]


class SceneWorlds:
    """A batch of robots shares one grid, so the scenes lie side by side in it.

    With `hold_out`, tests drive only the `held_out` stretches, and the other splits only the rest.
    """

    def __init__(self, scenes: Sequence[Scene], robot: Robot, hold_out: bool = False) -> None:
        self._scenes, self._robot = scenes, robot
        self._occupancy, self._shifts = _side_by_side([occupancy_of(scene) for scene in scenes])
        self._ways = [_way(scene, robot) for scene in scenes]
        self._stretches: dict[bool, list[_Stretch]] = {False: [], True: []}  # by whether they are for tests
        for number, (scene, held) in enumerate(zip(scenes, held_out(scenes), strict=True)):
            for testing, stretches in self._stretches.items():
                trips = _trips(scene, self._ways[number], (held == testing) | (not hold_out))
                if len(trips):
                    stretches.append(_Stretch(number, trips, np.ptp(scene.along[trips])))

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        rng, stretches = scenario_rng(seed, split), self._stretches[split == "test"]
        if not stretches:
            raise ScoutError(
                f"{self._scenes[0].bag}: has no stretch of {_SHORTEST:g} m with room for a robot "
                f"{self._robot.width:g} m wide; check the robot's body, or record a longer drive"
            )
        metres = np.array([stretch.metres for stretch in stretches])
        number, trips, _ = stretches[rng.choice(len(stretches), p=metres / metres.sum())]
        scene, shift, (first, last) = self._scenes[number], self._shifts[number], rng.choice(trips)
        path, stops, _ = self._ways[number]
        route = _route(np.vstack([stops[first], path[first + 1 : last], stops[last]])) + shift
        people = scene.people + np.array([*shift, *shift, 0, 0])
        lanes = np.linspace(people[:, :2], people[:, 2:4], 50)  # nobody starts or ends in a person's path
        gaps = np.linalg.norm(lanes - route[[0, -1], None, None], axis=-1).min(axis=(0, 1))
        return Scenario(
            seed,
            np.append(route[0], scene.pose[first, 2]),
            route[-1],
            time_allowed(len(route) * ROUTE_SPACING, self._robot.max_speed),
            bounds_round(route),
            people=tuple(
                Person.pacing(*lane) for lane in people[gaps > self._robot.radius + PERSON_RADIUS + 0.1]
            ),
            occupancy=self._occupancy,
            rules=_RULES,
            route=route,
        )

    def locate(self, point: Array) -> tuple[int, Array]:
        """Which scene a point of the simulator's lies in, and how far (2,) that scene was shifted."""
        extents = np.array([scene.extent for scene in self._scenes]) + self._shifts.repeat(2, axis=1)
        number = int(
            np.all((extents[:, ::2] <= point[:2]) & (point[:2] <= extents[:, 1::2]), axis=1).argmax()
        )
        return number, self._shifts[number]


def _side_by_side(grids: list[Occupancy]) -> tuple[Occupancy, Array]:
    """One grid, in which the first keeps its place, and the shift (grids, 2) of each."""
    first, sizes = grids[0], np.array([grid.solid.shape for grid in grids])
    widest = max(np.sqrt(sizes.prod(axis=1).sum()), sizes[:, 1].max())
    corners, row, column, top = [], 0, 0, 0
    for rows, columns in sizes:
        if column + columns > widest:
            row, column = top, 0
        corners.append((row, column))
        column, top = column + columns, max(top, row + rows)
    solid = np.ones((corners + sizes).max(axis=0), bool)
    for (row, column), (rows, columns), grid in zip(corners, sizes, grids, strict=True):
        solid[row : row + rows, column : column + columns] = grid.solid
    shifts = first.origin[:2] + first.resolution * np.fliplr(corners) - [grid.origin[:2] for grid in grids]
    return Occupancy(solid, first.resolution, first.origin), shifts


def _way(scene: Scene, robot: Robot) -> _Way:
    occupancy, places = occupancy_of(scene), scene.pose[:, :2]
    room = (ndimage.distance_transform_edt(~occupancy.solid) - 0.5) * scene.resolution
    driven = ((places - scene.origin) / scene.resolution).astype(int).T[::-1]

    def to_room(needed: float) -> Array:
        nearest = ndimage.distance_transform_edt(room <= needed, return_distances=False, return_indices=True)
        return (nearest[:, driven[0], driven[1]] - driven)[::-1].T * scene.resolution

    passing = robot.width / 2 + _SPARE
    turning = max(robot.radius + _SPARE / 2, passing)
    stops = places + to_room(turning)
    # A stop that had to move further might lie beyond a wall.
    usable = (np.hypot(*(stops - places).T) < turning) & (room.max() > turning)
    field = Field(
        Scenario(0, scene.pose[0], places[-1], np.inf, bounds_round(places), occupancy=occupancy), robot
    )
    return _Way(places + to_room(passing), stops, _legs(field, stops, np.flatnonzero(usable)))


def _legs(field: Field, stops: Array, usable: Array) -> Array:
    """A leg draws ever nearer to its end. Across two, a driver with the map would take a short cut."""
    legs = np.zeros(len(stops), int)
    while len(usable):
        cost = field.cost_to(stops[usable[-1]])
        to_go = np.array([field.at(cost, stop) for stop in stops[usable[::-1]]])
        astray = (to_go >= UNREACHABLE) | (to_go < np.maximum.accumulate(to_go) - _ASTRAY)
        # The leg begins where the driver was farthest from its end.
        count = to_go[: np.append(astray, True).argmax()].argmax() + 1
        legs[usable[-count:]], usable = len(usable), usable[:-count]
    return legs


def _trips(scene: Scene, way: _Way, allowed: Array) -> Array:
    """The pairs of scans, a start and a later goal, that span most of a leg."""
    scans = np.flatnonzero(way.legs * allowed)
    scans = scans[np.unique(scene.along[scans], return_index=True)[1]]
    start, end = scans[np.array(np.triu_indices(len(scans), 1))]
    apart = np.hypot(*(way.stops[end] - way.stops[start]).T) >= _SHORTEST
    metres = (scene.along[end] - scene.along[start]) * (way.legs[start] == way.legs[end]) * apart
    longest = np.zeros(len(way.legs) + 1)
    np.maximum.at(longest, way.legs[start], metres)
    return np.column_stack([start, end])[metres > 0.7 * longest[way.legs[start]]]


def _route(path: Array) -> Array:
    """Points ROUTE_SPACING apart along the path (N, 2), without its loops, shunts and standstills."""
    kept = [0]
    while kept[-1] < len(path) - 1:
        near = np.hypot(*(path - path[kept[-1]]).T) < _LOOP
        kept.append(max(np.flatnonzero(near)[-1], kept[-1] + 1))
    return evenly_spaced(path[kept])
