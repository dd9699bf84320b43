"""Simulated drives for the detector, among passing people, with the truth about the way ahead."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scout_learn.core.control.lookout import LOOK_EVERY, is_cut_off
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.standing import standing_ahead
from scout_learn.core.types import Array
from scout_learn.learn.stops import IN_TIME, Looks
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.drivers.pushes import Pushes
from scout_learn.sim.rollout import ticks
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.corridors import Wards
from scout_learn.sim.worlds.planner import Field
from scout_learn.sim.worlds.scenario import Rules, Scenario, Split
from scout_learn.sim.worlds.wanderers import with_wanderers

_BLOCKED_SHARE, _FLOOR_EACH = 0.6, 20.0  # of the corridors, and m² for each passing person
# m from the body to a blockage: within the first it is to be flagged, and within the second it may be.
_JUST_AHEAD, IN_SIGHT = 1.8, 3.0
_CLOSE_ENOUGH, _STUCK_AFTER = 0.7, 6.0  # m and s at which a drive has shown all that it will
_WALKING = 0.1  # m/s


class Patrol:
    """A batch of drives through wards, and what is true of each robot that is still under way."""

    def __init__(self, robot: Robot, seeds: Sequence[int], split: Split = "train") -> None:
        scenarios = [Wards(robot, _BLOCKED_SHARE).scenario(seed, split) for seed in seeds]
        self._fields = [Field(scenario, robot) for scenario in scenarios]
        self.simulator = Simulator(list(map(_peopled, scenarios, self._fields)), robot, lidar="rude")
        lines = [np.full((2, 2), np.nan) if s.blockage is None else s.blockage for s in scenarios]
        self._ends = np.array(lines).view(complex)[..., 0]

    def gap(self) -> Array:
        """m from the body to its corridor's blockage; infinite where there is none."""
        simulator, robot = self.simulator, self.simulator.robot
        (start, end), place = self._ends[simulator.episodes].T, simulator.pose[:, :2] @ (1, 1j)
        with np.errstate(invalid="ignore"):
            nearest = start + (end - start) * ((place - start) / (end - start)).real.clip(0, 1)
        return np.nan_to_num(np.abs(nearest - place), nan=np.inf) - robot.centre - robot.length / 2

    def obstructions(self) -> tuple[Array, Array]:
        """Who has good cause to stop, and who only faces a dead end.

        A blockage in sight is good cause. So are people who have chosen to stop across the way.
        """
        simulator, walkers = self.simulator, self.simulator.crowd.walkers
        people = simulator.people()
        people[(np.abs(walkers["velocity"]) > _WALKING) | (walkers["waited"] > 0)] = np.nan
        warranted, dead_end = self.gap() < IN_SIGHT, np.zeros(len(people), bool)
        for row in np.flatnonzero(~warranted):
            field, pose = self._fields[simulator.episodes[row]], simulator.pose[row]
            if field.is_blocked(pose, people[row]):
                dead_end[row] = field.is_blocked(pose, people[row, :0])
                warranted[row] = not dead_end[row]
        return warranted, dead_end


def patrol(robot: Robot, seeds: Sequence[int]) -> Looks:
    """The expert's drives, pushed about a little. A brisk robot of this shape and lidar makes them."""
    lidar = replace(robot.lidar, rate=1 / LOOK_EVERY, beams=min(robot.lidar.beams, 360))
    shape = {name: getattr(robot, name) for name in ("length", "width", "corner_radius", "centre")}
    robot = Robot(**shape, lidar=lidar)
    drives = Patrol(robot, seeds)
    simulator, parts = drives.simulator, []
    pilot, reached, stood = Pilot(Expert(simulator), robot), np.zeros(len(seeds), bool), np.zeros(len(seeds))
    for tick in ticks(simulator, pilot, disturb=Pushes(simulator, 0.5)):
        episodes, memory, speed = simulator.episodes, pilot.state.memory, np.abs(simulator.velocity[:, 0])
        gap, (warranted, dead_end) = drives.gap(), drives.obstructions()
        heeded, blocked = is_cut_off(tick.observation.goal, memory.hits, robot.width / 2), gap < _JUST_AHEAD
        reached[episodes] |= gap < IN_TIME
        seed = np.take(seeds, episodes)
        parts.append(
            Looks(
                standing=standing_ahead(memory).astype(np.float16),
                seconds=np.full(len(seed), robot.period),
                metres=speed * robot.period,
                drive=seed,
                group=seed,
                blocked=blocked,
                definite=blocked | ~(warranted | (dead_end & ~heeded)),
                warranted=warranted,
                heeded=heeded,
                blockage=np.where((gap < IN_SIGHT) & ~reached[episodes], seed, -1),
            )
        )
        stood[episodes] = (stood[episodes] + robot.period) * (speed < 0.05)
        simulator.outcome[(gap < _CLOSE_ENOUGH) | (stood[episodes] > _STUCK_AFTER)] = Outcome.TIMEOUT
    looks = Looks.joined(parts)
    looks.blockage[np.isin(looks.drive, np.compress(~reached, seeds))] = -1  # the drive ended short of it
    return looks.take(np.argsort(looks.drive, kind="stable"))


def _peopled(scenario: Scenario, field: Field) -> Scenario:
    peopled = with_wanderers(scenario, field, _FLOOR_EACH, np.random.default_rng([scenario.seed, 0x9A55]))
    return replace(peopled, rules=Rules(bumps_count=False))
