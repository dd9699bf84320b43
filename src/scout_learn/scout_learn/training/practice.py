"""Training episodes: someone drives, and the expert labels what they meet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.control.route import LOOK_AHEAD
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.models.features import Observation
from scout_learn.core.models.policy import Policy
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.drivers.habits import NO_HABITS, Habits
from scout_learn.sim.drivers.pushes import Pushes
from scout_learn.sim.engine.motion import FloorName
from scout_learn.sim.rollout import Episodes, Scorekeeper, ticks
from scout_learn.sim.simulator import LidarName, Outcome, Simulator
from scout_learn.sim.worlds.scenario import Scenario, Worlds

_LABEL_SPACING = 0.16  # m at a walking pace; scans closer together say little that is new
_WAY_BACK = np.array([2.5, 5.0])  # m and rad that a slow robot is given to undo a mistake
_KNOWN_SHARE = 0.3  # of the rows are kept where the learner does as well as the expert
_TELLING = 0.5  # s lost by the learner, which make a row sure to be kept
_STALL = 14.0  # s without getting nearer the goal, after which an episode only repeats itself


@dataclass(frozen=True)
class Practice:
    worlds: Worlds
    robot: Robot
    floor: FloorName = "nominal"
    twin: Dynamics | None = None
    lidar: LidarName = "tidy"
    habits: Habits = NO_HABITS

    def demonstrate(
        self, seeds: Sequence[int], learner: Policy | None, noise: float
    ) -> tuple[Observation, Array]:
        """What the learner (or, with none, the expert) saw, and the expert's regret for each command."""
        simulator = self.simulator([self.worlds.scenario(seed, "train") for seed in seeds])
        expert = Expert(simulator, self.habits)
        pilot = Pilot(learner or expert, self.robot)
        stalls = Stalls(simulator)
        observations, labels, rng = [], [], np.random.default_rng(seeds[0])
        for tick in ticks(simulator, pilot, disturb=Pushes(simulator, noise)):
            if self._label_now(simulator):
                clear = ~self._is_ambiguous(simulator)
                regrets = expert.regrets(tick.observation)
                if learner:  # most rows show only what it knows already
                    lost = (expert.grid.encode(tick.decision.proposal) * regrets).sum(axis=1)
                    clear &= rng.random(len(lost)) < _KNOWN_SHARE + lost / _TELLING
                observations.append(tick.observation.take(clear))
                labels.append(regrets[clear])
                stalls.check(expert.cost_to_go(), tick.decision.reason)
        return Observation.joined(observations), np.concatenate(labels)

    def validate(self, seeds: Sequence[int], policy: Policy) -> Episodes:
        simulator = self.simulator([self.worlds.scenario(seed, "validation") for seed in seeds])
        scores, stalls, driven = Scorekeeper(simulator), Stalls(simulator), np.zeros(len(seeds))
        for tick in ticks(simulator, Pilot(policy, self.robot), scores):
            driven[simulator.episodes] += tick.observation.velocity[:, 0] * self.robot.period
            stalls.check(-driven[simulator.episodes])
        return scores.episodes()

    def simulator(self, scenarios: Sequence[Scenario]) -> Simulator:
        return Simulator(scenarios, self.robot, self.floor, self.twin, self.lidar)

    def _is_ambiguous(self, simulator: Simulator) -> Array:
        """The expert leaves its lane for a goal that, to a policy, is still like a point on a plan."""
        goal, remaining = simulator.aim()
        return (goal[:, 0] > 0.8 * LOOK_AHEAD) & (remaining < 2 * LOOK_AHEAD) & self.habits.one_sided

    def _label_now(self, simulator: Simulator) -> bool:
        stride = min(self.robot.max_speed, 0.8) * self.robot.period
        return simulator.ticks % max(round(_LABEL_SPACING / stride), 1) == 0


class Stalls:
    """Ends the episodes that have stopped getting anywhere."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._least, self._since = np.full(len(simulator.episodes), np.inf), np.zeros(len(simulator.episodes))

    def check(self, distance_left: Array, reasons: Array | None = None) -> None:
        """Given the pilot's `reasons`, it does not wait for a robot that a fault has stopped."""
        simulator, rows = self._simulator, self._simulator.episodes
        better = distance_left < self._least[rows] - 0.1
        self._least[rows[better]], self._since[rows[better]] = distance_left[better], simulator.time
        patience = max(_STALL, *(_WAY_BACK / simulator.robot.limits))
        simulator.outcome[simulator.time - self._since[rows] > patience] = Outcome.TIMEOUT
        if reasons is not None:
            simulator.outcome[reasons >= Reason.BASE_DOES_NOT_MOVE] = Outcome.TIMEOUT
