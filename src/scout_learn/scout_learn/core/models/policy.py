"""A learned policy: features, a model, and the way its outputs become a command."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from scout_learn.core.models.features import Features, Observation
from scout_learn.core.models.model_file import open_model, rebuild, save_model
from scout_learn.core.models.network import Model
from scout_learn.core.robot import Robot, stored_robot
from scout_learn.core.sensing.scan import BINS
from scout_learn.core.types import Array, Json

# Anything that proposes commands (N, 2), as m/s and rad/s, for a batch of observations.
Policy = Callable[[Observation], Array]


@runtime_checkable
class StatefulPolicy(Protocol):
    """A policy that carries something from one scan to the next. The pilot keeps that for it."""

    def start(self, robots: int) -> Array:
        """The first state, with a row for each robot."""

    def step(self, observation: Observation, state: Array, dt: float) -> tuple[Array, Array]:
        """The commands, and the next state."""


_OLD_PERSISTENCE = 2.5  # logits; policies from before format 3 had no past, and were made with this


@dataclass(frozen=True)
class CommandGrid:
    """Commands as classes, so that "left or right" does not average to "straight on"."""

    speeds: Array  # ascending, m/s
    turn_rates: Array  # ascending, rad/s

    @classmethod
    def spanning(cls, low: Array, high: Array) -> "CommandGrid":
        """From the lowest (v, ω) to the highest, with finer steps where it is slow or nearly straight."""
        speed, turn = (
            even * (0.4 + 0.6 * abs(even)) for even in (np.linspace(0, 1, 6), np.linspace(-1, 1, 15))
        )
        return cls(low[0] + max(high[0] - low[0], 1e-3) * speed, max(-low[1], high[1], 1e-3) * turn)

    @cached_property
    def commands(self) -> Array:
        """(classes, 2), turn rate varying fastest."""
        return np.stack(np.meshgrid(self.speeds, self.turn_rates, indexing="ij"), -1).reshape(-1, 2)

    @cached_property
    def _near(self) -> Array:
        """(classes, classes): 1 for the classes that share a mode with each class."""
        speed, turn = np.divmod(np.arange(len(self.commands)), len(self.turn_rates))
        return ((abs(speed[:, None] - speed) <= 2) & (abs(turn[:, None] - turn) <= 2)).astype(np.float32)

    @cached_property
    def _moments(self) -> Array:
        return np.column_stack([self.commands, np.ones(len(self.commands))]).astype(np.float32)

    def encode(self, commands: Array) -> Array:
        """Class probabilities (N, classes) whose mean is each command."""
        speed, turn = (
            np.maximum(1 - abs(np.interp(values, axis, range(len(axis)))[:, None] - range(len(axis))), 0)
            for values, axis in zip(commands.T, (self.speeds, self.turn_rates), strict=True)
        )
        return (speed[:, :, None] * turn[:, None, :]).reshape(len(commands), -1).astype(np.float32)

    def mirrored(self, probabilities: Array) -> Array:
        return probabilities.reshape(-1, len(self.speeds), len(self.turn_rates))[..., ::-1].reshape(
            probabilities.shape
        )

    def turning_on(self, velocity: Array) -> Array:
        """(N, classes) from -1 to 1: how well each keeps a slow robot turning as it is."""
        slow_turn = velocity[:, 1:] * (velocity[:, :1] < 0.27 * self.speeds[-1])
        return slow_turn / self.turn_rates[-1] * np.sign(self.commands[:, 1])

    def decode(self, logits: Array) -> Array:
        """The mean command round the likeliest class."""
        odds = np.exp(logits - np.maximum.reduce(logits, axis=1, keepdims=True))
        moments = (odds * self._near.take(logits.argmax(axis=1), axis=0)) @ self._moments
        return moments[:, :2] / moments[:, 2:]


@dataclass(frozen=True)
class LearnedPolicy:
    features: Features
    model: Model
    robot: Robot
    grid: CommandGrid  # the commands it was shown; it never goes beyond them
    provenance: Json = field(default_factory=dict)  # data hashes, seed, goal source, held-out scores
    persistence: float = 0.0  # logits for `turning_on`

    def __call__(self, observation: Observation) -> Array:
        outputs = self.model.predict(self.features(observation))
        if outputs.shape[1] == 2:  # a regression on the command itself
            return np.clip(outputs, self.grid.commands[0], self.grid.commands[-1])
        if self.persistence:
            outputs += self.persistence * self.grid.turning_on(observation.velocity)
        return self.grid.decode(outputs)

    def save(self, path: Path) -> None:
        header = {
            "family": self.model.family,
            "features": self.features.as_json(),
            "robot": self.robot.as_json(),
            "persistence": self.persistence,
        }
        grid = {"grid_speeds": self.grid.speeds, "grid_turn_rates": self.grid.turn_rates}
        save_model(path, "policy", {**header, "provenance": self.provenance}, self.model.arrays() | grid)


def load_policy(path: str | Path) -> LearnedPolicy:
    with open_model(path, "policy") as (header, arrays):
        grid = CommandGrid(arrays.pop("grid_speeds"), arrays.pop("grid_turn_rates"))
        features, robot = Features.parse(header["features"]), stored_robot(header["robot"])
        persistence = float(header.get("persistence", _OLD_PERSISTENCE * features.velocity))
        policy = LearnedPolicy(
            features, rebuild(header["family"], arrays), robot, grid, header["provenance"], persistence
        )
        # A trial run finds arrays that do not fit together now, and not while driving.
        policy(Observation.without_memory(np.ones((1, BINS), np.float32), *np.ones((3, 1, 2)))).reshape(1, 2)
        return policy
