"""The cost to go of a driver with habits: a metre costs more out of its lane, and close to things."""

import numpy as np

from scout_learn.core.control.route import ROUTE_SPACING
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.drivers.habits import Habits
from scout_learn.sim.worlds.planner import Field, capsules_of
from scout_learn.sim.worlds.scenario import Scenario

_SIGHT = 2.5  # m; a wall farther off marks no lane
_STRAY = 2.0  # m from a plan within which a lane may lie
_REJOIN = 0.4  # m along the lane over which an offset from it shrinks by a factor of e
_MOST_LANE_TOLL = 0.6  # so that it never heads for its lane at more than 51°
_ROOM_TOLL = 6.0  # for each metre too close, which is steeper than the lane's
_PIECE = 1.0  # m; the longest piece of wall that is put on one side of the way
_CHORD = round(1 / ROUTE_SPACING)  # points before and after, which give the way's direction


def cost_with(habits: Habits, scenario: Scenario, field: Field, robot: Robot) -> Array:
    """Each cell's cost to the scenario's goal, or to its blockage."""
    target = scenario.goal if scenario.blocked_at is None else scenario.blocked_at
    walls, things = capsules_of(scenario)
    toll = np.zeros_like(field.clearance)
    if habits.keeps_a_lane:
        way = field.route(field.cost_to(target), scenario.start) if scenario.route is None else scenario.route
        left, right = (field.distance_to(side, _SIGHT) for side in _either_side(walls, way))
        kept = right if habits.side == "right" else left
        offset = kept - np.minimum((left + right) / 2, habits.from_wall(robot))  # never beyond the middle
        # By Snell's law, the cheapest way then meets the lane at an angle whose tangent is offset / _REJOIN.
        toll += np.minimum(np.hypot(1, offset / _REJOIN) - 1, _MOST_LANE_TOLL)
    if habits.room is not None:
        berth = habits.from_things(robot)
        too_close = np.maximum(
            berth - field.distance_to(things, berth), min(habits.at_ease(robot), field.cap) - field.clearance
        )
        toll += np.minimum(_ROOM_TOLL * too_close, 2)
    if scenario.route is not None and toll.any():  # no habit is a reason to go another way than the plan's
        stations = np.pad(np.tile(scenario.route[::_CHORD], 2), ((0, 0), (0, 1)))
        toll += 3 * (field.distance_to(stations, _STRAY) >= _STRAY)
    return field.cost_to(target, toll=toll, at_ease=habits.at_ease(robot))


def _either_side(walls: Array, way: Array) -> tuple[Array, Array]:
    """The pieces of wall to the left of a way (points, 2), and those to its right."""
    pieces = _chopped(walls)
    middles, points = pieces[:, :4].copy().view(complex).mean(axis=1), way[:, 0] + 1j * way[:, 1]
    stations = np.arange(0, len(points), 4)
    nearest = stations[np.abs(middles[:, None] - points[stations]).argmin(axis=1)]
    along = points.take(nearest + _CHORD, mode="clip") - points.take(nearest - _CHORD, mode="clip")
    offset = middles - points[nearest]
    seen = offset * along.conj()
    # What lies beyond the way's ends is on neither side.
    abeam = (np.abs(seen.imag) > np.abs(seen.real)) & (np.abs(offset) < 2 * _SIGHT)
    return pieces[abeam & (seen.imag > 0)], pieces[abeam & (seen.imag < 0)]


def _chopped(capsules: Array) -> Array:
    counts = (np.hypot(*(capsules[:, 2:4] - capsules[:, :2]).T) // _PIECE).astype(int) + 1
    whole = capsules.repeat(counts, axis=0)
    number = np.arange(len(whole)) - (counts.cumsum() - counts).repeat(counts)
    step = (whole[:, 2:4] - whole[:, :2]) / counts.repeat(counts)[:, None]
    start = whole[:, :2] + number[:, None] * step
    return np.column_stack([start, start + step, whole[:, 4]])
