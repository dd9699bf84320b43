"""Locally weighted linear regression in plain numpy. `learn.lwlr` fits it, and answers the same faster."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np

from scout_learn.core.models.network import Arrays
from scout_learn.core.types import Array

TINY = 1e-30
_Self = TypeVar("_Self", bound="LocalModel")


@dataclass(frozen=True, eq=False)
class LocalModel:
    """A global linear model, plus a linear fit to its residuals round each query."""

    family: ClassVar[str] = "lwlr"
    centre: Array  # (inputs,)
    scale: Array  # (inputs,) makes the points' mean square distance from the centre about 1
    linear: Array  # (inputs + 1, outputs) on scaled inputs, intercept last
    points: Array  # (N, inputs) scaled
    residuals: Array  # (N, outputs)
    counts: Array  # (N,) how many rows each point stands for
    neighbors: int
    ridge: float  # penalty on the local slopes, relative to the neighbourhood's size

    @cached_property
    def reach(self) -> tuple[int, float]:
        """How many points to find, and the squared bandwidth over the last one's squared distance."""
        if len(self.points) > self.neighbors:
            return self.neighbors + 1, 1 + 1e-6  # the extra point sets the bandwidth and weighs nothing
        return len(self.points), 2.0

    def predict(self, inputs: Array) -> Array:
        queries = (inputs - self.centre) / self.scale
        outputs = queries @ self.linear[:-1] + self.linear[-1]
        batch = 1 + 2_000_000 // (len(self.points) + self.reach[0] * len(self.centre))
        for start in range(0, len(queries), batch):
            part = queries[start : start + batch]
            outputs[start : start + batch] += self.correction(part, self._nearest(part))
        return outputs

    def correction(self, queries: Array, nearest: Array) -> Array:
        """What the local fits add to the global model, given scaled queries and their nearest points."""
        offsets = self.points[nearest] - queries[:, None]  # (queries, neighbours, inputs)
        squares = np.einsum("qki,qki->qk", offsets, offsets)
        bandwidth = squares.max(axis=1, keepdims=True) * self.reach[1] + TINY
        closeness = squares / bandwidth
        closeness = 1 - closeness * np.sqrt(closeness)
        weights = self.counts[nearest] * closeness * closeness * closeness  # tricube
        weights /= weights.sum(axis=1, keepdims=True)

        design = np.concatenate([offsets, np.ones((*squares.shape, 1))], axis=2)
        weighted = design.transpose(0, 2, 1) * weights[:, None]
        normal = weighted @ design
        slopes = np.arange(len(self.centre))
        normal[:, slopes, slopes] += self.ridge * bandwidth / len(slopes)
        at_query = np.linalg.solve(normal, weighted @ self.residuals[nearest])[:, -1]
        return at_query * np.exp(-(squares.min(axis=1, keepdims=True) ** 2))  # fades out far from the data

    def _nearest(self, queries: Array) -> Array:
        ranks = queries @ self.points.T
        np.subtract(self._half_squares, ranks, out=ranks)
        return np.argpartition(ranks, self.reach[0] - 1, axis=1)[:, : self.reach[0]]

    @cached_property
    def _half_squares(self) -> Array:
        return (self.points**2).sum(axis=1) / 2

    def arrays(self) -> Arrays:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls: type[_Self], arrays: Arrays) -> _Self:
        centre, scale, linear, points, residuals, counts = (
            np.ascontiguousarray(arrays[field.name], float) for field in fields(cls)[:6]
        )
        neighbors, ridge = int(arrays["neighbors"]), float(arrays["ridge"])
        (rows, inputs), outputs = points.shape, linear.shape[1]
        shapes = centre.shape, scale.shape, linear.shape, residuals.shape, counts.shape
        if shapes != ((inputs,), (inputs,), (inputs + 1, outputs), (rows, outputs), (rows,)):
            raise ValueError("the arrays do not fit together")
        if min(neighbors, ridge, scale.min(), counts.min()) <= 0 or np.abs(points).max() > 1e6:
            raise ValueError("a size is out of range")
        return cls(centre, scale, linear, points, residuals, counts, neighbors, ridge)
