"""The gap between two sides in one measure, with its interval and its p-value."""

from typing import NamedTuple

import numpy as np

from scout_learn.core.types import Array
from scout_learn.stats import permutation, sequential
from scout_learn.stats.intervals import difference_interval, route_interval, route_means


class Sample(NamedTuple):
    """Only values on the same route are compared. Unpaired values share one route; pairs have their own."""

    values: Array  # NaN where there is none
    routes: Array  # whole numbers

    def take(self, rows: Array) -> "Sample":
        return Sample(self.values[rows], self.routes[rows])


class Gap(NamedTuple):
    """B less A."""

    means: tuple[float, float]
    sizes: tuple[int, int]  # the values that were compared
    p_value: float
    low: float | None = None
    high: float | None = None
    scatter: float | None = None  # the gap's standard deviation at one value a side

    @property
    def difference(self) -> float:
        return self.means[1] - self.means[0]


def shared(a: Sample, b: Sample) -> tuple[Sample, Sample]:
    """The values on routes that both have, by route and then in their own order. Routes count up from 0."""
    a, b = (side.take(~np.isnan(side.values)) for side in (a, b))
    routes = np.intersect1d(a.routes, b.routes)

    def kept(side: Sample) -> Sample:
        side = side.take(np.isin(side.routes, routes))
        return Sample(side.values, np.searchsorted(routes, side.routes)).take(
            side.routes.argsort(kind="stable")
        )

    return kept(a), kept(b)


def fixed_gap(a: Sample, b: Sample, counted: bool, rng: np.random.Generator) -> Gap:
    """For `shared` samples whose sizes were set beforehand. `counted` values are shares of episodes."""
    routes, sizes = a.routes[-1] + 1, (len(a.values), len(b.values))
    paired = sizes == (routes, routes)
    plain = paired or routes == 1
    p = (
        permutation.p_value(a.values, b.values, paired, rng)
        if plain
        else permutation.route_p_value(*a, *b, rng)
    )
    gap = Gap(route_means(*a, *b), sizes, p)
    if counted:
        # One made-up win for each side keeps the interval honest where episodes hardly ever differ
        # (Agresti and Caffo; Bonett and Price).
        a, b = (
            Sample(np.append(side.values, wins), np.append(side.routes, [routes, routes + 1]))
            for side, wins in ((a, [0, 1]), (b, [1, 0]))
        )
    if min(len(a.values), len(b.values)) < 2:
        return gap
    low, high, scatter = difference_interval(a.values, b.values, paired) if plain else route_interval(*a, *b)
    if counted:
        low, high = max(low, -1.0), min(high, 1.0)
    return gap._replace(low=low, high=high, scatter=scatter)


def sequential_gap(a: Sample, b: Sample, rates: bool) -> Gap:
    """For `shared` samples that may be looked at after every value. A value waits for its partner."""
    a, b = a.take(_has_partner(a, b)), b.take(_has_partner(b, a))
    if rates and _looks_sorted(a) and _looks_sorted(b):
        # Sorting would line up the failures, and make a small gap look certain. No pairing gives less
        # evidence than that of the worst with the best, so it is valid whatever the true order was.
        a, b = a.take(np.lexsort((a.values, a.routes))), b.take(np.lexsort((-b.values, b.routes)))
    gaps, means = b.values - a.values, (float(a.values.mean()), float(b.values.mean()))
    leads = gaps if rates else np.sign(gaps)  # a bet needs bounds, which a time or a score has not
    gap = Gap(means, (len(gaps), len(gaps)), sequential.p_value(leads * np.sign(gaps.sum())))
    if not rates:
        return gap
    low, high = sequential.interval((gaps + 1) / 2)
    return gap._replace(low=2 * low - 1, high=2 * high - 1)


def _has_partner(side: Sample, other: Sample) -> Array:
    turn = np.arange(len(side.routes)) - np.searchsorted(side.routes, side.routes)
    return turn < np.bincount(other.routes)[side.routes]


def _looks_sorted(side: Sample) -> bool:
    """Whether each route's successes, or its failures, stand in one block."""
    changes = (np.diff(side.values) != 0) & (np.diff(side.routes) == 0)
    return bool(np.bincount(side.routes[1:][changes]).max(initial=0) <= 2)
