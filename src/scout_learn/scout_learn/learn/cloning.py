"""Cloning recorded driving: the model families, their validation, and the baselines beside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scout_learn.core.models.features import Features, Observation
from scout_learn.core.models.network import Model
from scout_learn.core.models.policy import CommandGrid, LearnedPolicy
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import BINS
from scout_learn.core.types import Array, Json, Progress
from scout_learn.learn.choice import choose
from scout_learn.learn.estimators import evenly, fit_lwlr, fit_network, fit_ridge
from scout_learn.learn.linear import least_squares, spread
from scout_learn.learn.metrics import regression_scores
from scout_learn.learn.splits import Split, blocked_folds
from scout_learn.learn.trees import fit_trees

# The families, simplest first, and the sectors that each is tried with. Only a long bag supports many.
FAMILIES = {"linear": (0, 12), "lwlr": (0, 12), "trees": (0, 12, BINS), "network": (BINS,)}
AXES = ("linear", "angular")
_AMPLE = 15_000  # rows, from which a bag supports the whole scan and can spare its validation block
_LONG = 3000  # rows, from which one validation block is enough


class Rows(NamedTuple):
    """Demonstrations in time order."""

    observation: Observation
    commands: Array  # (N, 2)
    previous: Array  # (N, 2) the command before each

    def take(self, rows: Array) -> "Rows":
        return Rows(self.observation.take(rows), self.commands[rows], self.previous[rows])


class Candidate(NamedTuple):
    family: str
    error: float  # on validation rows, as a share of the mean baseline's
    policy: LearnedPolicy  # fitted without the last validation block


@dataclass(frozen=True)
class Cloner:
    robot: Robot
    goal: bool
    seed: int

    def fit(self, family: str, sectors: int, rows: Rows) -> LearnedPolicy:
        # Velocity stays out: a clone that is shown its own speed learns to keep it, and never moves off.
        features = Features.for_robot(self.robot, sectors=sectors, nearest=True, goal=self.goal)
        inputs, commands, rng = features(rows.observation), rows.commands, np.random.default_rng(self.seed)
        grid = CommandGrid.spanning(commands.min(axis=0), commands.max(axis=0))
        model: Model
        if family == "linear":
            model = fit_ridge(inputs, commands, rng)
        elif family == "lwlr":
            model = fit_lwlr(inputs, commands, rng, neighbors=32, ridge=0.03, max_rows=4000)
        elif family == "trees":
            model = fit_trees(inputs, commands, rng)
        elif len(inputs) <= _LONG:
            model = fit_network(inputs, grid.encode(commands), rng, (64,), "softmax", 100, weight_decay=0.1)
        else:
            labels = grid.encode(commands)
            mirrored = features(rows.observation.mirrored())
            if features.symmetric and _is_even_handed(inputs, mirrored, commands):
                inputs, labels = np.vstack([inputs, mirrored]), np.vstack([labels, grid.mirrored(labels)])
            epochs = min(max(1.6e6 / len(inputs), 4), 40)
            model = fit_network(inputs, labels, rng, (256, 128), "softmax", epochs, weight_decay=0.3)
        return LearnedPolicy(features, model, self.robot, grid)

    def validate(self, families: tuple[str, ...], rows: Rows, progress: Progress) -> list[Candidate]:
        """One of each family, tried on held-out blocks of time. The one that `choose` takes comes first."""
        units, folds = spread(rows.commands), list(_folds(len(rows.commands)))
        detail = slice(-1 if len(rows.commands) > _AMPLE else 0, None)
        choices = [(family, sectors) for family in families for sectors in FAMILIES[family][detail]]

        def loss(answers: Array, asked: Array) -> Array:
            return np.sum(((answers - rows.commands[asked]) / units) ** 2, axis=1)

        baseline = np.concatenate([loss(rows.commands[known].mean(axis=0), asked) for known, asked in folds])
        candidates, losses = [], {}
        for index, (family, sectors) in enumerate(choices):
            progress("Trying model families", index / len(choices))
            parts = []
            for known, asked in folds:
                policy = self.fit(family, sectors, rows.take(known))
                parts.append(loss(policy(rows.observation.take(asked)), asked))
            losses[index] = np.concatenate(parts)
            error = np.sqrt(losses[index].sum() / max(baseline.sum(), 1e-12))
            candidates.append(Candidate(family, float(error), policy))
        progress("Trying model families", 1)
        leaders = [choose({i: losses[i] for i in losses if choices[i][0] == family}) for family in families]
        return [
            candidates[index] for index in dict.fromkeys([choose({i: losses[i] for i in leaders}), *leaders])
        ]

    def finish(self, candidate: Candidate, rows: Rows) -> LearnedPolicy:
        """A short bag cannot spare its validation rows."""
        if len(rows.commands) > _AMPLE:
            return candidate.policy
        return self.fit(candidate.family, candidate.policy.features.sectors, rows)


def _is_even_handed(inputs: Array, mirrored: Array, commands: Array) -> bool:
    """Whether the driver would do the mirrored thing in a mirrored world. One who keeps right would not."""
    inputs, mirrored, steering = (evenly(table, 10_000) for table in (inputs, mirrored, commands[:, 1:]))
    line = least_squares(inputs, steering, ridge=0.1)
    return bool(
        np.mean((line.predict(mirrored) + steering) ** 2)
        < 1.1 * np.mean((line.predict(inputs) - steering) ** 2)
    )


def _folds(rows: int) -> Iterator[Split]:
    if rows <= _LONG:
        yield from blocked_folds(rows, folds=8 if rows < 1000 else 4, gap=min(3, rows // 20))
    else:
        held = np.arange(rows) >= rows - min(rows // 5, 4000)
        yield Split(~held, held)


def held_out_scores(policy: LearnedPolicy, train: Rows, test: Rows) -> Json:
    """The policy's errors on the test rows, with every baseline's on the same rows."""
    mean = train.commands.mean(axis=0)

    def scores(predicted: Array) -> Json:
        predicted = np.broadcast_to(predicted, test.commands.shape)
        return {
            axis: regression_scores(test.commands[:, i], predicted[:, i], mean[i])
            for i, axis in enumerate(AXES)
        }

    baselines = {"mean": scores(mean), "repeat_last": scores(test.previous)}
    if policy.features.goal:
        steering = fit_ridge(_towards_goal(train), train.commands, np.random.default_rng(0))
        shown = train.commands.min(axis=0), train.commands.max(axis=0)
        baselines["steer_to_goal"] = scores(steering.predict(_towards_goal(test)).clip(*shown))
    # A typical scan, not an empty one, which would fail only for being unlike any it has seen.
    typical = np.sort(evenly(train.observation.ranges, 1001), axis=0)[min(len(train.commands), 1001) // 2]
    blanked = test.observation._replace(
        ranges=np.tile(typical, (len(test.commands), 1)),
        nearest=np.tile(np.median(train.observation.nearest, axis=0), (len(test.commands), 1)),
    )
    return {
        "test": scores(policy(test.observation)),
        "scan_blanked": scores(policy(blanked)),
        "baselines": baselines,
    }


def _towards_goal(rows: Rows) -> Array:
    x, y = rows.observation.goal.T
    bearing = np.arctan2(y, x)
    return np.column_stack([bearing, np.abs(bearing)])
