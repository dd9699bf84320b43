"""Made-up people for any world. They walk alone or in groups, stop, turn off, and use any open door."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numba import njit

from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.kernels import inner
from scout_learn.sim.worlds.planner import CELL, Field
from scout_learn.sim.worlds.scenario import PERSON_RADIUS, Person, Scenario, Split, Worlds

_SPACING, _POINTS = 0.4, 150  # s between a track's points; after the last, its person walks it back
_RUN_UP = 6  # points at each end of a track in which to start or stop, so that nobody turns round at speed
_SPEED = 1.25, 0.38  # m/s, as a mean and a deviation
_SLOWEST, _FASTEST = 0.3, 2.0  # m/s
_STOP_EVERY, _LONGEST_STOP = 50.0, 12.0  # s
_TURN_EVERY = 20.0  # s
_PARTIES = np.array([1, 1, 1, 1, 1, 2, 2, 2, 3, 4])  # people in each of ten
_ABREAST = 0.55, 0.9  # m between companions
_SLIM = PERSON_RADIUS + 0.05  # m of clearance that a person needs
_FORESIGHT = 2.0  # m
_SWERVES = np.array([0, 0.2, -0.2, 0.45, -0.45, 0.8, -0.8, 1.25, -1.25, 1.8, -1.8, 2.5, -2.5, math.pi])
_HEAD_START = 1.5  # m that everyone keeps from the start, for the first two seconds


@dataclass(frozen=True)
class Peopled:
    """The same worlds, with people wandering in them."""

    worlds: Worlds
    robot: Robot
    floor_each: float  # m² for each person
    bumps_count: bool = True

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        scenario, rng = self.worlds.scenario(seed, split), np.random.default_rng([seed, 0x9E09])
        scenario = replace(scenario, rules=replace(scenario.rules, bumps_count=self.bumps_count))
        return with_wanderers(scenario, Field(scenario, self.robot), self.floor_each, rng)


class Floor(NamedTuple):
    """Where people can walk."""

    cells: Array  # of a field, flat and in order
    area: float  # m²

    @classmethod
    def round(cls, field: Field, place: Array) -> "Floor":
        cells = np.flatnonzero(field.region(place, min(_SLIM, field.at(field.clearance, place))))
        # The floor runs on to the walls, which is farther than a person's centre can go.
        return cls(cells, np.count_nonzero(field.region(place, CELL)) * CELL**2)

    def holds(self, field: Field, place: Array) -> bool:
        column, row = np.rint((place[:2] - field.origin) / CELL)
        return row * field.clearance.shape[1] + column in self.cells


def with_wanderers(
    scenario: Scenario,
    field: Field,
    floor_each: float,
    rng: np.random.Generator,
    giving_way: float = 0.5,
    floor: Floor | None = None,
) -> Scenario:
    """With a person for each `floor_each` m² that can be reached, of whom this share gives way."""
    cells, area = floor or Floor.round(field, scenario.start)
    count = rng.poisson(area / floor_each) if len(cells) else 0
    if not count:
        return scenario
    sizes = rng.choice(_PARTIES, count)
    party, parties = np.arange(count).repeat(sizes)[:count], count
    rank = np.arange(count) - np.searchsorted(party, party)
    rows, columns = np.divmod(rng.choice(cells, parties), field.clearance.shape[1])
    # Most go with the run of the building, one way or the other; the rest cut across.
    heading = np.where(
        rng.random(parties) < 0.6, math.pi * rng.integers(2, size=parties), rng.uniform(0, math.tau, parties)
    )
    abreast = rng.uniform(*_ABREAST, parties) * np.exp(1j * (heading + rng.normal(math.pi / 2, 0.4, parties)))
    starts = (CELL * (columns + 1j * rows))[party] + rank * abreast[party]
    speeds, turns = _whims(party[-1] + 1, rng)
    ends = rng.integers(2 * _POINTS // 3, _POINTS + 1, len(speeds))
    speeds[:, 0] = speeds[np.arange(_POINTS) >= ends[:, None] - _RUN_UP] = 0
    tracks = _wander(field.clearance, starts, heading[party], speeds[party], turns[party])
    tracks[..., :2] += field.origin
    early = np.hypot(
        *(tracks[:, _RUN_UP : _RUN_UP + round(2 / _SPACING) + 1, :2] - scenario.start[:2]).T
    ).min(axis=0)
    polite = (rng.random(parties) < giving_way)[party]
    people = [
        Person(tracks[index, : ends[party[index]]], _SPACING, _RUN_UP * _SPACING, gives_way=polite[index])
        for index in np.flatnonzero((early > _HEAD_START) & (tracks[:, 0, 2] >= 0))
    ]
    return replace(scenario, people=(*scenario.people, *people))


def _whims(parties: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The speed that each party wants at each point (parties, points), and the turn that it takes there."""
    shape, points = (parties, _POINTS), np.arange(_POINTS)
    usual = rng.normal(*_SPEED, (parties, 1)) * np.exp(rng.normal(0, 0.02, shape).cumsum(axis=1))
    stops = rng.random(shape) < _SPACING / _STOP_EVERY
    stops[:, 0] = rng.random(parties) < _LONGEST_STOP / 2 / _STOP_EVERY
    until = np.maximum.accumulate(stops * (points + rng.uniform(1, _LONGEST_STOP, shape) / _SPACING), axis=1)
    turns = rng.normal(0, 0.07, shape) + (rng.random(shape) < _SPACING / _TURN_EVERY) * rng.normal(
        0, 0.6, shape
    )
    return usual.clip(_SLOWEST, _FASTEST) * (points >= until), turns


@njit(cache=True, fastmath=True)
def _wander(clearance: Array, starts: Array, headings: Array, speeds: Array, turns: Array) -> Array:
    """Tracks (people, points, 3) from the field's origin. Each step is the least swerve with a way ahead."""
    tracks = np.empty((len(starts), _POINTS, 3))
    for person in range(len(starts)):
        place, heading, speed = starts[person], headings[person], speeds[person, 0]
        for point in range(_POINTS):
            tracks[person, point, 0], tracks[person, point, 1] = place.real, place.imag
            tracks[person, point, 2] = max(_room(clearance, place), 0.0 if point else -1.0)
            best, free, wish = -np.inf, 0.0, heading + turns[person, point]
            for swerve in _SWERVES:
                if _FORESIGHT - 0.5 * abs(swerve) <= best:
                    break
                ahead = _free_ahead(clearance, place, wish + swerve)
                if ahead - 0.5 * abs(swerve) > best + 1e-9:
                    best, free, heading = ahead - 0.5 * abs(swerve), ahead, wish + swerve
            wanted = speeds[person, point] * max(math.cos(heading - wish), 0.3)  # nobody runs round a corner
            speed += min(max(wanted - speed, -0.5), 0.35)
            place += min(speed * _SPACING, free) * complex(math.cos(heading), math.sin(heading))
    return tracks


@inner
def _room(clearance: Array, place: complex) -> float:
    row, column = round(place.imag / CELL), round(place.real / CELL)
    inside = 0 <= row < clearance.shape[0] and 0 <= column < clearance.shape[1]
    return clearance[row, column] - _SLIM if inside else -1.0


@inner
def _free_ahead(clearance: Array, place: complex, heading: float) -> float:
    direction, free, step = complex(math.cos(heading), math.sin(heading)), 0.0, 0.1
    while free < _FORESIGHT:
        room = _room(clearance, place + (free + step) * direction)
        if room < 0:
            break
        free, step = free + step, max(room, 0.1)
    return min(free, _FORESIGHT)
