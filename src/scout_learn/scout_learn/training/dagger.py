"""Clone the expert, then let it correct the clone's own driving (DAgger)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import fingerprint
from scout_learn.core.models.features import Features, Observation
from scout_learn.core.models.policy import CommandGrid, LearnedPolicy
from scout_learn.core.records import Demonstrations
from scout_learn.core.robot import load_robot
from scout_learn.core.settings import setting
from scout_learn.core.types import Array, Json, Progress, silent
from scout_learn.evaluation.conditions import SimulationSettings
from scout_learn.learn.network import Trainer
from scout_learn.workers import chunked, in_order, run_tasks

if TYPE_CHECKING:
    from scout_learn.sim.rollout import Episodes

OUTCOMES = ("success", "collision", "timeout")
_CHUNK = 125  # episodes in one task


_RATE = 2e-3


_PASSES = 10  # rows trained on in a round, over rows collected in it


_CANDIDATES = 3  # last rounds that compete in validation rollouts


@dataclass(frozen=True, kw_only=True)
class Recipe(SimulationSettings):
    rounds: int = setting(36, "rounds of driving and fitting; the expert drives the first", low=1, high=1000)
    episodes: int = setting(500, "episodes in a round, and in validation", low=1, high=100_000)
    noise: float = setting(0.4, "strength of the pushes injected while driving", low=0, high=3)
    hidden: tuple[int, ...] = setting((256, 192, 128), "widths of the network's layers", low=1, high=4096)
    bags: tuple[Path, ...] = setting((), "recorded drives to start from")


def train(recipe: Recipe, progress: Progress = silent, workers: int = 1) -> LearnedPolicy:
    """The same policy for the same recipe, whatever the number of workers."""
    from threadpoolctl import threadpool_limits

    from scout_learn.sim.drivers.expert import expert_grid
    from scout_learn.sim.drivers.go_to_goal import GoToGoal
    from scout_learn.sim.worlds.catalogue import open_worlds
    from scout_learn.training.practice import Practice

    robot = load_robot(recipe.robot)
    practice = Practice(open_worlds(recipe.world, robot), robot, recipe.floor, recipe.twin(), recipe.lidar)
    features, grid = Features.for_robot(robot, velocity=True, remembered=True), expert_grid(robot)
    rng = np.random.default_rng(recipe.seed)
    lessons = _Lessons(features, grid)
    recorded, notes = _recorded(recipe, progress) if recipe.bags else ({}, [])
    for table in recorded.values():
        lessons.add(table.observation, grid.encode(table.commands))
    policies: list[LearnedPolicy] = []
    with threadpool_limits(1):

        def drive(learner: LearnedPolicy | None) -> Iterator[tuple[int, tuple[Observation, Array]]]:
            chunks = chunked(rng.integers(2**31, size=recipe.episodes).tolist(), _CHUNK)
            return run_tasks(
                [partial(practice.demonstrate, seeds, learner, recipe.noise) for seeds in chunks], workers
            )

        driving, trainer = drive(None), None
        for index in range(recipe.rounds):
            progress("Training", index / recipe.rounds)
            fresh = sum(lessons.add(*chunk) for _, chunk in sorted(driving, key=itemgetter(0)))
            overlap = 0 < index < recipe.rounds - 1
            if overlap:  # the workers drive the next round while this one is fitted
                driving = drive(policies[-1])
            inputs, labels = lessons.rows()
            trainer = trainer or Trainer(inputs, labels, recipe.hidden, "softmax", rng, weight_decay=0.02)
            rate, final_rate = (_RATE * (1 - done / recipe.rounds) for done in (index, index + 1))
            trainer.fit(
                inputs, labels, _PASSES * fresh / len(inputs), batch=512, rate=rate, final_rate=final_rate
            )
            policies = [*policies[1 - _CANDIDATES :], LearnedPolicy(features, trainer.network(), robot, grid)]
            if index == 0 and recipe.rounds > 1:
                driving = drive(policies[-1])
    progress("Training", 1)
    chunks = chunked(range(recipe.episodes), _CHUNK)
    trials = [partial(practice.validate, seeds, policy) for policy in policies for seeds in chunks]
    trials.append(partial(practice.validate, chunks[0], GoToGoal(robot)))
    results = in_order(trials, workers, "Validating", progress)
    *scores, baseline = (_rates(results[i : i + len(chunks)]) for i in range(0, len(results), len(chunks)))
    rounds = [
        {"round": number, **score} for number, score in enumerate(scores, recipe.rounds - len(scores) + 1)
    ]
    best = max(range(len(rounds)), key=lambda i: (scores[i]["success"] - scores[i]["collision"], i))
    provenance = {
        "recipe": recipe.as_json(),
        "data": {str(bag): fingerprint(bag) for bag in recorded},
        "notes": notes,
        "rows": len(inputs),
        "kept_round": rounds[best]["round"],
        "validation": rounds,
        "baseline": baseline,
    }
    return replace(policies[best], provenance=provenance)


class _Lessons:
    """Every labelled observation so far, and its mirror image. Half precision keeps millions in memory."""

    def __init__(self, features: Features, grid: CommandGrid) -> None:
        self._features, self._grid = features, grid
        self._table, self._count = np.zeros((0, 0), np.float16), 0

    def add(self, observation: Observation, labels: Array) -> int:
        rows = np.hstack([self._features(observation), labels])
        if self._features.symmetric:
            mirrored = self._features(observation.mirrored()), self._grid.mirrored(labels)
            rows = np.vstack([rows, np.hstack(mirrored)])
        end = self._count + len(rows)
        if end > len(self._table):
            old, self._table = self._table, np.zeros((2 * end, rows.shape[1]), np.float16)
            self._table[: self._count, : old.shape[1]] = old[: self._count]
        self._table[self._count : end], self._count = rows, end
        return len(rows)

    def rows(self) -> tuple[Array, Array]:
        classes = len(self._grid.commands)
        return self._table[: self._count, :-classes], self._table[: self._count, -classes:]


def _recorded(recipe: Recipe, progress: Progress) -> tuple[dict[Path, Demonstrations], list[str]]:
    from scout_learn.logs.load import load_demonstrations
    from scout_learn.logs.settings import BagSettings

    tables, notes = load_demonstrations(recipe.bags, BagSettings(robot=recipe.robot), progress)
    if any(table.goal_source == "none" for table in tables.values()):
        raise ScoutError(
            "a bag without odometry has no goals to train on; leave it out, or use `scout fit policy`"
        )
    return tables, notes


def _rates(parts: list["Episodes"]) -> Json:
    counts = np.bincount(np.concatenate([part.outcome for part in parts]), minlength=4)
    return {
        "episodes": int(counts.sum()),
        **dict(zip(OUTCOMES, (counts[1:] / counts.sum()).tolist(), strict=True)),
    }
