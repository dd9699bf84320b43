"""What is known only with the map: clearance, cost to go, routes, and whether a way leads on."""

import copy
import math
from dataclasses import replace

import numpy as np
from numba import njit

from scout_learn.core.control.route import ROUTE_SPACING, evenly_spaced
from scout_learn.core.geometry import to_world
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.engine.contact import circles_of, segment_gap
from scout_learn.sim.worlds.scenario import PERSON_RADIUS, Scenario, time_allowed

CELL = 0.05  # m
UNREACHABLE = 1e6
WAY_AHEAD = 2.5  # m; a corridor is blocked if no way as wide as the robot leads this far on
_SQUEEZE = 0.055  # m to spare on each side in the tightest gap that a route takes
_BUCKET, _BUCKETS = CELL / 8, 512  # m of cost, and how many of those are told apart at once
_COMFORT = 0.35  # m beyond the body within which a route pays for being near an obstacle


class Field:
    """Clearance from the fixed obstacles. Cell (row, column) is at origin + CELL · (column, row)."""

    def __init__(self, scenario: Scenario, robot: Robot) -> None:
        self.origin = scenario.bounds[0] - 2 * CELL
        self._robot = robot
        self._shape = ((scenario.bounds[1] - self.origin) / CELL).astype(int)[::-1] + 3
        self.cap = robot.radius + _COMFORT + 0.1  # m; the most clearance that it knows of
        self.clearance = self.distance_to(np.vstack(capsules_of(scenario)), self.cap)
        self.clearance[[0, -1]] = self.clearance[:, [0, -1]] = -1  # searches need no bounds check

    def copy(self) -> "Field":
        return self._part(np.zeros(2, int), self._shape)

    def around(self, point: Array, reach: float) -> "Field":
        """A copy of the square within `reach` of the point."""
        cell, cells = np.array(self._cell(point)), round(reach / CELL)
        return self._part(np.maximum(cell - cells, 0), cell + cells + 1)

    def _part(self, first: Array, end: Array) -> "Field":
        part = copy.copy(self)
        part.clearance = self.clearance[first[0] : end[0], first[1] : end[1]].copy()
        part.origin, part._shape = self.origin + CELL * first[::-1], np.array(part.clearance.shape)
        return part

    def add(self, walls: Array) -> "Field":
        """Put these walls (S, 4) in it."""
        _stamp(self.clearance, np.pad(walls - np.tile(self.origin, 2), ((0, 0), (0, 1))), self.cap)
        return self

    def holds(self, points: Array) -> Array:
        cells = (points - self.origin) / CELL
        return ((cells >= 0) & (cells <= self._shape[::-1] - 1)).all(axis=-1)

    def clearance_at(self, points: Array) -> Array:
        """Of points (..., 2). Those outside get that of the nearest cell."""
        cells = np.rint((points - self.origin) / CELL).clip(0, self._shape[::-1] - 1).astype(int)
        return self.clearance[cells[..., 1], cells[..., 0]]

    def body_clearance(self, poses: Array) -> Array:
        """(N,) of the robot's body at these poses (N, 3)."""
        body = circles_of(self._robot)
        return (self.clearance_at(to_world(poses[:, None], body[:, :2])) - body[:, 2]).min(axis=1)

    def distance_to(self, capsules: Array, cap: float) -> Array:
        """Each cell's distance from the nearest of these capsules, up to `cap`."""
        distance = np.full(self._shape, cap, np.float32)
        _stamp(distance, capsules - np.array([*self.origin, *self.origin, 0]), cap)
        return distance

    def _cell(self, point: Array) -> tuple[int, int]:
        return round((point[1] - self.origin[1]) / CELL), round((point[0] - self.origin[0]) / CELL)

    def at(self, layer: Array, point: Array) -> float:
        return layer[self._cell(point)]

    def points(self, cells: Array) -> Array:
        """The places (count, 2) of the marked cells."""
        return self.origin + CELL * np.argwhere(cells)[:, ::-1]

    def region(self, point: Array, clearance: float) -> Array:
        """The cells that a disc with this radius can reach from `point`."""
        from scipy.ndimage import label

        regions, _ = label(self.clearance >= clearance)
        return (regions == self.at(regions, point)) & (regions > 0)

    def cost_to(
        self, point: Array, limit: float = UNREACHABLE, toll: Array | None = None, at_ease: float = math.inf
    ) -> Array:
        """Each cell's distance to `point` in metres, lengthened where the way is tight.

        `toll` lengthens each cell by a further share. No clearance of `at_ease` or more counts as tight.
        """
        narrowest = self._robot.width / 2 + _SQUEEZE
        comfortable = min(self._robot.radius + _COMFORT, max(at_ease, narrowest + 0.1))
        tightness = np.maximum(comfortable - self.clearance, 0) / (comfortable - narrowest)
        lengths = CELL * (1 + 4 * tightness * tightness * tightness + (0 if toll is None else toll))
        return _march(self.clearance, lengths.ravel(), *self._cell(point), narrowest, limit)

    def route(self, cost: Array, start: Array) -> Array:
        """Points (L, 2), ROUTE_SPACING apart, from `start` down to where `cost` is zero."""
        return evenly_spaced(self.origin + CELL * _descend(cost, *self._cell(start)))

    def is_blocked(self, pose: Array, people: Array) -> bool:
        """Whether no way as wide as the robot leads WAY_AHEAD on, without going back."""
        x, y = (pose[:2] - self.origin) / CELL
        standing = (
            people[np.hypot(*(people[:, :2] - pose[:2]).T) < 2 * WAY_AHEAD] - (*self.origin, 0)
        ) / CELL
        return not _leads_on(self.clearance, x, y, pose[2], standing, self._robot.width / 2)


def routed(
    scenario: Scenario, robot: Robot, rng: np.random.Generator, longest: float, anywhere: bool = False
) -> Scenario:
    """The scenario with a random start and a planned route from it. `anywhere` moves the goal too."""
    field = Field(scenario, robot)
    roomy = field.clearance > robot.radius + 0.1
    if anywhere:
        for person in scenario.people:  # nobody starts or ends in a person's path
            lane = np.append(person.track[[0, -1], :2], PERSON_RADIUS)
            roomy &= field.distance_to(lane[None], field.cap) > robot.radius + 0.1

    def pick(cells: Array) -> Array:
        return rng.choice(field.points(cells)) if cells.any() else scenario.goal

    goal = (
        pick(roomy & (field.region(scenario.goal, robot.width / 2 + _SQUEEZE))) if anywhere else scenario.goal
    )
    cost = field.cost_to(goal, longest)
    reachable = roomy & (cost < longest)
    start = pick(reachable & (cost >= 0.4 * cost.max(initial=0, where=reachable)))
    route = field.route(cost, start)
    pose = np.append(start, rng.uniform(-math.pi, math.pi))
    limit = time_allowed(len(route) * ROUTE_SPACING, robot.max_speed)
    return replace(scenario, start=pose, goal=goal, route=route, time_limit=limit)


def bounds_round(points: Array) -> Array:
    """The bounds within which a robot may need to go, on a way through these points (N, 2)."""
    return np.array([points.min(axis=0) - 2, points.max(axis=0) + 2])


def capsules_of(scenario: Scenario) -> tuple[Array, Array]:
    """The building, and the things that stand in it, each as rows of a segment and a radius."""
    segments, fixed = np.pad(scenario.walls, ((0, 0), (0, 1))), len(scenario.walls) - scenario.furniture
    edge = scenario.occupancy.edge_circles(scenario.bounds) if scenario.occupancy else np.zeros((0, 3))
    return (
        np.vstack([segments[:fixed], edge[:, [0, 1, 0, 1, 2]]]),
        np.vstack([segments[fixed:], scenario.circles[:, [0, 1, 0, 1, 2]]]),
    )


@njit(cache=True, fastmath=True)
def _stamp(clearance: Array, capsules: Array, cap: float) -> None:
    """A capsule is a segment and a radius: a wall has no radius, and a circle no length."""
    for index in range(len(capsules)):
        ax, ay, bx, by, radius = capsules[index]
        reach = cap + radius
        first, last = max(int((min(ax, bx) - reach) / CELL), 0), int((max(ax, bx) + reach) / CELL) + 2
        for row in range(
            max(int((min(ay, by) - reach) / CELL), 0),
            min(int((max(ay, by) + reach) / CELL) + 2, len(clearance)),
        ):
            line = clearance[row, first:last]
            for column in range(len(line)):
                line[column] = min(
                    line[column], segment_gap((first + column) * CELL, row * CELL, ax, ay, bx, by) - radius
                )


@njit(cache=True, fastmath=True)
def _march(clearance: Array, lengths: Array, row: int, column: int, narrowest: float, limit: float) -> Array:
    """Fast marching, which unlike Dijkstra on a grid favours no direction."""
    width = clearance.shape[1]
    room = clearance.reshape(-1)
    cost = np.full(len(room), UNREACHABLE, np.float32)
    done = np.zeros(len(room), np.bool_)
    cost[row * width + column] = 0
    # Cells wait in a ring of buckets by cost, each a linked list. Within a bucket the order hardly matters.
    heads, queued, after = (
        np.full(_BUCKETS, -1, np.int32),
        np.empty(4 * len(room), np.int32),
        np.empty(4 * len(room), np.int32),
    )
    heads[0], queued[0], after[0], entries, waiting, bucket = 0, row * width + column, -1, 1, 1, 0
    while waiting:
        while heads[bucket % _BUCKETS] < 0:
            bucket += 1
        entry = heads[bucket % _BUCKETS]
        cell, heads[bucket % _BUCKETS], waiting = queued[entry], after[entry], waiting - 1
        if done[cell] or cost[cell] > limit:
            continue
        done[cell] = True
        for near in (cell - 1, cell + 1, cell - width, cell + width):
            # Cells too tight to enter get a cost, for a robot that strays there, but lead nowhere.
            if done[near] or room[near] < narrowest / 2 or room[cell] < min(narrowest, room[near]):
                continue
            toll = lengths[near]
            a, b = min(cost[near - 1], cost[near + 1]), min(cost[near - width], cost[near + width])
            value = (
                min(a, b) + toll
                if abs(a - b) >= toll
                else (a + b + math.sqrt(2 * toll**2 - (a - b) ** 2)) / 2
            )
            if value < cost[near]:
                cost[near] = value
                place = min(max(int(value / _BUCKET), bucket), bucket + _BUCKETS - 1) % _BUCKETS
                queued[entries], after[entries], heads[place] = near, heads[place], entries
                entries, waiting = entries + 1, waiting + 1
    return cost.reshape(clearance.shape)


@njit(cache=True)
def _descend(cost: Array, row: int, column: int) -> Array:
    cells = np.empty((cost.size, 2))
    for length in range(len(cells)):
        cells[length, 0], cells[length, 1] = column, row
        steepest, up, right = 0.0, 0, 0
        for i in range(-1, 2):
            for j in range(-1, 2):
                slope = (cost[row, column] - cost[row + i, column + j]) / (1.4142 if i and j else 1.0)
                if slope > steepest:
                    steepest, up, right = slope, i, j
        if steepest == 0:
            return cells[: length + 1]
        row, column = row + up, column + right
    return cells


@njit(cache=True, fastmath=True)
def _leads_on(clearance: Array, x: float, y: float, heading: float, people: Array, half_width: float) -> bool:
    """A flood fill over the half-plane ahead. Positions are in cells."""
    reach = int(WAY_AHEAD / CELL) + 2
    side = 2 * reach + 1
    seen = np.zeros(side * side, np.bool_)
    stack = np.empty(side * side, np.int64)
    stack[0], size = reach * side + reach, 1
    cos, sin = math.cos(heading), math.sin(heading)
    while size:
        size -= 1
        cell = stack[size]
        for near in (cell - 1, cell - side, cell + side, cell + 1):
            if seen[near]:
                continue
            seen[near] = True
            row, column = round(y) + near // side - reach, round(x) + near % side - reach
            dx, dy = column - x, row - y
            if dx * cos + dy * sin < -1.5 or not (
                0 <= row < clearance.shape[0] and 0 <= column < clearance.shape[1]
            ):
                continue
            room = clearance[row, column]
            for person in range(len(people)):
                gap = (
                    math.sqrt((people[person, 0] - column) ** 2 + (people[person, 1] - row) ** 2)
                    - people[person, 2]
                )
                room = min(room, gap * CELL)
            if room >= half_width - CELL / 2:
                if dx * dx + dy * dy >= (WAY_AHEAD / CELL) ** 2:
                    return True
                stack[size] = near
                size += 1
    return False
