import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from scout_learn.stats import permutation
from scout_learn.stats.permutation import holm, p_value

WHOLE = st.lists(st.integers(0, 12), min_size=2, max_size=7)


def p(a, b, paired=False):
    return p_value(np.array(a, float), np.array(b, float), paired, np.random.default_rng(0))


@given(WHOLE, WHOLE, st.booleans(), st.sampled_from([0, 0.7, 1e6]))
def test_exact_p_is_scipys_and_ties_survive_rounding(a, b, paired, offset):
    a, b = (np.array(side[: min(len(a), len(b))] if paired else side) for side in (a, b))
    exact = stats.permutation_test(
        (a, b),
        lambda x, y, axis: y.sum(axis),  # whole numbers, so that scipy sees every tie
        permutation_type="samples" if paired else "independent",
        n_resamples=np.inf,
    )
    assert p(a * 0.1 + offset, b * 0.1 + offset, paired) == pytest.approx(exact.pvalue)


@pytest.mark.parametrize("paired", [False, True])
def test_shuffles_agree_with_counting(paired, monkeypatch):
    a, b = np.random.default_rng(1).normal(size=(2, 12)).round(1) + np.array([[0], [0.7]])
    exact = p(a, b, paired)
    monkeypatch.setattr(permutation, "_MOST_EXACT", 0)
    assert p(a, b, paired) == pytest.approx(exact, abs=5 * (2 * exact / 1e5) ** 0.5)


def test_shuffled_p_is_never_zero():
    assert p(np.arange(40), np.arange(40) + 100) == pytest.approx(2 / 100_000)


def test_many_episodes_get_mcnemars_and_fishers_exact_tests():
    a, b = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [800, 40, 65, 95], axis=1)
    assert p(a, b, paired=True) == pytest.approx(stats.binomtest(65, 105).pvalue)
    assert p(a, b) == pytest.approx(2 * stats.fisher_exact([[840, 160], [865, 135]], "less").pvalue)


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
