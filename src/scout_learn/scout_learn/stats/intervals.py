"""95% intervals of a rate, a mean and a difference of means."""

import math

import numpy as np

from scout_learn.core.types import Array, Json

_Z = 1.959963984540054  # the normal distribution's 97.5th percentile


def wilson(hits: float, n: float) -> dict[str, float]:
    """A rate with Wilson's interval, which keeps its width at 0 and at 1. With no trials the rate is NaN."""
    if not n:
        return {"rate": math.nan, "low": 0.0, "high": 1.0}
    hits, n = float(hits), float(n)
    centre, spread = hits + _Z**2 / 2, _Z * math.sqrt(hits * (n - hits) / n + _Z**2 / 4)
    low, high = (centre - spread) / (n + _Z**2), (centre + spread) / (n + _Z**2)
    return {"rate": hits / n, "low": low if hits else 0.0, "high": high if hits < n else 1.0}


def poisson(count: int, exposure: float) -> Json:
    """Events for each unit of exposure, with Garwood's exact interval. With no exposure there is no rate."""
    from scipy.special import gammaincinv

    if not exposure:
        return {"rate": None, "low": None, "high": None}
    low, high = gammaincinv(count, 0.025) if count else 0.0, gammaincinv(count + 1, 0.975)
    return {"rate": count / exposure, "low": float(low / exposure), "high": float(high / exposure)}


def grouped_wilson(hits: Array, groups: Array) -> dict[str, float]:
    """The rate of `hits` (N,) when trials in one group, such as runs in one world, are not independent.

    The trials count for as many independent ones as the scatter between groups shows (Korn and Graubard).
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rate, count = float(np.mean(hits)), len(sizes)
    if count == len(hits):
        return wilson(hits.sum(), count)
    worth = float(count)  # without scatter there is nothing to show that repeats add anything
    scatter = float(np.sum((np.bincount(group, hits) - rate * sizes) ** 2))
    if scatter > 1e-9:
        variance = scatter * count / (count - 1) / len(hits) ** 2
        worth = min(max(rate * (1 - rate) / variance * (_Z / _student(count - 1)) ** 2, count), len(hits))
    return wilson(rate * worth, worth) | {"rate": rate}


def group_means(values: Array, groups: Array) -> tuple[Array, Array]:
    """The groups in ascending order, and the mean value of each."""
    names, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return names, np.bincount(group, values) / sizes


def mean_interval(scores: Array) -> Json:
    """Mean, sample standard deviation and Student's interval; None for what too few scores cannot give."""
    n = len(scores)
    summary: Json = {"n": n, "mean": float(np.mean(scores)) if n else None}
    if n < 2:
        return summary | {"std": None, "low": None, "high": None}
    std = float(np.std(scores, ddof=1))
    half = _student(n - 1) * std / math.sqrt(n)
    return summary | {"std": std, "low": summary["mean"] - half, "high": summary["mean"] + half}


def difference_interval(a: Array, b: Array, paired: bool) -> tuple[float, float, float]:
    """Student's or Welch's interval of mean(b) − mean(a), and its standard deviation at one score a side."""
    samples = [b - a] if paired else [a, b]
    variances, sizes = np.array([(np.var(sample, ddof=1), len(sample)) for sample in samples]).T
    gap, errors, half = float(b.mean() - a.mean()), variances / sizes, 0.0
    if errors.sum() > 0:
        half = _student(1 / np.sum((errors / errors.sum()) ** 2 / (sizes - 1))) * math.sqrt(errors.sum())
    return gap - half, gap + half, math.sqrt(variances.sum())


def route_means(a: Array, a_routes: Array, b: Array, b_routes: Array) -> tuple[float, float]:
    """Each side's mean with the routes weighted alike for both, so that easy routes flatter neither."""
    weights = _route_weights(a_routes, b_routes)
    first, second = (
        np.average(group_means(*side)[1], weights=weights) for side in ((a, a_routes), (b, b_routes))
    )
    return float(first), float(second)


def route_interval(a: Array, a_routes: Array, b: Array, b_routes: Array) -> tuple[float, float, float]:
    """`difference_interval` for routes that repeat: least squares, with a level for each route."""
    first, second = route_means(a, a_routes, b, b_routes)
    gap, weights, routes = second - first, _route_weights(a_routes, b_routes), np.append(a_routes, b_routes)
    levelled = np.append(a, b - gap)
    residuals, degrees = levelled - group_means(levelled, routes)[1][routes], len(routes) - len(weights) - 1
    variance = float(residuals @ residuals) / degrees
    half = _student(degrees) * math.sqrt(variance / weights.sum())
    return gap - half, gap + half, math.sqrt(2 * variance)


def _route_weights(a_routes: Array, b_routes: Array) -> Array:
    """What each route says about the gap (Mantel and Haenszel). Routes count up from 0 on both sides."""
    return 1 / (1 / np.bincount(a_routes) + 1 / np.bincount(b_routes))


def _student(degrees: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))
