"""Episodes in which a policy tries what it thinks likely, and what each try costs it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.models.features import Observation
from scout_learn.core.models.network import softmax
from scout_learn.core.models.policy import LearnedPolicy
from scout_learn.core.reasons import Reason
from scout_learn.core.types import Array
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.rollout import Scorekeeper, ticks
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.planner import UNREACHABLE
from scout_learn.training.practice import Practice, Stalls

_HOLD = 3  # scans for which a try lasts; the motors would average shorter ones away
_COLLISION, _VETO, _GRAZE = 150.0, 1.0, 3.0  # scans that each is worth losing to avoid
_GRAZING = 0.1  # m from the body
_JUMP = 1.0  # m of progress in one scan, at most
_SOON = 10.0  # m of way left, beyond which it says nothing of what comes next


class Tries(NamedTuple):
    """A row for each try, one episode's after another's."""

    seen: Observation
    hints: Array  # (N, ·) what only the expert knows of the situation
    chosen: Array  # (N, classes) 1 for the one tried
    reward: Array  # (N,) scans gained on a robot that drives the planned way at its top speed
    last: Array  # (N,) of its episode
    final: Array  # (N,) and nothing would have followed: it arrived, or collided


class _Explorer:
    """A `Policy` that draws a command by the learner's odds, and notes each try."""

    remembers = True

    def __init__(self, learner: LearnedPolicy, simulator: Simulator, rng: np.random.Generator) -> None:
        self._learner, self._simulator, self._rng = learner, simulator, rng
        self._luck = np.zeros((len(simulator.episodes), len(learner.grid.commands)))
        self.expert = Expert(simulator)
        self.seen: list[Observation] = []
        self.notes: list[tuple[Array, ...]] = []  # episodes, the try's number, hints and the class

    def __call__(self, seen: Observation) -> Array:
        learner, simulator, episodes = self._learner, self._simulator, self._simulator.episodes
        number, scan = divmod(simulator.ticks, _HOLD)
        logits = learner.model.predict(learner.features(seen))
        if scan == 0:  # the greatest of logits plus Gumbel noise is a draw by their softmax
            self._luck[episodes] = self._rng.gumbel(size=logits.shape)
        chosen = (logits + self._luck[episodes]).argmax(axis=1)
        if scan == 0:
            regrets, left = self.expert.regrets(seen), np.minimum(self.expert.cost_to_go(), _SOON)
            hints = left, (softmax(logits) * regrets).sum(axis=1), regrets.mean(axis=1), simulator.clearance
            self.seen.append(seen)
            self.notes.append((episodes, np.full(len(episodes), number), np.column_stack(hints), chosen))
        return learner.grid.commands[chosen]


class _Rewards(Scorekeeper):
    def __init__(self, simulator: Simulator, expert: Expert) -> None:
        super().__init__(simulator)
        self._expert, self._stalls, self._left = expert, Stalls(simulator), expert.cost_to_go()
        self.by_try: list[Array] = []  # (episodes,) each

    def record(self, commands: Array, reasons: Array | None = None, spent: Array | None = None) -> None:
        super().record(commands, reasons, spent)
        simulator, episodes, left = self._simulator, self._simulator.episodes, self._expert.cost_to_go()
        # No way is planned from very near a thing.
        left = np.where(left < UNREACHABLE / 2, left, self._left[episodes])
        progress, self._left[episodes] = np.clip(self._left[episodes] - left, -_JUMP, _JUMP), left
        stride = simulator.robot.max_speed * simulator.robot.period
        vetoed = (reasons == Reason.SLOWED_FOR_OBSTACLE) | (reasons == Reason.OBSTACLE_IN_THE_WAY)
        cost = 1 + _VETO * vetoed + _GRAZE * np.maximum(1 - simulator.clearance / _GRAZING, 0)
        cost += _COLLISION * (simulator.outcome == Outcome.COLLISION)
        if (simulator.ticks - 1) % _HOLD == 0:
            self.by_try.append(np.zeros(len(self._left)))
        self.by_try[-1][episodes] += progress / stride - cost
        self._stalls.check(left, reasons)


def explore(practice: Practice, seeds: Sequence[int], learner: LearnedPolicy) -> Tries:
    """In the practice's worlds, without their people."""
    scenarios = [replace(practice.worlds.scenario(seed, "train"), people=()) for seed in seeds]
    simulator = practice.simulator(scenarios)
    explorer = _Explorer(learner, simulator, np.random.default_rng(seeds[0]))
    rewards = _Rewards(simulator, explorer.expert)
    for _ in ticks(simulator, Pilot(explorer, practice.robot), rewards):
        pass
    episode, number, hints, chosen = map(np.concatenate, zip(*explorer.notes, strict=True))
    order = np.argsort(episode, kind="stable")
    episode, number = episode[order], number[order]
    last = np.diff(episode, append=-1) != 0
    final = last & np.isin(rewards.episodes().outcome[episode], (Outcome.SUCCESS, Outcome.COLLISION))
    seen, reward = Observation.joined(explorer.seen).take(order), np.array(rewards.by_try)[number, episode]
    chosen = np.eye(len(learner.grid.commands), dtype=np.float32)[chosen[order]]
    return Tries(seen, hints[order], chosen, reward, last, final)
