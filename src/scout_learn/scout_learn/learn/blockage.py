"""Fitting the blocked-corridor detector, and the hand rules that it has to beat."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from scout_learn.core.models.detector import Weighing
from scout_learn.core.models.features import Features
from scout_learn.core.models.network import Network
from scout_learn.core.models.openings import WIDEST_COLUMNS, blockage_features, openings
from scout_learn.core.sensing.scan import BIN_WIDTH
from scout_learn.core.sensing.standing import AHEAD, LIKELY, REACH
from scout_learn.core.types import Array
from scout_learn.learn.estimators import evenly, fit_network
from scout_learn.learn.stops import Looks

# What stands ahead (N, GRADES, AHEAD) → values (N,) that are higher where the way is more likely blocked.
Scorer = Callable[[Array], Array]

_TUNING_DRIVES = 250  # with a blockage; enough to choose among a few settings
_PLENTY = 10_000  # blocked looks, with their mirror images
_AT_ONCE = 2000  # rows


def applied(function: Scorer, standing: Array) -> Array:
    """In pieces, since looks are stored at half precision and their features take far more room."""
    pieces = range(0, len(standing), _AT_ONCE)
    return np.concatenate([function(standing[at : at + _AT_ONCE].astype(np.float32)) for at in pieces])


def fit_log_odds(features: Features, train: Looks, rng: np.random.Generator) -> Network:
    """A network with one output, for `blockage_features`."""
    # Neighbouring looks are near copies, and clear ones are plentiful.
    rows = train.definite & (train.blocked | (np.arange(len(train.blocked)) % 2 == 0))
    standing, blocked = train.standing[rows], train.blocked[rows]
    if features.symmetric:
        standing, blocked = np.concatenate([standing, standing[..., ::-1]]), np.tile(blocked, 2)
    inputs = applied(partial(blockage_features, half_width=features.half_width), standing)
    hidden, epochs = ((64, 32), 10) if len(inputs) > 5000 else ((32,), 100)
    targets = np.eye(2, dtype=np.float32)[blocked.astype(int)]
    network = fit_network(inputs, targets, rng, hidden, "softmax", epochs, weight_decay=0.3)
    *layers, (weights, bias) = network.layers
    contrast = np.array([[-1], [1]], np.float32)
    network = Network((*layers, (weights @ contrast, bias @ contrast)))
    return network if blocked.sum() >= _PLENTY else _steadied(network, inputs, blocked)


def _steadied(network: Network, inputs: Array, blocked: Array) -> Network:
    """A network that saw few blockages errs oddly. This is its mean with a linear model of the openings."""
    from scipy.linalg import block_diag
    from sklearn.linear_model import LogisticRegression

    line, slopes = (
        LogisticRegression().fit(inputs[:, WIDEST_COLUMNS], blocked),
        np.zeros((inputs.shape[1], 1)),
    )
    slopes[WIDEST_COLUMNS] = line.coef_.T
    # Two more units in each hidden layer carry the line's value, one if it is positive and one if not.
    signs, (first, *middle, last) = np.array([1, -1]), network.layers
    layers = [
        (np.hstack([first[0], slopes * signs]), np.append(first[1], line.intercept_ * signs)),
        *((block_diag(weights, np.eye(2)), np.append(bias, (0, 0))) for weights, bias in middle),
        (np.vstack([last[0], signs[:, None]]) / 2, last[1] / 2),
    ]
    return Network(tuple((weights.astype(np.float32), bias.astype(np.float32)) for weights, bias in layers))


def calibrated(values: Array, looks: Looks) -> Weighing:
    """With the slope and shift that make log-odds of these values (N,), by Platt's method."""
    from sklearn.linear_model import LogisticRegression

    definite = np.flatnonzero(looks.definite)
    rows = np.union1d(evenly(definite, 20_000), [looks.blocked.argmax(), looks.blocked.argmin()])
    platt = LogisticRegression().fit(values[rows, None].astype(float), looks.blocked[rows])
    return Weighing(slope=float(platt.coef_[0, 0]), shift=float(platt.intercept_[0]))


def threshold_for_recall(scores: Array, recall: float) -> float:
    """The highest threshold that this share of the scores reach."""
    return float(np.sort(scores)[-max(int(np.ceil(recall * len(scores) - 1e-9)), 1)])


def threshold_for_blockages(probability: Array, looks: Looks, recall: float) -> float:
    """One that can be expected to flag `recall` of other blockages in time."""
    from scipy.special import expit, logit

    peaks = looks.peaks(probability)  # a new one is as likely to fall into any of the spaces between them
    spaces = (len(peaks) + 1) * (1 - recall)
    highest = peaks[max(int(spaces) - 1, 0)]
    # Down to the next false stop, a lower threshold costs nothing. Halfway there leaves room on both sides,
    # and it goes farther where the blockages are too few to vouch for the recall.
    wrong = probability[looks.heeded & ~looks.warranted & (probability < highest)]
    low, high = logit(np.clip([wrong.max(initial=min(highest, 0.5)), highest], 1e-9, 1 - 1e-9))
    return float(expit(low + (high - low) * min(max(spaces, 0.1), 1) / 2))


def front_range(standing: Array, half_angle: float, reduce: Callable[..., Array]) -> Array:
    """Blocked if things straight ahead are near."""
    return -reduce(_within(standing, half_angle), axis=1)


def gap_width(standing: Array, half_angle: float, depth: float) -> Array:
    """Blocked if the widest opening ahead, measured between the hits on either side of it, is narrow."""
    ahead = np.pad(_within(standing, half_angle), ((0, 0), (1, 1)), constant_values=depth)
    index = np.arange(ahead.shape[1])
    is_open = ahead > depth
    right = np.maximum.accumulate(np.where(is_open, 0, index), axis=1)
    left = np.minimum.accumulate(np.where(is_open, index[-1], index)[:, ::-1], axis=1)[:, ::-1]
    a, b = np.take_along_axis(ahead, right, 1), np.take_along_axis(ahead, left, 1)
    widths = np.sqrt((a - b) ** 2 + 2 * a * b * (1 - np.cos(np.minimum((left - right) * BIN_WIDTH, np.pi))))
    # With no opening at all, the deepest range still ranks the scans.
    return -np.where(is_open.any(axis=1), widths.max(axis=1), ahead[:, 1:-1].max(axis=1) - depth)


def way_width(standing: Array, half_angle: float, depth: float) -> Array:
    """The same, with each opening measured at its narrowest, as it is for the detector."""
    widths = openings(np.where(standing[:, LIKELY] < depth, standing[:, LIKELY], np.float32(np.inf)))
    bearings = (np.arange(widths.shape[1]) + 0.5 - widths.shape[1] / 2) * BIN_WIDTH
    return -widths[:, np.abs(bearings) <= half_angle].max(axis=1)


def _within(standing: Array, half_angle: float) -> Array:
    return np.minimum(standing[:, LIKELY, np.abs(AHEAD) * BIN_WIDTH <= half_angle], REACH)


def tuned_rules(looks: Looks, recall: float) -> dict[str, Scorer]:
    """Each hand rule as log-odds, with the settings that make the fewest false stops at this recall."""
    drives = np.unique(looks.drive[looks.blockage >= 0])
    if len(drives) > _TUNING_DRIVES:
        looks = looks.take(looks.drive < drives[_TUNING_DRIVES])
    angles = np.radians([2, 7, 16, 31, 46, 61, 91])
    front = [
        partial(front_range, half_angle=angle, reduce=reduce)
        for angle in angles[:5]
        for reduce in (np.min, np.median)
    ]
    gap = [
        partial(rule, half_angle=angle, depth=depth)
        for rule in (gap_width, way_width)
        for angle in angles[4:]
        for depth in (2.2, 2.5, 2.8, 3.2)
    ]
    return {"front_range": _best(front, looks, recall), "gap_width": _best(gap, looks, recall)}


def _best(rules: Sequence[Scorer], looks: Looks, recall: float) -> Scorer:
    values = np.column_stack([applied(rule, looks.standing) for rule in rules])
    slopes, shifts = np.transpose(
        [(fit.slope, fit.shift) for fit in (calibrated(v, looks) for v in values.T)]
    )
    probability = Weighing().probability(looks.evidence(values * slopes + shifts))
    thresholds = np.array([threshold_for_recall(looks.peaks(own), recall) for own in probability.T])
    # A rule that always says blocked makes just one stop on each drive, so the way lost counts first.
    lost = ((probability >= thresholds) & ~looks.warranted[:, None]).mean(axis=0).round(1)
    best = np.lexsort((looks.false_stops(probability, thresholds), lost))[0]
    return lambda standing: rules[best](standing) * slopes[best] + shifts[best]
