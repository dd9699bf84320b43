"""Training episodes: someone drives, and the expert labels what they meet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scout_learn.core.features import Observation
from scout_learn.core.models import softmax
from scout_learn.core.pilot import Pilot
from scout_learn.core.policy import Policy
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.corridors import Corridors
from scout_learn.sim.expert import Expert
from scout_learn.sim.motion import FloorName, Twin
from scout_learn.sim.planner import routed
from scout_learn.sim.rollout import Episodes, Wobble, rollout, ticks
from scout_learn.sim.scenario import Scenario, Split, Worlds
from scout_learn.sim.simulator import Outcome, Simulator

_ROUTED_SHARE = 0.4
_LABEL_PERIOD = 0.2  # s; scans closer together say little that is new
_STALL = 8.0  # s without getting nearer the goal, after which an episode only repeats itself


@dataclass(frozen=True)
class Practice:
    worlds: Worlds
    robot: Robot
    floor: FloorName = "nominal"
    twin: Twin | None = None

    def demonstrate(
        self, seeds: Sequence[int], learner: Policy | None, noise: float
    ) -> tuple[Observation, Array]:
        """What the learner (or, with none, the expert) saw, and the expert's probability for each command."""
        simulator = self._simulator(seeds, "train")
        expert = Expert(simulator)
        pilot = Pilot(learner or expert, self.robot)
        every = max(round(_LABEL_PERIOD / self.robot.period), 1)
        nearest, improved = np.full(len(seeds), np.inf), np.zeros(len(seeds))
        observations, labels = [], []
        for tick in ticks(simulator, pilot, disturb=Wobble(simulator, noise)):
            if simulator.ticks % every == 0:
                observations.append(tick.observation)
                labels.append(softmax(expert.logits()))
                rows, left = simulator.episodes, expert.cost_to_go()
                better = left < nearest[rows] - 0.1
                nearest[rows[better]], improved[rows[better]] = left[better], simulator.time
                simulator.outcome[simulator.time - improved[rows] > _STALL] = Outcome.TIMEOUT
        return Observation.joined(observations), np.concatenate(labels)

    def validate(self, seeds: Sequence[int], policy: Policy) -> Episodes:
        return rollout(self._simulator(seeds, "validation"), Pilot(policy, self.robot))

    def _simulator(self, seeds: Sequence[int], split: Split) -> Simulator:
        return Simulator([self._scenario(seed, split) for seed in seeds], self.robot, self.floor, self.twin)

    def _scenario(self, seed: int, split: Split) -> Scenario:
        """Some corridors get a route between random places, as a policy will be given on a map."""
        scenario = self.worlds.scenario(seed, split)
        rng = np.random.default_rng([seed, 0x60A1])
        if not isinstance(self.worlds, Corridors) or rng.random() > _ROUTED_SHARE:
            return scenario
        scenario = routed(scenario, self.robot, rng, longest=12.0, anywhere=True)
        return replace(scenario, look_ahead=rng.uniform(1.0, 2.5))
