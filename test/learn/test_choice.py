import numpy as np

from scout_learn.learn.choice import choose


def noisy(seed, rows=400):
    return np.random.default_rng(seed).exponential(1, rows)


def test_the_simpler_model_wins_unless_another_is_clearly_better():
    assert choose({"simple": noisy(0), "complex": 0.99 * noisy(0)}) == "simple"
    assert choose({"simple": noisy(0), "middling": 0.51 * noisy(0), "complex": 0.5 * noisy(0)}) == "middling"


def test_copies_of_a_row_are_no_further_evidence():
    few = noisy(0, 10)
    assert choose({"simple": np.repeat(few, 1000), "complex": np.repeat(0.9 * few, 1000)}) == "simple"
    assert choose({"simple": few[:3], "complex": 0.1 * few[:3]}) == "simple"


def test_a_model_that_fails_badly_in_one_place_is_passed_over():
    for failure in 1e4, np.inf, np.nan:
        assert choose({"simple": np.append(noisy(0), failure), "complex": noisy(1, 401)}) == "complex"


def test_exact_fits_are_equal():
    assert choose({"line": np.full(9, 1e-28), "cubic": np.full(9, 1e-30), "trees": noisy(0, 9)}) == "line"
