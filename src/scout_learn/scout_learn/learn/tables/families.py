"""The model families for one column of a table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.models.network import Network
from scout_learn.core.settings import BaseSettings, seed_setting, setting
from scout_learn.core.types import Array
from scout_learn.learn.estimators import evenly, fit_lwlr, fit_network, fit_ridge, fit_softmax
from scout_learn.learn.splits import Split
from scout_learn.learn.trees import fit_trees

# Simplest first.
NUMBER_FAMILIES = ("line", "ridge", "polynomial", "lwlr", "trees", "network")
LABEL_FAMILIES = ("softmax", "trees", "network")
_ROUNDING = 1e-14  # a term that adds less than this share of the target is only rounding error
_MAX_TERMS = 500
_PIECES = 6
_MAX_DESIGN = 200_000_000  # numbers in a polynomial's design matrix
_VALIDATION_ROWS = 5000


@dataclass(frozen=True, kw_only=True)
class Tuning(BaseSettings):
    degree: int | None = setting(None, "the polynomial's degree; by default 2", low=1, high=15)
    ridge: float | None = setting(None, "the ridge penalty; by default cross-validated", low=0, high=1e9)
    neighbors: int | None = setting(None, "LWLR's neighbours; by default cross-validated", low=1, high=10_000)
    hidden: tuple[int, ...] = setting((64, 64), "the network's layer sizes", low=1, high=4096)
    epochs: float | None = setting(None, "passes of mini-batch training", low=0.01, high=10_000)
    batch: int = setting(200, "rows in a mini-batch", low=1)
    rate: float | None = setting(None, "the learning rate", low=1e-15, high=1e6)
    seed: int = seed_setting()


class Fitted(NamedTuple):
    predict: Callable[[Array], Array]  # (N, inputs) → (N,) numbers or labels
    parameters: dict[str, float]  # for the families whose numbers can be read


def fit_number(family: str, inputs: Array, targets: Array, names: Sequence[str], tuning: Tuning) -> Fitted:
    rng, column = np.random.default_rng(tuning.seed), targets[:, None]
    if family in ("line", "ridge", "polynomial"):
        terms, expand = (
            _monomials(inputs, names, tuning.degree or 2) if family == "polynomial" else (names, np.asarray)
        )
        design = expand(inputs)
        linear = fit_ridge(design, column, rng, tuning.ridge if family == "ridge" else tuning.ridge or 0)
        weights = np.append(*linear.layers[0])
        effects = np.abs(weights) * np.append(np.abs(design).max(axis=0), 1)
        weights[effects < _ROUNDING * np.abs(targets).max()] = 0
        parameters = dict(zip([*terms, "intercept"], weights.tolist(), strict=True))
        return Fitted(lambda asked: linear.predict(expand(asked))[:, 0], parameters)
    fits: dict[str, Callable[[], Any]] = {
        "lwlr": lambda: fit_lwlr(inputs, column, rng, tuning.neighbors, tuning.ridge, max_rows=200_000),
        "trees": lambda: fit_trees(inputs, column, rng),
        "network": lambda: _network(inputs, column, rng, tuning, loss="squared"),
    }
    model = fits[family]()
    return Fitted(lambda asked: model.predict(asked)[:, 0], {})


def fit_label(family: str, inputs: Array, labels: Array, names: Sequence[str], tuning: Tuning) -> Fitted:
    """Labels are class indices."""
    rng = np.random.default_rng(tuning.seed)
    shares = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    encode = np.asarray if family == "softmax" else _ranks(inputs, _PIECES if family == "network" else 1)
    fits: dict[str, Callable[[], Any]] = {
        "softmax": lambda: fit_softmax(inputs, shares, rng, tuning.epochs, tuning.batch, tuning.rate or 0.3),
        "trees": lambda: fit_trees(encode(inputs), shares, rng),
        "network": lambda: _network(encode(inputs), shares, rng, tuning, loss="softmax", weight_decay=1.0),
    }
    model = fits[family]()
    return Fitted(lambda asked: model.predict(encode(asked)).argmax(axis=1), {})


def _network(
    inputs: Array, targets: Array, rng: np.random.Generator, tuning: Tuning, **options: Any
) -> Network:
    options |= {"epochs": tuning.epochs, "batch": tuning.batch, "rate": tuning.rate or 0.01}
    return fit_network(inputs, targets, rng, tuning.hidden, **options)


def _ranks(inputs: Array, pieces: int) -> Callable[[Array], Array]:
    """Each value's place among its column's, so that a long tail does not squeeze the rest together.

    Cutting that range into `pieces`, each an input of its own, lets a network find sharp thresholds.
    """
    pieces = min(pieces, 1 + _MAX_TERMS // inputs.shape[1])
    knots = [np.unique(column, return_counts=True) for column in evenly(inputs, 20_000).T]
    places = [(values, (np.cumsum(counts) - counts / 2) / counts.sum()) for values, counts in knots]

    def encode(asked: Array) -> Array:
        ranks = np.array([np.interp(x, *place) for x, place in zip(asked.T, places, strict=True)], np.float32)
        return np.hstack([(ranks.T * pieces - piece).clip(0, 1) for piece in range(pieces)])

    return encode


def _monomials(
    inputs: Array, names: Sequence[str], degree: int
) -> tuple[Sequence[str], Callable[[Array], Array]]:
    """The terms' names, and their values. An input far from zero is shifted, or its powers would be alike."""
    count = math.comb(len(names) + degree, degree) - 1
    if count > _MAX_TERMS or count * len(inputs) > _MAX_DESIGN:
        raise ScoutError(
            f"a polynomial of {count} terms is too large; lower --degree, or name fewer --inputs"
        )
    means = inputs.mean(axis=0)
    shifts = np.array([float(f"{mean:.12g}") for mean in means]) * (np.abs(means) > 10 * inputs.std(axis=0))
    bases = [f"({name} {-shift:+.12g})" if shift else name for name, shift in zip(names, shifts, strict=True)]
    terms = [
        term
        for power in range(1, degree + 1)
        for term in combinations_with_replacement(range(len(names)), power)
    ]
    written = [
        "*".join(bases[i] + (f"^{term.count(i)}" if term.count(i) > 1 else "") for i in sorted(set(term)))
        for term in terms
    ]
    return written, lambda asked: np.column_stack(
        [(asked[:, term] - shifts[list(term)]).prod(axis=1) for term in terms]
    )


def validate(
    family: str, inputs: Array, targets: Array, names: Sequence[str], tuning: Tuning, split: Split
) -> Array:
    """Each squared error, or whether each label is wrong, on the held-out side of the training rows."""
    known, asked = (evenly(np.flatnonzero(side), _VALIDATION_ROWS) for side in split)
    if targets.dtype.kind == "f":
        answers = fit_number(family, inputs[known], targets[known], names, tuning).predict(inputs[asked])
        return (answers - targets[asked]) ** 2
    answers = fit_label(family, inputs[known], targets[known], names, tuning).predict(inputs[asked])
    return answers != targets[asked]
