"""Seeded hospital-like corridors: bends, junctions, doorways, side rooms, carts and people."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from scout_learn.core.control.route import evenly_spaced
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.worlds.scenario import PERSON_RADIUS, Person, Scenario, Split, scenario_rng, time_allowed

_STAGGER = 0.3  # m by which people in a group stand behind each other
_SWAY = 0.03  # m by which they shift their weight

Box = tuple[
    float, float, float, float
]  # from and to along a leg, then from and to across it (left is positive)


@dataclass
class _Leg:
    """One straight stretch, with everything in it in its own coordinates."""

    origin: complex
    direction: complex
    length: float
    half_width: float
    floors: list[Box] = field(default_factory=list)
    obstacles: list[Box] = field(default_factory=list)
    posts: list[tuple[float, float, float]] = field(default_factory=list)
    people: list[Person] = field(default_factory=list)

    def point(self, along: float, across: float = 0.0) -> complex:
        return self.origin + self.direction * complex(along, across)

    def corners(self, box: Box) -> list[complex]:
        """Counter-clockwise."""
        (back, front), (right, left) = sorted(box[:2]), sorted(box[2:])
        return [
            self.point(back, right),
            self.point(front, right),
            self.point(front, left),
            self.point(back, left),
        ]


@dataclass(frozen=True)
class Corridors:
    """Every way is passable by construction, except in the `blocked_share` of scenarios."""

    robot: Robot
    blocked_share: float = 0.0
    more_rooms: float = 0.0  # share of the furniture that gives way to further side rooms

    @property
    def _gap(self) -> float:
        """The narrowest way left open: room to turn on the spot, and a little more."""
        return max(2 * self.robot.radius + 0.22, self.robot.width + 0.4)

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        rng = scenario_rng(seed, split)
        blocked_leg = rng.integers(2) if rng.random() < self.blocked_share else None
        legs = self._lay_out(rng)
        blocked_at, blockage, distance = None, None, sum(leg.length for leg in legs)
        for index, leg in enumerate(legs):
            before = legs[index - 1].half_width if index else 0.8
            after = legs[index + 1].half_width if index + 1 < len(legs) else 0.6
            along, end = before + self._gap + rng.uniform(0, 0.6), leg.length - after - self._gap
            spot = rng.uniform(max(along, end - 2), max(along, end))
            if index == blocked_leg and _is_walled(leg, spot, legs):
                end = spot
                self._block(leg, end, rng)
                stop = end - self.robot.radius - 0.5
                blocked_at = _xy(leg.point(stop))
                blockage = np.array([_xy(leg.point(end, side * leg.half_width)) for side in (-1, 1)])
                distance = sum(earlier.length for earlier in legs[:index]) + stop
                end -= 1.8
            while along < end:
                along += self._furnish(leg, along, end, rng) + self._gap + rng.uniform(0.1, 0.8)
            if blocked_at is not None:
                break  # a room beyond it could open a way round
        floors = np.array([leg.corners(box) for leg in legs for box in leg.floors])
        boxes = np.array([leg.corners(box)[::-1] for leg in legs for box in leg.obstacles]).reshape(-1, 4)
        edges = np.concatenate([_outline(floors), np.stack([boxes, np.roll(boxes, -1, 1)], 2).reshape(-1, 2)])
        walls = edges.astype(complex).view(float)
        room = legs[0].half_width - self._gap / 2 - 0.1
        limit = time_allowed(distance, self.robot.max_speed)
        return Scenario(
            seed=seed,
            start=np.append(_xy(legs[0].point(0, rng.uniform(-room, room))), rng.uniform(-0.7, 0.7)),
            goal=_xy(legs[-1].point(legs[-1].length)),
            time_limit=limit if blocked_at is None else limit / 2,
            bounds=np.array([walls[:, :2].min(axis=0), walls[:, :2].max(axis=0)]),
            walls=walls,
            circles=np.array([(*_xy(leg.point(a, b)), r) for leg in legs for a, b, r in leg.posts]).reshape(
                -1, 3
            ),
            people=tuple(person for leg in legs for person in leg.people),
            blocked_at=blocked_at,
            blockage=blockage,
            furniture=boxes.size,
        )

    def _lay_out(self, rng: np.random.Generator) -> list[_Leg]:
        """Headings stay within one quarter turn, so the goal is never behind the way to it."""
        side, heading, origin = rng.choice([-1, 1]), 0.0, 0j
        legs = []
        for _ in range(rng.integers(2, 4)):
            hall = rng.random() < 0.1
            half_width = (self._gap + (rng.uniform(2.2, 3.2) if hall else rng.uniform(0.6, 2.0))) / 2
            length = rng.uniform(5.0, 8.5) + 2 * max(self._gap - 0.8, 0)
            legs.append(
                _Leg(origin, complex(math.cos(heading), side * math.sin(heading)), length, half_width)
            )
            origin = legs[-1].point(length)
            turn = math.pi / 2 if rng.random() < 0.6 else rng.uniform(0.6, math.pi / 2)
            heading = max(heading - turn, 0) if heading else turn
        for index, leg in enumerate(legs):
            back = legs[index - 1].half_width if index else rng.uniform(0.4, 1.5) + self._gap
            front = legs[index + 1].half_width if index + 1 < len(legs) else rng.uniform(0.6, 3) + self._gap
            # A leg that runs on past its bend makes a junction with a dead end.
            back += rng.uniform(1, 2) * (index > 0 and rng.random() < 0.25)
            front += rng.uniform(1, 2) * (rng.random() < 0.25)
            leg.floors.append((-back, leg.length + front, -leg.half_width, leg.half_width))
        return legs

    def _furnish(self, leg: _Leg, along: float, end: float, rng: np.random.Generator) -> float:
        """Put one thing at `along`, and return the length it takes."""
        half, side, kind = leg.half_width, rng.choice([-1, 1]), rng.random()
        spare = 2 * half - self._gap
        if kind < 0.3 and end - along > 1.2:  # a person, who turns round by a wall and so never plugs the way
            length, edge = min(rng.uniform(1.5, 4), end - along), half - PERSON_RADIUS - 0.05
            ends = leg.point(along + 0.2, side * edge), leg.point(along + length, rng.choice([-1, 1]) * edge)
            speed = rng.choice([-1, 1]) * rng.uniform(0.4, 1.1)
            leg.people.append(
                Person.pacing(ends[0].real, ends[0].imag, ends[1].real, ends[1].imag, rng.random(), speed)
            )
            return length
        kind = rng.random() / (1 - self.more_rooms)
        if kind < 0.25:  # a doorway across the corridor
            door = self._gap + rng.uniform(0, 0.45)
            jamb = rng.uniform(-half, half - door)
            leg.obstacles += [(along, along + 0.15, -half, jamb), (along, along + 0.15, jamb + door, half)]
            return 0.15
        if kind < 0.6:  # a cart or a bed, parked by a wall
            length, width = min(rng.uniform(0.5, 1.8), end - along + 0.3), rng.uniform(0.4, min(spare, 1.1))
            out = rng.uniform(0, min(spare - width, 0.15))
            leg.obstacles.append((along, along + length, side * (half - out), side * (half - out - width)))
            return length
        if kind < 0.75:  # a bin or a drip stand, anywhere that leaves a way
            radius = rng.uniform(0.06, 0.25)
            leg.posts.append(
                (along + radius, side * (half - rng.uniform(radius, min(spare - radius, half))), radius)
            )
            return 2 * radius
        # A room through a door, or the stub of a side corridor.
        door, depth = self._gap + rng.uniform(0, 0.8), rng.uniform(1.2, 2.2)
        wider = rng.uniform(0.1, 0.5) * (rng.random() < 0.6)
        if along + door + wider > end + self._gap - 0.15:  # it would cut into the next leg
            return 0
        leg.floors.append((along, along + door, 0, side * (half + 0.5)))
        leg.floors.append((along - wider, along + door + wider, side * (half + 0.15), side * (half + depth)))
        return door - self._gap / 2

    def _block(self, leg: _Leg, along: float, rng: np.random.Generator) -> None:
        """A closed door, or a row of carts whose gaps are all narrower than the robot."""
        across = -leg.half_width
        closed = rng.random() < 0.25
        while across < leg.half_width:
            across += 0 if closed else rng.uniform(0, max(self.robot.width - 0.08, 0))
            width, depth = (9.0, 0.15) if closed else (rng.uniform(0.5, 1.2), rng.uniform(0.5, 1.0))
            front = along + rng.uniform(0, 0.25)
            if across < leg.half_width:
                leg.obstacles.append((front, front + depth, across, min(across + width, leg.half_width)))
            across += width


class Halls(Corridors):
    """One long straight hall, narrow or wide. Most have a route, which ignores what is in the way."""

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        scenario, rng = super().scenario(seed, split), np.random.default_rng([seed, 0x4A11])
        goal = np.array([scenario.goal[0], rng.choice([-1, 0, 0, 1]) * scenario.start[1]])
        if rng.random() < 0.3:
            return replace(scenario, goal=goal)
        start = 0, rng.choice([scenario.start[1], goal[1]])
        route = evenly_spaced(np.array([start, goal]))
        return replace(scenario, goal=goal, route=route, look_ahead=1.3 + rng.exponential(0.4))

    def _lay_out(self, rng: np.random.Generator) -> list[_Leg]:
        leg = _Leg(0j, 1 + 0j, rng.uniform(9, 16), (self._gap + rng.uniform(0.6, 3.8)) / 2)
        leg.floors.append(
            (-rng.uniform(1, 6), leg.length + rng.uniform(1, 6), -leg.half_width, leg.half_width)
        )
        return [leg]

    def _furnish(self, leg: _Leg, along: float, end: float, rng: np.random.Generator) -> float:
        kind, spare = rng.random(), 2 * leg.half_width - self._gap
        if kind < 0.35:
            return rng.uniform(0, 3)
        if kind < 0.65 or end - along < 1:
            return super()._furnish(leg, along, end, rng)
        # A cart, anywhere that leaves a way.
        length, width, side = rng.uniform(0.3, 1.2), rng.uniform(0.3, min(spare, 1.0)), rng.choice([-1, 1])
        near = leg.half_width - rng.uniform(0, min(spare - width, leg.half_width))
        leg.obstacles.append((along, along + length, side * near, side * (near - width)))
        return length


class Wards(Corridors):
    """Corridors in which people also stand and talk: to one side, or right across as a blockage."""

    def _furnish(self, leg: _Leg, along: float, end: float, rng: np.random.Generator) -> float:
        if rng.random() > 0.15:
            return super()._furnish(leg, along, end, rng)
        self._gather(leg, along, rng.uniform(2 * PERSON_RADIUS, 2 * leg.half_width - self._gap), rng)
        return 2 * PERSON_RADIUS + _STAGGER

    def _block(self, leg: _Leg, along: float, rng: np.random.Generator) -> None:
        if rng.random() > 0.3:
            return super()._block(leg, along, rng)
        self._gather(leg, along, math.inf, rng)

    def _gather(self, leg: _Leg, along: float, width: float, rng: np.random.Generator) -> None:
        """People from one wall up to this far out, with no room for the robot between any two."""
        side, farthest = rng.choice([-1, 1]), min(width, 2 * leg.half_width) - PERSON_RADIUS
        apart = 2 * PERSON_RADIUS + max(self.robot.width - 0.1, 0)  # m between their middles, at most
        out, depth = min(PERSON_RADIUS + rng.uniform(0, self.robot.width / 2), farthest), 0.0
        while True:
            place = leg.point(along + PERSON_RADIUS + depth, side * (leg.half_width - out))
            sway = place + _SWAY * np.exp(1j * rng.uniform(0, math.tau))
            track = np.array([[*_xy(place), 0], [*_xy(sway), 0]])
            leg.people.append(Person(track, rng.uniform(1, 3), gives_way=False))
            if farthest - out < self.robot.width / 2:
                return
            step, next_depth = rng.uniform(2 * PERSON_RADIUS, apart), rng.uniform(0, _STAGGER)
            out, depth = min(out + math.sqrt(step**2 - (next_depth - depth) ** 2), farthest), next_depth


def _is_walled(leg: _Leg, along: float, legs: list[_Leg]) -> bool:
    """Whether no junction opens beside this part of the leg, which would lead round a blockage."""
    beside = [
        leg.point(along + step, side * (leg.half_width + 0.01)) for step in (0, 0.6, 1.2) for side in (-1, 1)
    ]
    for other in legs:
        back, front, right, left = other.floors[0]
        places = ((point - other.origin) / other.direction for point in beside)
        if any(back < place.real < front and right < place.imag < left for place in places):
            return False
    return True


def _outline(rectangles: Array) -> Array:
    """The edges (E, 2) of a union of counter-clockwise rectangles (R, 4), all as complex numbers."""
    starts, sides = rectangles.ravel(), (np.roll(rectangles, -1, 1) - rectangles).ravel()
    # How far inside each side each edge starts, and how fast that changes along it: (edges, R, 4).
    normals = np.conj(sides / np.abs(sides))
    depth = ((starts[:, None] - starts) * normals).imag.reshape(len(starts), -1, 4) - 1e-7
    slope = (sides[:, None] * normals).imag.reshape(depth.shape)
    slope[np.abs(slope) < 1e-12] = 1e-12
    enters = np.where(slope > 0, -depth / slope, 0).max(axis=2).clip(0, 1)
    leaves = np.where(slope < 0, -depth / slope, 1).min(axis=2).clip(0, 1)
    edges = []
    for start, side, *covers in zip(
        starts.tolist(), sides.tolist(), enters.tolist(), leaves.tolist(), strict=True
    ):
        done = 0.0
        for low, high in [
            *sorted(cover for cover in zip(*covers, strict=True) if cover[0] < cover[1]),
            (1.0, 1.0),
        ]:
            if low > done + 1e-5:
                edges.append((start + done * side, start + low * side))
            done = max(done, high)
    return np.array(edges)


def _xy(point: complex) -> Array:
    return np.array([point.real, point.imag])
