"""What people, who are foreseen to walk straight on, add to the cost of each of the expert's commands.

A rollout is too short to get out of anyone's way, so each is followed by the best of a few straights, or by a
wait. The weights come from a search in made-up crowds, with the expert shown only the pilot's noisy movers.
The inner loops are over flat float32 arrays, which the compiler vectorises.
"""

import math
from typing import Any

import numpy as np

from scout_learn.core.types import Array
from scout_learn.kernels import inner
from scout_learn.sim.drivers.ground import (
    ROOM,
    STEPS,
    TOO_CLOSE,
    Area,
    Driver,
    Rollouts,
    length,
    nearest_cell,
)
from scout_learn.sim.worlds.scenario import PERSON_RADIUS

f32 = np.float32
_ONWARDS = 3.3  # s for which a straight lasts
_SWERVES = np.exp(1j * np.array([0, 0.3, -0.3, 0.7, -0.7]))  # turns that may lead into a straight
_SHARPEST = _SWERVES[-2]
_PACES = np.array([1, 0.5, 0])  # shares of the top speed at which it may head on instead
_PROBES = 6  # of the map, along each straight
_SLUGGISH = 0.35  # s that a change of velocity takes
_PUTTING_OFF = 1.1  # s for each radian of a swerve that is left until after the rollout
_FLEEING = 1.5  # more foresight for a straight that leads back, since running from someone only puts them off
_TOUCH = f32(11)  # s that it is worth losing not to touch someone now
_TOWARDS = f32(0.6)  # more of that, for each m/s at which it would drive into them
_BERTH, _DOUBT, _DOUBT_A_METRE = (
    f32(0.48),
    f32(0.05),
    f32(0.32),
)  # m; and more for each s, and each m they walk
_FADING, _FARTHEST = (
    f32(0.05),
    f32(2.0),
)  # of a risk, with the square of its time; s after which time adds nothing


@inner
def add_crowd_costs(
    costs: Array, rollouts: Rollouts, people: Array, shyness: float, cells: Array, area: Area, driver: Driver
) -> None:
    """`people` (·, 2) are places and velocities. `shyness` is the share of its usual berth that it wants."""
    people = _within_reach(people, complex(rollouts.x[0, 0], rollouts.y[0, 0]), driver)
    if not len(people):
        return
    straights, worst = _straights(rollouts, cells, area, driver), np.empty(len(costs), f32)
    for index in range(len(people)):
        person = people[index]
        worst[:] = 0
        for step in range(STEPS):
            _meet_on_rollouts(worst, rollouts, step, person[0], person[1], f32(shyness), driver)
        costs += worst
        _meet_on_straights(straights.reshape(len(straights), -1), person[0], person[1], f32(shyness), driver)
    for command in range(len(costs)):
        costs[command] += straights[-1, :, command].min()


@inner
def _within_reach(people: Array, place: complex, driver: Driver) -> Array:
    near, time = np.zeros(len(people), np.bool_), driver.horizon + _ONWARDS
    for person in range(len(people)):
        for share in 0.0, 0.2, 0.4, 0.6, 0.8, 1.0:
            apart = length(people[person, 0] + people[person, 1] * share * time - place)
            near[person] |= apart < driver.speeds[-1] * share * time + driver.radius + 1.5
    return people[near]


@inner
def _straights(rollouts: Rollouts, cells: Array, area: Area, driver: Driver) -> Array:
    """x, y, vx, vy, the duration and the seconds lost (6, straights, commands) after each rollout."""
    ends, facing = rollouts.x[-1] + 1j * rollouts.y[-1], rollouts.cos[-1] + 1j * rollouts.sin[-1]
    rolling, way_on, top = rollouts.speed[-1], rollouts.way_on, driver.speeds[-1]
    usual, paces = np.empty_like(facing), np.empty(len(ends))
    for command in range(len(ends)):
        turn = way_on[command] * facing[command].conjugate()
        sharpest = complex(_SHARPEST.real, math.copysign(_SHARPEST.imag, turn.imag))
        usual[command] = facing[command] * (turn if turn.real > sharpest.real else sharpest)
    table = np.empty((6, len(_PACES) + len(_SWERVES), len(ends)), f32)
    for straight in range(table.shape[1]):
        if straight < len(_PACES):  # the way on may bend, so it is not held against the map
            headings, paces[:] = usual, _PACES[straight]
        else:
            headings = facing * _SWERVES[straight - len(_PACES)]
            _free_shares(paces, ends, headings * (top * _ONWARDS), cells, area, driver.box[2] + TOO_CLOSE)
        for command in range(len(ends)):
            going, onwards = paces[command] * headings[command], way_on[command].conjugate()
            start = ends[command] + _SLUGGISH * (rolling[command] * facing[command] - top * going)
            lost = _ONWARDS * abs(((going - usual[command]) * onwards).real)
            table[0, straight, command], table[1, straight, command] = start.real, start.imag
            table[2, straight, command], table[3, straight, command] = top * going.real, top * going.imag
            table[4, straight, command] = _ONWARDS * (1 + _FLEEING * max(-(going * onwards).real, 0.0))
            table[5, straight, command] = lost + _PUTTING_OFF * length(headings[command] - usual[command])
    for command in range(len(ends)):  # nothing beyond the goal counts
        table[4, 0, command] = min(rollouts.left[command] / top, table[4, 0, command])
    return table


@inner
def _free_shares(shares: Array, starts: Array, ways: Array, cells: Array, area: Area, room: float) -> None:
    """How much of each straight way has this much room."""
    shares[:] = 1
    for probe in range(_PROBES, 0, -1):
        for way in range(len(ways)):
            cell = nearest_cell(area, starts[way] + ways[way] * (probe / _PROBES))
            shares[way] = (probe - 1) / _PROBES if cells[cell, ROOM] < room else shares[way]


@inner
def _meet_on_rollouts(
    worst: Array,
    rollouts: Rollouts,
    step: int,
    place: complex,
    velocity: complex,
    shyness: f32,
    driver: Driver,
) -> None:
    time, speed = f32((step + 1) * driver.horizon / STEPS), f32(length(velocity))
    there_x, there_y = f32(place.real + velocity.real * time), f32(place.imag + velocity.imag * time)
    centre, half_length, half_width, zero = f32(driver.box[0]), f32(driver.box[1]), f32(driver.box[2]), f32(0)
    x, y, pace = rollouts.x[step], rollouts.y[step], rollouts.speed[step]
    cos, sin = rollouts.cos[step], rollouts.sin[step]
    for command in range(len(worst)):
        dx, dy = there_x - x[command], there_y - y[command]
        ahead, left = dx * cos[command] + dy * sin[command], dy * cos[command] - dx * sin[command]
        along, across = abs(ahead - centre) - half_length, abs(left) - half_width
        gap = np.sqrt(max(along, zero) ** 2 + max(across, zero) ** 2) + min(max(along, across), zero)
        towards = pace[command] * max(ahead, zero) / np.sqrt(dx * dx + dy * dy + f32(1e-6))
        risk = _risk(gap - f32(PERSON_RADIUS), time, speed, shyness) * (f32(1) + _TOWARDS * towards)
        worst[command] = max(worst[command], risk)


@inner
def _meet_on_straights(table: Array, place: complex, velocity: complex, shyness: f32, driver: Driver) -> None:
    x, y, vx, vy, duration, costs = table[0], table[1], table[2], table[3], table[4], table[5]
    begun, speed, ux, uy = f32(driver.horizon), f32(length(velocity)), f32(velocity.real), f32(velocity.imag)
    there_x, there_y = f32(place.real) + ux * begun, f32(place.imag) + uy * begun
    reach = f32((driver.radius + driver.box[2]) / 2 + PERSON_RADIUS)
    for at in range(len(costs)):
        dx, dy, wx, wy = there_x - x[at], there_y - y[at], ux - vx[at], uy - vy[at]
        time = min(max(-(dx * wx + dy * wy) / (wx * wx + wy * wy + f32(1e-6)), f32(0)), duration[at])
        dx, dy = dx + wx * time, dy + wy * time
        costs[at] += _risk(np.sqrt(dx * dx + dy * dy) - reach, min(begun + time, _FARTHEST), speed, shyness)


@inner
def _risk(gap: Any, time: Any, speed: f32, shyness: f32) -> Any:
    """Seconds that it is worth losing not to pass someone at this gap, `time` from now, at their `speed`."""
    berth = shyness * (_BERTH + time * (_DOUBT + _DOUBT_A_METRE * speed))
    nearness = max(f32(1) - gap / berth, f32(0))
    return _TOUCH * nearness * nearness * nearness / (f32(1) + _FADING * time * time)
