"""Evidence and intervals that stay valid however often they are looked at, by testing with bets.

A gambler starts with 1 and, before each score, stakes a fixed share of the wealth on its being above the
mean that is in doubt. If that mean is true the game is fair, and the chance that the wealth ever reaches
1/p is at most p (Ville's inequality). That holds for the average over all shares too, so none has to be
chosen: Cover's universal portfolio, as used by Orabona and Jun.
"""

import math

import numpy as np

from scout_learn.core.types import Array

_STAKES = (np.arange(64)[:, None] + 0.5) / 64
_TAIL = 0.025  # of a 95% interval


def p_value(leads: Array) -> float:
    """Half of a two-sided test that `leads`, from −1 to 1, have the mean 0: the half for a mean above it."""
    return math.exp(min(math.log(2) - _log_wealth(*np.unique((leads + 1) / 2, return_counts=True), 0.5), 0))


def interval(scores: Array) -> tuple[float, float]:
    """The 95% confidence sequence of the mean of scores from 0 to 1, after the last of them."""
    return _least_mean(scores), 1 - _least_mean(1 - scores)


def _least_mean(scores: Array) -> float:
    from scipy.optimize import brentq

    values, counts = np.unique(scores, return_counts=True)

    def surplus(mean: float) -> float:
        return _log_wealth(values, counts, mean) + math.log(_TAIL)

    return float(brentq(surplus, 1e-9, 1)) if surplus(1e-9) > 0 else 0.0


def _log_wealth(values: Array, counts: Array, mean: float) -> float:
    by_stake = np.log1p(_STAKES * (values / mean - 1)) @ counts
    return float(np.logaddexp.reduce(by_stake)) - math.log(len(_STAKES))
