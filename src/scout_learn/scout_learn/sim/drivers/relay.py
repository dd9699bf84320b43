"""The expert on a long route, which it plans a stretch at a time.

Planning it whole would take a map of the building for each robot, and would cut short a route that loops.
"""

import copy
from dataclasses import replace

import numpy as np

from scout_learn.core.control.route import ROUTE_SPACING
from scout_learn.core.models.features import Observation
from scout_learn.core.models.policy import Policy
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.drivers.habits import NO_HABITS, Habits
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.maps import LONGEST_ROUTE
from scout_learn.sim.worlds.planner import bounds_round
from scout_learn.sim.worlds.scenario import Scenario

_STRETCH, _REPLAN_AFTER = 6.0, 3.0  # m


def expert_for(simulator: Simulator, habits: Habits = NO_HABITS) -> Policy:
    longest = max(0 if s.route is None else len(s.route) for s in simulator.scenarios) * ROUTE_SPACING
    return _Relay(simulator, habits) if longest > LONGEST_ROUTE + 1 else Expert(simulator, habits)


class _Relay:
    remembers = Expert.remembers

    def __init__(self, simulator: Simulator, habits: Habits) -> None:
        self._simulator, self._habits, self._view = simulator, habits, copy.copy(simulator)
        self._plan()

    def __call__(self, observation: Observation) -> Array:
        simulator = self._simulator
        rows = np.searchsorted(self._episodes, simulator.episodes)
        if (self._remaining[rows] - simulator.aim().remaining).max() > _REPLAN_AFTER:
            self._plan()
        else:
            vars(self._view).update(vars(simulator), episodes=rows)
        return self._expert(observation)

    def _plan(self) -> None:
        """The expert is shown the same simulator, with each scenario cut down to the stretch ahead."""
        simulator = self._simulator
        self._episodes, self._remaining = simulator.episodes, simulator.aim().remaining
        stretches = [
            _stretch(simulator.scenarios[episode], pose, remaining, simulator.robot)
            for episode, pose, remaining in zip(self._episodes, simulator.pose, self._remaining, strict=True)
        ]
        vars(self._view).update(vars(simulator), scenarios=stretches, episodes=np.arange(len(stretches)))
        self._expert = Expert(self._view, self._habits)


def _stretch(scenario: Scenario, pose: Array, remaining: float, robot: Robot) -> Scenario:
    """It ends at a blockage, or else where nothing is parked."""
    route = scenario.route
    assert route is not None
    if scenario.blocked_at is not None:
        stop = int((route == scenario.blocked_at).all(axis=1).argmax())
    else:
        stop = len(route) - 1
    first = min(max(len(route) - 1 - round(remaining / ROUTE_SPACING), 0), stop)
    ends = np.arange(min(first + round(_STRETCH / ROUTE_SPACING), stop), stop + 1)
    parked = np.linspace(scenario.walls[:, :2], scenario.walls[:, 2:], 4) @ (1, 1j)
    gaps = np.abs((route[ends] @ (1, 1j))[:, None] - parked.ravel()).min(axis=1, initial=np.inf)
    ahead = route[first : ends[np.append(gaps[:-1] > robot.radius + 0.3, True).argmax()] + 1]
    bounds = bounds_round(np.vstack([ahead, pose[:2]]))
    return replace(scenario, start=pose, goal=ahead[-1], route=ahead, bounds=bounds, blocked_at=None)
