"""An ensemble of regression trees, run with numpy alone."""

from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from scout_learn.core.models.network import Arrays
from scout_learn.core.types import Array

MAX_DEPTH = 24


@dataclass(frozen=True)
class Forest:
    """All trees' nodes in flat arrays. A leaf is both of its own children."""

    family: ClassVar[str] = "trees"
    roots: Array  # (trees,)
    column: Array  # (nodes,) the input that each node tests
    threshold: Array  # (nodes,)
    children: Array  # (nodes, 2): where to go if the input is at most the threshold, and if it is above
    value: Array  # (nodes, outputs)

    def predict(self, inputs: Array) -> Array:
        nodes = np.tile(self.roots, (len(inputs), 1))
        starts = inputs.shape[1] * np.arange(len(inputs))[:, None]
        flat, children = inputs.ravel(), self.children.ravel()
        for _ in range(MAX_DEPTH):
            nodes = children[2 * nodes + (flat[starts + self.column[nodes]] > self.threshold[nodes])]
        return self.value[nodes].mean(axis=1)

    def arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Forest":
        forest = cls(**arrays)
        if not 0 <= forest.children.min() <= forest.children.max() < len(forest.value):
            raise ValueError("a branch leads nowhere")
        return forest
