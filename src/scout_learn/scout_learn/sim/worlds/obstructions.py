"""What a map does not show: carts parked along a route, and a door closed across it."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import label

from scout_learn.core.control.route import ROUTE_SPACING
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.worlds.planner import CELL, Field
from scout_learn.sim.worlds.scenario import Scenario, time_allowed
from scout_learn.sim.worlds.tours import headings

_SIDEWAYS = np.arange(0, 3, CELL)  # m from the route within which a wall is sought
_CART = (0.6, 0.4), (1.8, 0.8)  # m: the least length and width, and the most
_BY_A_WALL = 0.3  # m
_TRIES = 20  # for each cart, and for a door
_PASSING = 0.11  # m on each side of a robot that turns on the spot beside a cart
_ROUND_A_CART, _ROUND_A_DOOR = 3.0, 5.0  # m within which a way round must lie, and must not
_WIDEST_DOOR, _DOOR_THICKNESS = 3.0, 0.06  # m
_RUN_UP = round(3 / ROUTE_SPACING)  # points of a route before its door


def with_carts(
    scenario: Scenario, field: Field, robot: Robot, count: int, rng: np.random.Generator
) -> Scenario:
    """With up to `count` carts by the walls, each of which leaves room to turn. They are added to `field`."""
    route = scenario.route
    assert route is not None
    unfurnished, (along, sides) = field.clearance_at(route), _walls_beside(route, field)
    carts: list[Array] = []
    for at, side in rng.integers((len(route), 2), size=(_TRIES * count, 2)):
        if len(carts) == count or np.isnan(wall := sides[at, side]):
            continue
        (length, width), inwards = rng.uniform(*_CART), along[at] * (1j if side else -1j)
        cart = _box(wall + inwards * (width / 2 + rng.uniform(0.1, 0.2)), 1j * inwards, length, width)
        gaps = field.clearance_at(np.linspace(cart[:, :2], cart[:, 2:], 40))  # the last side is its back
        if gaps.min() < CELL or gaps[:, -1].max() > _BY_A_WALL:
            continue
        if scenario.blocked_at is not None and abs(complex(*scenario.blocked_at) - wall) < _ROUND_A_CART:
            continue
        near = [other for other in [*carts, cart] if _apart(other, cart) < 2 * _ROUND_A_CART]
        views = (field.around(other[:, :2].mean(axis=0), _ROUND_A_CART).add(cart) for other in near)
        if all(_leaves_a_way(view, route, unfurnished, robot.radius + _PASSING) for view in views):
            field.add(cart)
            carts.append(cart)
    walls = np.vstack([scenario.walls, *carts])
    return replace(scenario, walls=walls, furniture=scenario.furniture + 4 * len(carts))


def with_closed_door(
    scenario: Scenario, field: Field, robot: Robot, rng: np.random.Generator
) -> Scenario | None:
    """With the route shut where it is narrow, or None if it is nowhere. The door is added to `field`."""
    route = scenario.route
    assert route is not None
    along, sides = _walls_beside(route, field)
    widths = np.abs(sides[:, 0] - sides[:, 1])
    narrow = np.flatnonzero(widths[: -_RUN_UP // 3] < _WIDEST_DOOR)
    for at in narrow[np.argsort(widths[narrow] * rng.uniform(1, 1.5, len(narrow)))][: 10 * _TRIES : 10]:
        door = _box(sides[at].mean(), along[at], _DOOR_THICKNESS, widths[at] + 2 * CELL)
        view = field.around(route[at], _ROUND_A_DOOR).add(door)
        stopped = view.holds(route) & (view.clearance_at(route) < robot.width / 2)
        first = int(stopped.argmax())  # the route may come this way more than once
        beyond = first + int(stopped[first:].argmin())
        if first > _RUN_UP and not _joined(view, route[[first - 2, beyond + 1]], robot.width / 2 - CELL):
            field.add(door)
            wait = first - round((robot.radius - robot.width / 2 + 0.5) / ROUTE_SPACING)
            limit = time_allowed(wait * ROUTE_SPACING, robot.max_speed)
            return replace(scenario, walls=door, blocked_at=route[wait], time_limit=limit)
    return None


def _walls_beside(route: Array, field: Field) -> tuple[Array, Array]:
    """The route's directions (L,), and the walls (L, 2) to its left and right or NaN, all as x + iy."""
    along = np.exp(1j * headings(route))
    rays = (route @ (1, 1j))[:, None, None] + along[:, None, None] * np.outer([1j, -1j], _SIDEWAYS)
    solid = field.clearance_at(np.stack([rays.real, rays.imag], axis=-1)) < CELL / 2
    walls = np.take_along_axis(rays, solid.argmax(axis=2)[..., None], axis=2)[..., 0]
    return along, np.where(solid.any(axis=2), walls, np.nan)


def _leaves_a_way(view: Field, route: Array, unfurnished: Array, needed: float) -> bool:
    """Whether each stretch that carts make tight can be gone round within this view."""
    now = view.clearance_at(route)
    tight = view.holds(route) & (now < np.minimum(needed, unfurnished))
    if tight[0] or tight[-1]:
        return False
    stretches = np.flatnonzero(np.diff(tight)).reshape(-1, 2) + np.array([0, 1])
    return all(_joined(view, route[ends], needed) for ends in stretches)


def _joined(view: Field, ends: Array, radius: float) -> bool:
    regions, _ = label(view.clearance >= radius)
    return bool(view.holds(ends).all()) and view.at(regions, ends[0]) == view.at(regions, ends[1]) != 0


def _box(centre: complex, direction: complex, length: float, width: float) -> Array:
    """Its four walls, clockwise, so that they are seen from outside."""
    corners = (
        centre + direction * (length * np.array([1, 1, -1, -1]) + width * np.array([1j, -1j, -1j, 1j])) / 2
    )
    return np.column_stack([corners, np.roll(corners, -1)]).view(float)


def _apart(box: Array, other: Array) -> float:
    return float(np.hypot(*(box - other)[:, :2].mean(axis=0)))
