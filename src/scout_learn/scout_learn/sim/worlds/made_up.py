"""Worlds made of other worlds, for practice."""

from dataclasses import dataclass, replace

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.sim.worlds.corridors import Corridors, Halls
from scout_learn.sim.worlds.planner import Field, routed
from scout_learn.sim.worlds.rooms import Rooms
from scout_learn.sim.worlds.scenario import Scenario, Split, Worlds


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
    """Corridors to find a way through, halls to keep a lane in, and rooms to squeeze through."""

    robot: Robot

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        corridors, halls, rooms = Corridors(self.robot, more_rooms=0.35), Halls(self.robot), Rooms(self.robot)
        kinds: list[Worlds] = [*5 * [corridors], Rerouted(corridors, self.robot), *5 * [halls], *3 * [rooms]]
        return kinds[seed % len(kinds)].scenario(seed, split)
