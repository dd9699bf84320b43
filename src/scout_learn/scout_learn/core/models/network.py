"""Fitted models as plain arrays, run with numpy alone."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from scout_learn.core.types import Array

Arrays = dict[str, Array]
NEAR_TIE = 0.05  # the regret that makes a class e times less likely


class Model(Protocol):
    family: ClassVar[str]

    def predict(self, inputs: Array) -> Array:
        """(N, inputs) → (N, outputs)."""

    def arrays(self) -> Arrays:
        """All that `from_arrays` needs to rebuild it."""


@dataclass(frozen=True)
class Network:
    """Dense layers with ReLU between them. One layer is a linear model."""

    family: ClassVar[str] = "network"
    layers: tuple[tuple[Array, Array], ...]  # weights (in, out) and bias (out,)

    def predict(self, inputs: Array) -> Array:
        for index, (weights, bias) in enumerate(self.layers):
            inputs = (np.maximum(inputs, 0, out=inputs) if index else inputs) @ weights
            inputs += bias
        return inputs

    def arrays(self) -> Arrays:
        return {
            f"{name}{index}": array
            for index, layer in enumerate(self.layers)
            for name, array in zip(("weights", "bias"), layer, strict=True)
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Network":
        depth = sum(name.startswith("weights") for name in arrays)
        return cls(tuple((arrays[f"weights{index}"], arrays[f"bias{index}"]) for index in range(depth)))


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
