import numpy as np
import pytest
from scipy import special

from scout_learn.stats import sequential
from scout_learn.stats.contest import Candidate, Design, Rule
from scout_learn.stats.verdict import judge

LOOKING = Design("run", rates=True, sequential=True)


def look(a, b, design=LOOKING):
    return judge([Candidate("a", np.array(a, float)), Candidate("b", np.array(b, float))], design, Rule())


def test_the_evidence_is_the_likelihood_ratio_averaged_over_the_chance_that_b_wins_a_pair():
    wins, losses = 14, 3
    area = special.beta(wins + 1, losses + 1) * special.betainc(losses + 1, wins + 1, 0.5)
    leads = np.repeat([1.0, -1.0, 0.0], [wins, losses, 20])
    assert sequential.p_value(leads) == pytest.approx(1 / (2 ** (wins + losses) * area), rel=1e-3)


def test_equal_policies_seldom_get_a_winner_however_often_they_are_looked_at():
    # Exactly: follow the chance of each number of wins through 200 pairs that all differ.
    going = np.ones(1)
    for pairs in range(1, 201):
        going = np.convolve(going, [0.5, 0.5])
        for most in range(pairs, pairs // 2, -1):
            if going[most]:
                if sequential.p_value(np.repeat([1.0, -1.0], [most, pairs - most])) >= 0.05:
                    break
                going[[most, pairs - most]] = 0
    assert 0.02 < 1 - going.sum() <= 0.05


def test_the_interval_holds_the_true_rate_at_every_look():
    runs = 1.0 * (np.random.default_rng(0).random((60, 100)) < 0.8)
    spans = np.array([[sequential.interval(own[:n]) for n in range(1, 101, 7)] for own in runs])
    assert ((spans[..., 0] <= 0.8) & (spans[..., 1] >= 0.8)).all(axis=1).mean() >= 0.95
    assert np.diff(spans[:, -1]).max() < 0.35


def test_it_says_when_to_stop():
    a, b = np.tile([1, 0, 1, 1, 0], 40), np.ones(200)
    early, won, level = look(a[:10], b[:10]), look(a[:40], b[:40]), look(b, b)
    assert (early["stop"], early["needed"]) == (False, None) and "not settled" in early["sentence"]
    assert (won["verdict"], won["stop"]) == ("run B", True) and "you can stop" in won["sentence"]
    assert (level["verdict"], level["stop"]) == ("cannot say", True) and "ruled out" in level["sentence"]
    assert [look([0] * n, [0] * n)["stop"] for n in (1, 20)] == [False, True]


def test_a_run_waits_for_its_partner():
    assert look([0, 1, 0], [1, 1, 1, 0, 0])["sizes"] == (3, 3)


def test_sorted_rows_do_not_make_a_winner():
    assert look([1] * 42 + [0] * 18, [1] * 52 + [0] * 8)["verdict"] == "cannot say"
    assert look([1] * 35 + [0] * 25, [1] * 58 + [0] * 2)["verdict"] == "run B"


def test_scores_without_bounds_are_judged_by_which_of_a_pair_is_better():
    a = np.random.default_rng(0).normal(100, 5, 20)
    assert look(a, a[::-1] + 30, Design(sequential=True))["verdict"] == "run B"
    assert look(a, a[::-1], Design(sequential=True))["verdict"] == "cannot say"
