"""Simulated drives for the detector, with the truth about the way ahead."""

from collections.abc import Sequence

import numpy as np

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.drivers.pushes import Pushes
from scout_learn.sim.rollout import ticks
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.corridors import Corridors
from scout_learn.sim.worlds.planner import Field


def patrol(robot: Robot, seeds: Sequence[int]) -> tuple[Array, Array, Array]:
    """The scans along the expert's drives, whether each is truly blocked, and its seed."""
    scenarios = [Corridors(robot, blocked_share=0.6).scenario(seed, "train") for seed in seeds]
    simulator, fields = Simulator(scenarios, robot), [Field(scenario, robot) for scenario in scenarios]
    expert, rows = Expert(simulator), []
    expert.remembers = False  # a detector is shown the scan alone
    every = max(round(0.16 / (min(robot.max_speed, 0.8) * robot.period)), 1)
    for tick in ticks(simulator, Pilot(expert, robot), disturb=Pushes(simulator, 1.0)):
        if simulator.ticks % every == 0:
            people = simulator.people()
            # A robot that waits would repeat one easy scan, and flatter every score.
            for row in np.flatnonzero(np.abs(tick.observation.velocity).sum(axis=1) > 0.05):
                episode = simulator.episodes[row]
                blocked = fields[episode].is_blocked(simulator.pose[row], people[row])
                rows.append((tick.observation.ranges[row], blocked, seeds[episode]))
    ranges, labels, groups = map(np.array, zip(*sorted(rows, key=lambda row: row[2]), strict=True))
    return ranges, labels, groups
