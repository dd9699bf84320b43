from itertools import combinations, product

import numpy as np
import pytest

from scout_learn.stats.gaps import Sample, fixed_gap, shared
from scout_learn.stats.intervals import difference_interval, route_interval

A_ROUTES, B_ROUTES = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 1, 2, 2])


def gap(a, a_routes, b, b_routes):
    samples = Sample(np.array(a, float), np.array(a_routes)), Sample(np.array(b, float), np.array(b_routes))
    return fixed_gap(*shared(*samples), False, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("a", "b", "tolerance"),
    [
        ([0, 0, 1, 0, 0, 1], [1, 1, 1, 0, 1, 1, 0], 1e-9),
        ([3, 5, 4, 9, 8, 1], [6, 4, 9, 12, 10, 2, 0.5], 0.005),
    ],
)
def test_repeated_routes_get_the_p_of_every_shuffle_within_routes(a, b, tolerance):
    values, routes = np.append(a, b), np.append(A_ROUTES, B_ROUTES)
    choices = [combinations(values[routes == route], sum(route == B_ROUTES)) for route in range(3)]
    sums = np.array([sum(map(sum, choice)) for choice in product(*choices)])
    exact = 2 * min(np.mean(sums >= sum(b)), np.mean(sums <= sum(b)))
    assert gap(a, A_ROUTES, b, B_ROUTES).p_value == pytest.approx(exact, abs=tolerance)


def test_with_one_run_a_route_the_interval_is_the_paired_one():
    (a, b), routes = np.random.default_rng(0).normal(size=(2, 9)), np.arange(9)
    assert route_interval(a, routes, b, routes) == pytest.approx(difference_interval(a, b, True))


def test_easy_routes_flatter_neither_side():
    mostly_hard, mostly_easy = [0] * 18 + [1] * 2, [0] * 2 + [1] * 18
    found = gap(mostly_hard, mostly_hard, mostly_easy, mostly_easy)
    assert (found.difference, found.p_value) == (0, 1)
