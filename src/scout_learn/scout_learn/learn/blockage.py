"""Fitting the blocked-corridor detector, and the hand rules that it has to beat."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from scout_learn.core.models.features import Features, Observation
from scout_learn.core.models.network import Network
from scout_learn.core.sensing.scan import BIN_ANGLES, BIN_WIDTH, MIRRORED_BINS
from scout_learn.core.types import Array, Json
from scout_learn.learn.estimators import evenly, fit_network

# Binned scans (N, BINS) → a score (N,) that is higher where a corridor is more likely blocked.
Scorer = Callable[[Array], Array]

_FAR = 20.0  # m; stands for "no return" in the rules


class Labelled(NamedTuple):
    ranges: Array  # (N, BINS)
    blocked: Array  # (N,) bool
    group: Array  # (N,) episode or time block; rows within one are not independent

    def take(self, rows: Array) -> "Labelled":
        return Labelled(*(column[rows] for column in self))


def fit_log_odds(
    features: Features, train: Labelled, validation: Labelled, rng: np.random.Generator
) -> Network:
    """A network whose one output is calibrated on the validation rows, by Platt's method."""
    from sklearn.linear_model import LogisticRegression

    ranges, blocked = train.ranges, train.blocked
    if features.symmetric:
        ranges, blocked = np.vstack([ranges, ranges[:, MIRRORED_BINS]]), np.tile(blocked, 2)
    hidden, epochs = ((192, 96), 14) if len(ranges) > 5000 else ((32,), 100)
    targets = np.eye(2, dtype=np.float32)[blocked.astype(int)]
    network = fit_network(
        features(Observation.of_scans(ranges)), targets, rng, hidden, "softmax", epochs, weight_decay=0.1
    )
    contrast = np.array([[-1], [1]], np.float32)
    raw = network.predict(features(Observation.of_scans(validation.ranges))) @ contrast
    platt = LogisticRegression().fit(raw.astype(float), validation.blocked)
    slope, shift = np.float32(platt.coef_[0, 0]), np.float32(platt.intercept_[0])
    *layers, (weights, bias) = network.layers
    return Network((*layers, (weights @ contrast * slope, bias @ contrast * slope + shift)))


def threshold_for_recall(scores: Array, blocked: Array, recall: float) -> float:
    """The highest threshold at which `scores >= threshold` catches this share of the blocked rows."""
    caught = np.sort(scores[blocked])[::-1]
    return float(caught[max(int(np.ceil(recall * len(caught) - 1e-9)), 1) - 1])


def cautious_threshold(scores: Array, rows: Labelled, recall: float, rng: np.random.Generator) -> float:
    """A threshold that reaches `recall` in nine of ten resamplings of whole groups, and not just by luck."""
    order = np.argsort(-scores[rows.blocked])
    _, group = np.unique(rows.group[rows.blocked][order], return_inverse=True)
    groups = group.max() + 1
    caught = rng.multinomial(groups, np.full(groups, 1 / groups), 200)[:, group].cumsum(axis=1)
    needed = (caught >= recall * caught[:, -1:]).argmax(axis=1)
    return float(scores[rows.blocked][order][int(np.quantile(needed, 0.9))])


def false_alarms_at(scores: Array, blocked: Array, recall: float) -> float:
    return float(np.mean(scores[~blocked] >= threshold_for_recall(scores, blocked, recall)))


def front_range(ranges: Array, half_angle: float, reduce: Callable[..., Array]) -> Array:
    """Blocked if things straight ahead are near."""
    return -reduce(_known(ranges)[:, np.abs(BIN_ANGLES) <= half_angle], axis=1)


def gap_width(ranges: Array, half_angle: float, depth: float) -> Array:
    """Blocked if the widest opening ahead, measured between the hits on either side of it, is narrow."""
    bins = int(half_angle / BIN_WIDTH)
    ahead = np.pad(_known(ranges)[:, np.arange(-bins, bins + 1)], ((0, 0), (1, 1)), constant_values=depth)
    index = np.arange(ahead.shape[1])
    is_open = ahead > depth
    right = np.maximum.accumulate(np.where(is_open, 0, index), axis=1)
    left = np.minimum.accumulate(np.where(is_open, index[-1], index)[:, ::-1], axis=1)[:, ::-1]
    a, b = np.take_along_axis(ahead, right, 1), np.take_along_axis(ahead, left, 1)
    widths = np.sqrt((a - b) ** 2 + 2 * a * b * (1 - np.cos(np.minimum((left - right) * BIN_WIDTH, np.pi))))
    # With no opening at all, the deepest range still ranks the scans.
    return -np.where(is_open.any(axis=1), widths.max(axis=1), ahead[:, 1:-1].max(axis=1) - depth)


def _known(ranges: Array) -> Array:
    return np.nan_to_num(ranges, nan=0, posinf=_FAR)


def tuned_rules(rows: Labelled, recall: float) -> dict[str, Scorer]:
    """Each hand rule, with the settings that raise the fewest false alarms at this recall."""
    rows = rows.take(evenly(np.arange(len(rows.blocked)), 12_000))

    def best(rules: Iterable[Scorer]) -> Scorer:
        return min(rules, key=lambda rule: false_alarms_at(rule(rows.ranges), rows.blocked, recall))

    angles, depths = np.radians([2, 7, 16, 31, 46, 61, 76, 91]), (1.0, 1.5, 2.0, 2.5, 3.0, 3.5)
    return {
        "front_range": best(
            partial(front_range, half_angle=a, reduce=r) for a in angles for r in (np.min, np.median)
        ),
        "gap_width": best(
            partial(gap_width, half_angle=a, depth=depth) for a in angles[3:] for depth in depths
        ),
    }


def precision_recall(scores: Array, blocked: Array) -> Json:
    recalls = np.concatenate([np.arange(0.05, 0.9, 0.05), np.arange(0.9, 1.001, 0.01)]).round(2)
    alarms = [scores >= threshold_for_recall(scores, blocked, recall) for recall in recalls]
    return {
        "recall": [float(a[blocked].mean()) for a in alarms],
        "precision": [float(blocked[a].mean()) for a in alarms],
    }
