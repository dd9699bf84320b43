import numpy as np
import pytest

from scout_learn.core.errors import ScoutError
from scout_learn.stats.contest import Candidate, Design, Rule
from scout_learn.stats.verdict import judge

STEADY = np.array([0.70, 0.72, 0.69, 0.71, 0.73, 0.68, 0.70, 0.71])
EPISODES = Design("episode", paired=True, rates=True)


def verdict(*sides, rule=None, **design):
    candidates = [Candidate(f"side {index}", np.array(side, float)) for index, side in enumerate(sides)]
    return judge(candidates, Design(**design), rule or Rule())


def test_a_clear_win():
    assert verdict(STEADY, STEADY + 0.2)["verdict"] == "run B"
    assert verdict(STEADY + 0.2, STEADY)["verdict"] == "keep A"
    assert verdict(STEADY, STEADY + 0.2, lower_is_better=True)["verdict"] == "keep A"


def test_noise():
    result = verdict([0.6, 0.8, 0.7, 0.75, 0.65, 0.7], [0.78, 0.62, 0.71, 0.8, 0.66, 0.69])
    assert (result["verdict"], result["cause"]) == ("cannot say", "noise")
    assert f"about {result['needed']} seeds" in result["reason"]


def test_a_big_gap_with_huge_scatter():
    result = verdict([0.1, 0.9, 0.2, 0.8, 0.3, 0.4], [0.95, 0.2, 1.0, 0.3, 0.9, 0.85])
    assert result["difference"] == pytest.approx(0.25)
    assert (result["verdict"], result["cause"]) == ("cannot say", "noise")


def test_a_tiny_consistent_gap():
    result = verdict(STEADY, STEADY + 0.01, paired=True)
    assert result["p_value"] == 2 / 2**8
    assert (result["verdict"], result["cause"], result["needed"]) == ("cannot say", "too small", None)
    assert verdict(STEADY, STEADY + 0.01, paired=True, rule=Rule(min_effect=0.005))["verdict"] == "run B"


def test_a_gap_of_exactly_the_minimum_wins_despite_rounding():
    assert verdict([0.8] * 6, [0.85] * 6)["verdict"] == "run B"


@pytest.mark.parametrize("b", [[0.9], np.linspace(0.8, 0.9, 60)])
def test_one_seed_never_makes_a_winner(b):
    result = verdict([0.1], b)
    assert (result["verdict"], result["cause"]) == ("cannot say", "too few")
    assert "at least 4 seeds" in result["reason"]


def test_identical_scores():
    result = verdict([0.9] * 6, [0.9] * 6)
    assert (result["verdict"], result["p_value"], result["difference"]) == ("cannot say", 1, 0)


@pytest.mark.parametrize("scores", [[], [0.5, np.nan], [np.inf]])
def test_no_scores_and_nan_are_errors(scores):
    with pytest.raises(ScoutError, match=r"side 1.*finite"):
        verdict(STEADY, scores)


def test_a_few_perfect_episodes_do_not_rule_out_a_gap():
    def reason(episodes):
        return judge([Candidate(name, np.ones(episodes)) for name in "ab"], EPISODES, Rule())["reason"]

    assert "would settle it" in reason(20)
    assert "ruled out" in reason(1000)


@pytest.mark.parametrize("order", [1, -1])
def test_a_policy_that_collides_more_cannot_win(order):
    episode = np.arange(200)
    timid = Candidate("timid", 1.0 * (episode < 120), np.zeros(200))
    bold = Candidate("bold", 1.0 * (episode < 180), 1.0 * (episode >= 180))
    result = judge([timid, bold][::order], EPISODES, Rule())
    assert (result["verdict"], result["cause"]) == ("cannot say", "collisions")


@pytest.mark.parametrize("design", [EPISODES, Design("run", rates=True), EPISODES._replace(sequential=True)])
def test_an_excess_of_collisions_must_be_shown_to_be_under_the_margin(design):
    def cause(episodes, **rule):
        episode = np.arange(episodes)
        timid = Candidate("timid", 1.0 * (episode % 2), np.zeros(episodes))
        bold = Candidate("bold", 1.0 * (episode > 0), 1.0 * (episode == 0))
        return judge([timid, bold], design, Rule(**rule))["cause"]

    assert cause(200) == cause(3000, collision_margin=0) == "collisions"
    assert cause(3000) == cause(200, collision_margin=0.1) == "winner"


def test_two_policies_that_both_fail_are_told_so():
    result = verdict([0] * 40, [0] * 38 + [1] * 2, unit="episode", rates=True)
    assert (result["cause"], result["needed"]) == ("both fail", None)
    assert "both fail" in result["sentence"] and "settle" not in result["sentence"]
    better = verdict([0] * 40, [0] * 25 + [1] * 15, unit="episode", rates=True)
    assert better["verdict"] == "run B" and "both fail" in better["sentence"]


def test_scores_with_no_scatter_get_a_caution():
    assert "A and B have no scatter" in verdict([0.8] * 6, [0.9] * 6)["cautions"][0]
    assert "of B have no scatter" in verdict(STEADY, [0.9] * 6)["cautions"][0]
    assert not verdict(STEADY, STEADY)["cautions"]
    assert not verdict([0, 1, 1], [1, 1, 1], unit="run", rates=True)["cautions"]


def test_more_candidates_pay_holms_price():
    a = STEADY[:6]
    assert verdict(a, a + 0.2, paired=True)["verdict"] == "run B"
    result = verdict(a, a + 0.2, a[::-1], paired=True)
    assert (result["verdict"], result["p_value"]) == ("cannot say", 2 * result["unadjusted_p_value"])


def test_the_best_challenger_wins_and_a_must_beat_them_all():
    assert verdict(STEADY, STEADY + 0.1, STEADY + 0.2, STEADY - 0.2)["verdict"] == "run C"
    assert verdict(STEADY, STEADY - 0.1, STEADY - 0.2)["verdict"] == "keep A"
    assert verdict(STEADY, STEADY - 0.2, STEADY)["verdict"] == "cannot say"


def test_equal_policies_seldom_get_a_winner():
    rng = np.random.default_rng(0)
    pairs = ([rng.normal(0.7, 0.2, rng.integers(6, 11)) for _ in "ab"] for _ in range(1000))
    assert 0.025 < np.mean([verdict(*pair)["cause"] == "winner" for pair in pairs]) < 0.065


def test_the_suggested_seeds_usually_settle_it():
    rng, shape = np.random.default_rng(0), np.array([-1, 1, -1, 1, -1, 1]) * 0.1 / 1.2**0.5
    needed = verdict(shape, shape + 0.12)["needed"]
    trials = [verdict(rng.normal(0, 0.1, needed), rng.normal(0.12, 0.1, needed)) for _ in range(200)]
    assert 0.72 < np.mean([trial["verdict"] == "run B" for trial in trials]) < 0.92
