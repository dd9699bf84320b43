"""People follow their tracks, on two legs. Those who give way step aside, wait, and then turn back."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit

from scout_learn.core.rows import runs
from scout_learn.core.types import Array
from scout_learn.kernels import inner
from scout_learn.sim.engine.contact import segment_gap
from scout_learn.sim.worlds.scenario import PERSON_RADIUS, Scenario

_PATIENCE = 1.5  # s
_NOTICE = 2.5  # m at which they see a robot coming, and within which nobody appears out of thin air
_BERTH = 0.25  # m that they would like between themselves and a robot
_SIDESTEP = 0.6  # m/s
_NOWHERE = 1e4 + 1e4j

# Places and directions are x + iy.
_WALKER = np.dtype(
    [
        *((name, np.int64) for name in ("first", "points")),  # of its track, among all tracks
        *((name, np.float64) for name in ("spacing", "clock", "onwards", "waited")),
        *((name, np.bool_) for name in ("gives_way", "returns", "present")),
        *((name, np.complex128) for name in ("place", "velocity", "facing", "aside")),
        *((name, np.float64) for name in ("leg", "stance", "stride", "swing", "phase")),
    ],
    align=True,
)
_GAITS = {
    "leg": (0.045, 0.08),  # m, its radius
    "stance": (0.08, 0.13),  # m to each side of the body's centre
    "stride": (1.1, 1.6),  # m
    "swing": (0.12, 0.24),  # s of walking by which a leg gets ahead of the body
}


class Crowd:
    """Each robot's people, as (robots, most people) records. Whoever is not present is far away."""

    def __init__(self, scenarios: Sequence[Scenario], radius: float) -> None:
        self._radius, people = radius, [person for scenario in scenarios for person in scenario.people]
        counts = np.array([len(scenario.people) for scenario in scenarios])
        self._tracks = np.concatenate([np.zeros((0, 3)), *(person.track for person in people)])
        own = _nobody(len(people))
        own["points"] = [len(person.track) for person in people]
        own["first"] = own["points"].cumsum() - own["points"]
        for name in "spacing", "clock", "onwards", "gives_way", "returns":
            own[name] = [getattr(person, name) for person in people]
        own["present"] = own["clock"] >= 0
        draws = [
            np.random.default_rng([s.seed, 0x1E65]).random((len(s.people), 5)) for s in scenarios if s.people
        ]
        *shares, own["phase"] = np.concatenate([np.zeros((0, 5)), *draws]).T
        for (name, (low, high)), share in zip(_GAITS.items(), shares, strict=True):
            own[name] = low + share * (high - low)
        self.walkers = _nobody((len(scenarios), counts.max()))
        self.walkers[np.arange(counts.max()) < counts[:, None]] = own
        self.walk(np.full((len(scenarios), 3), -1e4), 0.0)

    @property
    def size(self) -> int:
        return self.walkers.shape[1]

    def walk(self, poses: Array, dt: float) -> None:
        _walk(self.walkers, self._tracks, poses, self._radius, dt)

    def bodies(self) -> Array:
        """(robots, most people, 3) x, y and radius."""
        place = self.walkers["place"]
        return np.stack([place.real, place.imag, np.full(place.shape, PERSON_RADIUS)], axis=2)

    def legs(self, poses: Array, reach: float) -> tuple[Array, Array]:
        """The circles (legs, 3) within `reach` of each pose, and where (robots, 2) each robot's lie."""
        return _legs(self.walkers, poses, reach)

    def startle(self, rows: Array, people: Array) -> None:
        """These have walked into their robots. They turn back, and give way from now on."""
        self.walkers["onwards"][rows, people] *= np.where(self.walkers["gives_way"][rows, people], 1, -1)
        self.walkers["gives_way"][rows, people] = True

    def keep(self, rows: Array) -> None:
        self.walkers = self.walkers[rows]

    def put(self, rows: Array, other: "Crowd") -> None:
        """These robots get the other's people."""
        walkers = _nobody((len(self.walkers), max(self.size, other.size)))
        walkers[:, : self.size], walkers[rows] = self.walkers, _nobody(1)
        walkers[rows, : other.size] = other.walkers
        walkers["first"][rows] += len(self._tracks)
        first, points = walkers["first"].ravel(), walkers["points"].ravel()
        self._tracks = np.concatenate([self._tracks, other._tracks]).take(runs(first, first + points), axis=0)
        walkers["first"] = (points.cumsum() - points).reshape(walkers.shape)
        self.walkers = walkers


def _nobody(shape: int | tuple[int, int]) -> Array:
    walkers = np.zeros(shape, _WALKER)
    walkers["place"], walkers["facing"] = _NOWHERE, 1
    return walkers


@njit(cache=True, fastmath=True)
def _walk(walkers: Array, tracks: Array, poses: Array, radius: float, dt: float) -> None:
    for row in range(len(walkers)):
        for index in range(walkers.shape[1]):
            if walkers[row, index].points:
                _take_step(walkers[row, index], tracks, complex(poses[row, 0], poses[row, 1]), radius, dt)


@inner
def _take_step(person: Any, tracks: Array, robot: complex, radius: float, dt: float) -> None:
    length, expected = person.spacing * (person.points - 1), person.clock < 0
    waits = person.gives_way and _is_in_the_way(robot - person.place, person.facing, radius)
    person.waited = (person.waited + dt) * waits
    person.clock += person.onwards * dt * (not waits)
    if person.returns and (person.waited > _PATIENCE or person.clock < 0 or person.clock > length):
        person.clock, person.waited = min(max(person.clock, 0.0), length), 0.0
        person.onwards, person.facing = -person.onwards, -person.facing
    place, velocity, room = _on_track(person, tracks)
    speed = math.hypot(velocity.real, velocity.imag)
    if expected or person.clock > length:
        person.present = expected and person.clock >= 0 and abs(place - robot) > _NOTICE
    if speed > 0.1:
        person.facing = velocity / speed
    if person.gives_way:
        _step_aside(person, robot - place, radius, room, dt)
    person.velocity = velocity * (person.present and not waits)
    person.place = place + person.aside if person.present else _NOWHERE
    person.phase += speed * dt / person.stride


@inner
def _on_track(person: Any, tracks: Array) -> tuple[complex, complex, float]:
    """Where its clock puts it, its velocity there, and the room that it has to step aside."""
    along = min(max(person.clock / person.spacing, 0.0), person.points - 1.000001)
    at, share = person.first + int(along), along % 1
    start = complex(tracks[at, 0], tracks[at, 1])
    step = complex(tracks[at + 1, 0], tracks[at + 1, 1]) - start
    room = tracks[at, 2] + share * (tracks[at + 1, 2] - tracks[at, 2])
    return start + share * step, step * (person.onwards / person.spacing), room


@inner
def _is_in_the_way(robot: complex, facing: complex, radius: float) -> bool:
    seen = robot * facing.conjugate()
    return (
        seen.real > 0 and segment_gap(seen.real, seen.imag, 0.0, 0.0, 0.8, 0.0) < radius + PERSON_RADIUS + 0.1
    )


@inner
def _step_aside(person: Any, robot: complex, radius: float, room: float, dt: float) -> None:
    """`robot` is seen from its place on the track."""
    seen, wanted = robot * person.facing.conjugate(), 0j
    if -radius < seen.real < _NOTICE:
        wanted = (
            -1j
            * person.facing
            * math.copysign(max(radius + PERSON_RADIUS + _BERTH - abs(seen.imag), 0), seen.imag)
        )
    person.aside += _at_most(wanted - person.aside, _SIDESTEP * dt)
    person.aside = _at_most(person.aside, room)


@inner
def _at_most(step: complex, length: float) -> complex:
    return step * min(length / (math.sqrt(step.real**2 + step.imag**2) + 1e-9), 1.0)


@njit(cache=True, fastmath=True)
def _legs(walkers: Array, poses: Array, reach: float) -> tuple[Array, Array]:
    legs, spans, count = np.empty((2 * walkers.size, 3)), np.empty((len(walkers), 2), np.int64), 0
    for row in range(len(walkers)):
        spans[row, 0] = count
        for index in range(walkers.shape[1]):
            person = walkers[row, index]
            if (person.place.real - poses[row, 0]) ** 2 + (person.place.imag - poses[row, 1]) ** 2 < (
                reach + 1
            ) ** 2:
                ahead = min(abs(person.velocity), 1.5) * person.swing * math.sin(math.tau * person.phase)
                for side in -1, 1:
                    leg = person.place + side * person.facing * complex(ahead, person.stance)
                    legs[count, 0], legs[count, 1], legs[count, 2] = leg.real, leg.imag, person.leg
                    count += 1
        spans[row, 1] = count
    return legs[:count], spans
