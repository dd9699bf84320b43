"""Locally weighted linear regression: fitting, and fast prediction."""

import math
import numbers
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.models.lwlr import LocalModel
from scout_learn.core.models.network import Model
from scout_learn.core.types import Array
from scout_learn.learn.linear import least_squares, spread

DEFAULT_RIDGE = 1e-3


class IndexedModel(LocalModel):
    """A `LocalModel` that finds its neighbours in a k-d tree, with compiled code."""

    def predict(self, inputs: Array) -> Array:
        if inputs.ndim != 2 or inputs.shape[1] != len(self.centre):
            raise ScoutError(f"queries must have {len(self.centre)} columns, not the shape {inputs.shape}")
        kernel, arguments = self._compiled
        outputs = np.empty((len(inputs), self.linear.shape[1]))
        if not kernel(np.ascontiguousarray(inputs, float), outputs, *arguments):
            raise ScoutError("queries hold NaN or infinity; drop those rows")
        return outputs

    @cached_property
    def _compiled(self) -> tuple[Callable[..., bool], tuple[Any, ...]]:
        from scout_learn.learn import lwlr_kernel

        order, *tree = lwlr_kernel.build_tree(self.points)
        rows = np.column_stack([self.points, self.counts, self.residuals])[order]
        frame = np.array([self.centre, self.scale])
        return lwlr_kernel.predict, (frame, np.array(self.linear), rows, *tree, *self.reach, self.ridge)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_arrays, (self.arrays(),)


def accelerated(model: Model) -> Model:
    """The same model, with a tree if it is an LWLR."""
    return IndexedModel.from_arrays(model.arrays()) if isinstance(model, LocalModel) else model


def local_model(
    inputs: Array,
    targets: Array,
    neighbors: int,
    ridge: float = DEFAULT_RIDGE,
    units: Array | None = None,
    global_ridge: float = 1e-12,
) -> IndexedModel:
    """Fit (N, inputs) to (N, outputs). Distances count in `units`, by default each input's spread."""
    inputs, targets = np.asarray(inputs, float), np.asarray(targets, float)
    centre, scale = inputs.mean(axis=0), spread(inputs) if units is None else units
    scale = scale * (math.sqrt((inputs.var(axis=0) / scale**2).sum()) or 1)
    points = (inputs - centre) / scale
    overall = least_squares(points, targets, global_ridge)
    # However often an input repeats, a neighbourhood must still span enough others to fix its slopes.
    most_copies = max(neighbors // (int(np.linalg.matrix_rank(points.T @ points)) + 2), 1)
    points, residuals, counts = _merge_repeats(points, targets - overall.predict(points), most_copies)
    return IndexedModel(
        centre, scale, np.vstack(overall.layers[0]), points, residuals, counts, neighbors, ridge
    )


def _merge_repeats(points: Array, residuals: Array, most_copies: int) -> tuple[Array, Array, Array]:
    """Give equal points their mean residual, so that no answer hangs on which of them a search finds."""
    keys = np.ascontiguousarray(points + 0.0).view(f"V{points.itemsize * points.shape[1]}").ravel()
    _, first, group, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(group, column) / counts for column in residuals.T])
    copies = np.minimum(counts, most_copies)
    kept = np.repeat(np.arange(len(first)), copies)
    return points[first[kept]], means[kept], (counts / copies)[kept]


class LWLR:
    """`LWLR(neighbors=64).fit(inputs, targets).predict(queries)`.

    Inputs are (rows, columns), or (rows,) for one column; answers have the shape of the targets.
    A larger `ridge` pulls the local slopes towards the global ones.
    """

    def __init__(self, neighbors: int = 64, ridge: float = DEFAULT_RIDGE) -> None:
        if not isinstance(neighbors, numbers.Integral) or neighbors < 1:
            raise ScoutError(f"neighbors must be a whole number, at least 1, not {neighbors!r}")
        if not 1e-12 <= ridge < math.inf:
            raise ScoutError(f"ridge must be at least 1e-12, not {ridge!r}")
        self.neighbors: int = int(neighbors)
        self.ridge: float = float(ridge)
        self._model: IndexedModel | None = None

    def fit(self, inputs: Any, targets: Any) -> "LWLR":
        inputs, targets = _finite(inputs, "inputs"), _finite(targets, "targets")
        if (
            {inputs.ndim, targets.ndim} - {1, 2}
            or len(inputs) != len(targets)
            or not inputs.size * targets.size
        ):
            raise ScoutError(
                f"give one target a row of inputs, not shapes {inputs.shape} and {targets.shape}"
            )
        self._one_output = targets.ndim == 1
        rows = len(inputs)
        self._model = local_model(
            inputs.reshape(rows, -1), targets.reshape(rows, -1), self.neighbors, self.ridge
        )
        return self

    def predict(self, queries: Any) -> Array:
        if self._model is None:
            raise ScoutError("this LWLR has no data yet; call fit first")
        queries = np.asarray(queries, float)
        if queries.ndim < 2:  # many values of the only input, or else one query
            queries = queries.reshape((-1, 1) if len(self._model.centre) == 1 else (1, -1))
        outputs = self._model.predict(queries)
        return outputs[:, 0] if self._one_output else outputs


def _finite(values: Any, name: str) -> Array:
    values = np.asarray(values, float)
    if not np.isfinite(values).all():
        raise ScoutError(f"{name} hold NaN or infinity; drop those rows")
    return values
