"""Held-out scores, and the baselines that they must beat."""

import math
from collections.abc import Sequence

import numpy as np

from scout_learn.core.types import Array, Json


def regression_scores(truth: Array, predicted: Array | float, training_mean: float) -> dict[str, float]:
    """Scores of one output (N,). `baseline_rmse` is that of always answering `training_mean`."""
    truth = np.asarray(truth, float)
    errors = truth - predicted
    mse = float(np.mean(errors**2))
    return {
        "mse": mse,
        "rmse": math.sqrt(mse),
        "mae": float(np.mean(np.abs(errors))),
        "r2": 1 - mse / float(truth.var()) if np.ptp(truth) else math.nan,
        "baseline_rmse": math.sqrt(np.mean((truth - training_mean) ** 2)),
    }


def classification_scores(truth: Array, predicted: Array | int, names: Sequence[str]) -> Json:
    """Scores of labels (N,) that index `names`. The confusion matrix has a row for each true class.

    A share of nothing, such as the precision of a class that is never predicted, is NaN.
    """
    count = len(names)
    pairs = np.asarray(truth, int) * count + np.asarray(predicted, int)
    confusion = np.bincount(pairs, minlength=count**2).reshape(count, count)
    hits, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        "accuracy": _share(int(hits.sum()), len(pairs)),
        "classes": {
            name: {
                "precision": _share(hits[index], claimed[index]),
                "recall": _share(hits[index], actual[index]),
                "f1": _share(2 * hits[index], actual[index] + claimed[index]),
                "support": int(actual[index]),
            }
            for index, name in enumerate(names)
        },
        "confusion": confusion.tolist(),
    }


def majority(labels: Array) -> int:
    """The baseline's one answer: the commonest label in training."""
    return int(np.bincount(np.asarray(labels, int)).argmax())


def _share(part: int, whole: int) -> float:
    return float(part / whole) if whole else math.nan
