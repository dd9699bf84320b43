"""Worlds made of other worlds, for practice."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scout_learn.core.control.errand import ARRIVAL_RADIUS
from scout_learn.core.robot import Robot
from scout_learn.sim.worlds.clutter import Clutter
from scout_learn.sim.worlds.corridors import Corridors, Halls
from scout_learn.sim.worlds.planner import Field, routed
from scout_learn.sim.worlds.rooms import Rooms
from scout_learn.sim.worlds.scenario import Rules, Scenario, Split, Worlds
from scout_learn.sim.worlds.squares import Squares
from scout_learn.sim.worlds.wanderers import Peopled

_FLOOR_EACH = 14.0  # m² for each person
_RULES = Rules(tolerance=ARRIVAL_RADIUS)


@dataclass(frozen=True)
class Rerouted:
    """The same worlds, with a planned route between random places."""

    worlds: Worlds
    robot: Robot
    share: float = 1.0  # of the scenarios; the others stay as they are

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        scenario, rng = self.worlds.scenario(seed, split), np.random.default_rng([seed, 0x60A1])
        if rng.random() >= self.share:
            return scenario
        scenario = routed(scenario, self.robot, rng, longest=12.0, anywhere=True)
        return replace(scenario, look_ahead=rng.uniform(1.0, 2.5))


@dataclass(frozen=True)
class Replanned:
    """The same starts and goals, joined by the way that the expert would take."""

    worlds: Worlds
    robot: Robot

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        scenario = self.worlds.scenario(seed, split)
        field = Field(scenario, self.robot)
        return replace(scenario, route=field.route(field.cost_to(scenario.goal), scenario.start))


@dataclass(frozen=True)
class MadeUp:
    """All that one policy should cope with. Each seed is one kind of world, with or without people."""

    robot: Robot
    lanes: bool = False  # give more weight to halls, where a habit of keeping to one side shows

    @cached_property
    def _kinds(self) -> list[Worlds]:
        robot = self.robot
        corridors, halls, rooms = Corridors(robot, more_rooms=0.35), Halls(robot), Rooms(robot)
        planned = Rerouted(corridors, robot)
        counts: list[tuple[Worlds, int]] = [
            (corridors, 4),
            (planned, 1),
            (halls, 8 if self.lanes else 2),
            (rooms, 3),
            (Clutter(robot), 6),
            (Squares(robot), 7),
            (Squares(robot, distances=(0.4, 3.5), floor_each=None), 3),
            *(
                (Peopled(worlds, robot, _FLOOR_EACH), 1)
                for worlds in (corridors, planned, halls, halls, rooms)
            ),
        ]
        return [worlds for worlds, count in counts for _ in range(count)]

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        return replace(self._kinds[seed % len(self._kinds)].scenario(seed, split), rules=_RULES)
