import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from scout_learn.stats.intervals import difference_interval, grouped_wilson, mean_interval, wilson


@given(st.integers(1, 5000), st.floats(0, 1))
def test_wilson_matches_scipy(n, share):
    hits = round(n * share)
    ours = wilson(hits, n)
    assert (ours["low"], ours["high"]) == pytest.approx(
        stats.binomtest(hits, n).proportion_ci(method="wilson")
    )
    assert ours["low"] <= ours["rate"] <= ours["high"]


def test_no_collision_in_a_hundred_is_not_never():
    assert wilson(0, 100) == pytest.approx({"rate": 0, "low": 0, "high": 0.037}, abs=1e-4)


def test_mean_has_the_sample_deviation_and_students_interval():
    scores = np.array([0.7, 0.9, 0.8, 0.85])
    summary = mean_interval(scores)
    assert summary["std"] == pytest.approx(0.0853913)
    assert (summary["low"], summary["high"]) == pytest.approx(
        stats.ttest_1samp(scores, 0).confidence_interval()
    )
    assert mean_interval(scores[:1]) == {"n": 1, "mean": 0.7, "std": None, "low": None, "high": None}


def test_difference_matches_scipy():
    a, b = np.random.default_rng(0).normal(size=(2, 8)) * [[1], [3]]
    assert difference_interval(a, b, True)[:2] == pytest.approx(stats.ttest_rel(b, a).confidence_interval())
    welch = stats.ttest_ind(b[:5], a, equal_var=False)
    assert difference_interval(a, b[:5], False)[:2] == pytest.approx(welch.confidence_interval())


def test_repeats_that_always_agree_add_nothing():
    worlds = np.arange(500) % 50
    assert grouped_wilson(worlds < 45, worlds) == pytest.approx(wilson(45, 50))
    assert grouped_wilson(worlds < 50, worlds) == pytest.approx(wilson(50, 50))


def test_grouped_interval_covers_where_the_plain_one_does_not():
    rng, worlds = np.random.default_rng(0), np.arange(500) % 50
    trials = rng.random((400, 500)) < rng.beta(0.9, 0.1, (400, 50))[:, worlds]

    def coverage(intervals):
        return np.mean([interval["low"] <= 0.9 <= interval["high"] for interval in intervals])

    assert coverage(grouped_wilson(hits, worlds) for hits in trials) > 0.92
    assert coverage(wilson(hits.sum(), 500) for hits in trials) < 0.7
