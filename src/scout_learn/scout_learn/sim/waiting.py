"""Whether a robot that did not arrive was right not to: it drove up to a real blockage, and stands there."""

from dataclasses import replace

import numpy as np

from scout_learn.core.types import Array
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.planner import CELL, WAY_AHEAD, Field

_SPOT, _LEAST_WAIT = 0.3, 3.0  # m within which it has stayed, and for how many s


class Waiting:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._spots, self._since = simulator.pose[:, :2].copy(), np.zeros(len(simulator.pose))

    def update(self) -> None:
        simulator, episodes = self._simulator, self._simulator.episodes
        left = np.hypot(*(simulator.pose[:, :2] - self._spots[episodes]).T) > _SPOT
        self._spots[episodes[left]], self._since[episodes[left]] = simulator.pose[left, :2], simulator.time

    def at_blockage(self, episode: int) -> bool:
        """Of the robot that is driving this episode now."""
        scenario, robot = self._simulator.scenarios[episode], self._simulator.robot
        end, spot = scenario.blocked_at, self._spots[episode]
        if end is None or np.hypot(*(spot - end)) > WAY_AHEAD:
            return False
        if self._simulator.time - self._since[episode] < _LEAST_WAIT:
            return False
        # Near is not enough: there may be a wall between them.
        nearby: Array = end + (WAY_AHEAD + 2 * CELL) * np.array([[-1], [1]])
        field = Field(replace(scenario, bounds=nearby), robot)
        room = min(robot.width / 2 - CELL, field.at(field.clearance, spot))
        return bool(field.at(field.region(spot, room), end))
