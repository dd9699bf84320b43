"""The estimators that policies, detectors, dynamics and tables share.

Each takes inputs (N, inputs) in time order, targets (N, outputs) and a random generator, and gives a
`Model`. A setting left as None is chosen by blocked cross-validation.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import TypeVar

import numpy as np

from scout_learn.core.models.lwlr import LocalModel
from scout_learn.core.models.network import Model, Network
from scout_learn.core.types import Array
from scout_learn.learn.linear import least_squares, spread
from scout_learn.learn.lwlr import local_model
from scout_learn.learn.network import Loss, Trainer
from scout_learn.learn.splits import blocked_folds

_VALIDATION_ROWS = 10_000
_Choice = TypeVar("_Choice")


def cross_validate(
    fit: Callable[[Array, Array, _Choice], Model],
    choices: Sequence[_Choice],
    inputs: Array,
    targets: Array,
    queries: int = 1000,
    run: int = 1,
) -> _Choice:
    """The choice with the least absolute error on held-out blocks, at up to `queries` rows of each.

    Errors are first summed over each `run` of consecutive rows, as a rollout sums them.
    """
    if len(choices) == 1:
        return choices[0]
    errors, units = np.zeros(len(choices)), spread(targets)
    for train, test in blocked_folds(len(inputs), gap=len(inputs) // 100):
        known, asked = (inputs[train], targets[train]), in_runs(np.flatnonzero(test), queries, run)
        for index, choice in enumerate(choices):
            misses = fit(*known, choice).predict(inputs[asked]) - targets[asked]
            errors[index] += np.sum(np.abs(np.add.reduceat(misses, range(0, len(asked), run))) / units)
    return choices[int(np.argmin(errors))]


def evenly(rows: Array, most: int) -> Array:
    """At most `most` of the rows, evenly spread."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


def in_runs(rows: Array, most: int, run: int) -> Array:
    """At most `most` of the rows, in evenly spread runs of consecutive ones."""
    runs = np.arange(len(rows)) // run
    return rows[np.isin(runs, evenly(np.unique(runs), most // run))]


def fit_ridge(inputs: Array, targets: Array, rng: np.random.Generator, ridge: float | None = None) -> Network:
    """A linear model. With `ridge=0` it is ordinary least squares."""
    if ridge is None:
        penalties = (1e-6, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
        sample = evenly(inputs, _VALIDATION_ROWS), evenly(targets, _VALIDATION_ROWS)
        ridge = cross_validate(least_squares, penalties, *sample)
    return least_squares(inputs, targets, ridge)


def fit_lwlr(
    inputs: Array,
    targets: Array,
    rng: np.random.Generator,
    neighbors: int | None = None,
    ridge: float | None = None,
    max_rows: int = 20_000,
) -> LocalModel:
    """The model holds its rows and searches them for every answer, so it keeps at most `max_rows`."""
    if len(inputs) > max_rows:
        kept = np.sort(rng.choice(len(inputs), max_rows, replace=False))
        inputs, targets = inputs[kept], targets[kept]
    few = inputs.shape[1] <= 8
    sizes = [neighbors] if neighbors else [8, 16, 32, 64, 128, 256] if few else [32, 128]
    ridges = [ridge] if ridge else [1e-3, 0.1] if few else [0.1, 3.0]
    choice = cross_validate(
        lambda x, y, choice: local_model(x, y, *choice),
        list(product(sizes, ridges)),
        evenly(inputs, _VALIDATION_ROWS),
        evenly(targets, _VALIDATION_ROWS),
        queries=1000 if few else 150,
    )
    return local_model(inputs, targets, *choice)


def fit_network(
    inputs: Array,
    targets: Array,
    rng: np.random.Generator,
    hidden: Sequence[int] = (64, 64),
    loss: Loss = "squared",
    epochs: float | None = None,
    batch: int = 256,
    rate: float = 3e-3,
    weight_decay: float = 0.01,
) -> Network:
    """For the softmax loss, targets are class probabilities and the model gives logits."""
    epochs = epochs or _enough_epochs(len(inputs), batch)
    trainer = Trainer(inputs, targets, hidden, loss, rng, weight_decay=weight_decay)
    return trainer.fit(inputs, targets, epochs, batch=batch, rate=rate).network()


def fit_softmax(
    inputs: Array,
    targets: Array,
    rng: np.random.Generator,
    epochs: float | None = None,
    batch: int = 200,
    rate: float = 0.3,
    standardise: bool = True,
) -> Network:
    """Softmax regression on class probabilities, by mini-batch gradient descent at a fixed rate."""
    epochs = epochs or _enough_epochs(len(inputs), batch)
    trainer = Trainer(inputs, targets, (), "softmax", rng, optimiser="sgd", standardise=standardise)
    return trainer.fit(inputs, targets, epochs, batch=batch, rate=rate, final_rate=rate).network()


def _enough_epochs(rows: int, batch: int) -> float:
    """3,000 batches, or 5 passes if that is more."""
    return max(3000 * min(batch / rows, 1), 5)
