"""The two-sided permutation test on a difference of means, and Holm's correction.

p is twice the smaller tail, as in `scipy.stats.permutation_test`. That function lists every permutation,
which is too slow from ten scores a side; here they are counted, from the subset sums of two halves.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from scout_learn.core.types import Array

_MOST_EXACT = 32  # scores in all, or pairs that differ
_SHUFFLES = 9_999, 99_999  # for very many scores, and for few
_ROUNDING = 64 * np.finfo(float).eps


def p_value(a: Array, b: Array, paired: bool, rng: np.random.Generator) -> float:
    # Both tests ask how extreme the sum of a subset is: the scores labelled B, or the pairs that B wins.
    tie = _ROUNDING * (np.abs(a).sum() + np.abs(b).sum())
    if paired:
        gaps = (b - a)[np.abs(b - a) > _ROUNDING * (np.abs(a) + np.abs(b))]
        values, chosen = np.abs(gaps), gaps > 0
    else:
        values, chosen = np.concatenate([a, b]), np.arange(len(a) + len(b)) >= len(a)
        values = values - values.min()
    if not values.any():
        return 1.0
    if len(values) <= _MOST_EXACT:
        tails = _counted_tails(values, chosen, paired, tie)
    elif np.isin(values, (0, values.max())).all():
        tails = _two_valued_tails(values > 0, chosen, paired)
    else:

        def sums(shape: tuple[int, int]) -> Array:
            if paired:
                return rng.integers(2, size=shape, dtype=bool) @ values
            return rng.permuted(np.broadcast_to(chosen, shape), axis=1) @ values

        tails = _shuffled_tails(values, chosen, tie, sums)
    return min(2 * float(min(tails)), 1.0)


def route_p_value(a: Array, a_routes: Array, b: Array, b_routes: Array, rng: np.random.Generator) -> float:
    """The same test where routes repeat: scores change sides only within their route."""
    order = np.argsort(routes := np.append(a_routes, b_routes))
    values, routes, chosen = np.append(a, b)[order], routes[order], order >= len(a)
    values = values - values.min()
    if np.isin(values, (0, values.max())).all():
        tails = _two_valued_route_tails(values > 0, chosen, routes)
    else:

        def sums(shape: tuple[int, int]) -> Array:
            return values[np.argsort(routes + rng.random(shape))] @ chosen

        tails = _shuffled_tails(values, chosen, _ROUNDING * values.sum(), sums)
    return min(2 * float(min(tails)), 1.0)


def smallest_p(a_count: int, b_count: int, paired: bool) -> float:
    """What even the clearest scores would give."""
    a_count, b_count = min(a_count, 200), min(b_count, 200)
    return 2 / (2**a_count if paired else math.comb(a_count + b_count, a_count))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays below alpha."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def _counted_tails(values: Array, chosen: Array, any_size: bool, tie: float) -> tuple[float, float]:
    observed, size = values[chosen].sum(), chosen.sum()
    (left, left_sizes), (right, right_sizes) = map(_subset_sums, np.array_split(values, 2))
    halves = [(left, right)]
    if not any_size:
        halves = [(left[left_sizes == k], right[right_sizes == size - k]) for k in range(size + 1)]
    total = above = below = 0
    for firsts, seconds in halves:
        seconds = np.sort(seconds)
        total += len(firsts) * len(seconds)
        above += int((len(seconds) - np.searchsorted(seconds, observed - firsts - tie, "left")).sum())
        below += int(np.searchsorted(seconds, observed - firsts + tie, "right").sum())
    return above / total, below / total


def _subset_sums(values: Array) -> tuple[Array, Array]:
    """The sum and the size of every subset."""
    sums, sizes = np.zeros(1), np.zeros(1, int)
    for value in values:
        sums, sizes = np.concatenate([sums, sums + value]), np.concatenate([sizes, sizes + 1])
    return sums, sizes


def _two_valued_tails(high: Array, chosen: Array, any_size: bool) -> tuple[float, float]:
    """Successes and failures have closed forms: McNemar's exact test if paired, and Fisher's if not."""
    hits, count = int((high & chosen).sum()), len(high)
    if any_size:
        from scipy.special import bdtr

        return bdtr(count - hits, count, 0.5), bdtr(hits, count, 0.5)
    from scipy.stats import hypergeom

    null = hypergeom(count, high.sum(), chosen.sum())
    return null.sf(hits - 1), null.cdf(hits)


def _two_valued_route_tails(high: Array, chosen: Array, routes: Array) -> tuple[float, float]:
    """Fisher's distributions of the routes, added up: the exact Cochran-Mantel-Haenszel test."""
    from scipy.stats import hypergeom

    null, hits = np.ones(1), int((high & chosen).sum())
    tables = zip(np.bincount(routes), np.bincount(routes, high), np.bincount(routes, chosen), strict=True)
    for (count, highs, picks), alike in Counter(tables).items():
        one = hypergeom.pmf(np.arange(min(highs, picks) + 1), count, highs, picks)
        null = reduce(np.convolve, [one] * alike, null)
    return null[hits:].sum(), null[: hits + 1].sum()


def _shuffled_tails(
    values: Array, chosen: Array, tie: float, sums: Callable[[tuple[int, int]], Array]
) -> tuple[float, float]:
    """`sums((shuffles, scores))` gives the sums of that many random subsets."""
    shuffles = _SHUFFLES[len(values) <= 200]
    batches = np.array_split(np.arange(shuffles), 1 + shuffles * len(values) // 2**20)
    excess = np.concatenate([sums((len(batch), len(values))) for batch in batches]) - values[chosen].sum()
    # The observed labelling is one of the permutations, so p is never zero.
    return (np.sum(excess >= -tie) + 1) / (shuffles + 1), (np.sum(excess <= tie) + 1) / (shuffles + 1)
