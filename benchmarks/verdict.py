"""False winners, the intervals' coverage, the runs that a verdict takes, and a large evaluation's time.

    python benchmarks/verdict.py [A.npz B.npz]

Without models, it trains two small ones to time.
"""

import math
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from scipy import special, stats
from timing import cpu_seconds, report

from scout_learn.jobs import evaluate
from scout_learn.stats import sequential
from scout_learn.stats.contest import Candidate, Design, Rule
from scout_learn.stats.intervals import grouped_wilson, mean_interval, wilson
from scout_learn.stats.permutation import p_value
from scout_learn.stats.verdict import judge
from scout_learn.training.dagger import Recipe, train

TRIALS = 10_000
LOOKS = 200  # runs a side
rng = np.random.default_rng(0)
# Each kind of score, with its true mean.
SCORES = {
    "normal": (lambda n: rng.normal(0.7, 0.15, n), 0.7),
    "rates of 50 episodes": (lambda n: rng.binomial(50, 0.8, n) / 50, 0.8),
    "one seed in five fails": (lambda n: rng.normal(0.9, 0.03, n) - 0.6 * (rng.random(n) < 0.2), 0.78),
}


def show(what, events):
    share = wilson(sum(events), len(events))
    print(f"{what:66}{share['rate']:7.2%} ({share['low']:.2%}–{share['high']:.2%})", flush=True)


def false_winners():
    cases = [(name, paired, 2) for name in SCORES for paired in (False, True)] + [("normal", False, 4)]
    for name, paired, sides in cases:
        winners = []
        for _ in range(TRIALS):
            seeds = np.broadcast_to(rng.integers(6, 11, 1 if paired else sides), sides)
            candidates = [Candidate("", SCORES[name][0](n)) for n in seeds]
            winners.append(judge(candidates, Design(paired=paired), Rule())["cause"] == "winner")
        show(f"False winners, {sides} sides, {'paired' if paired else 'unpaired'}, {name}", winners)


@cache
def sequential_p(most, fewest):
    return sequential.p_value(np.repeat([1.0, -1.0], [most, fewest]))


def first_winner(a, b, routes=None):
    """The runs a side after which a winner is first named, and who; looked at after every pair."""
    design = Design("run", paired=routes is not None, rates=True, sequential=True)
    for runs, leads in enumerate(zip(np.cumsum(b > a), np.cumsum(a > b), strict=True), 1):
        if sequential_p(max(leads), min(leads)) < Rule().alpha:  # no winner without it, and it is quick
            own = None if routes is None else routes[:runs]
            verdict = judge([Candidate("", side[:runs], routes=own) for side in (a, b)], design, Rule())
            if verdict["cause"] == "winner":
                return runs, verdict["verdict"]
    return math.inf, "cannot say"


def looking_after_every_run():
    def trials(rates, routes=None):
        return [first_winner(*1.0 * (rng.random((2, LOOKS)) < rates), routes) for _ in range(TRIALS)]

    for rate in 0.5, 0.7, 0.95:
        show(f"Sequential false winners, unpaired, at {rate}", [n <= LOOKS for n, _ in trials(rate)])
    for count in 10, LOOKS:
        routes = np.arange(LOOKS) % count
        found = trials(np.linspace(0.2, 0.95, count)[routes], routes)
        show(f"Sequential false winners, paired on {count} routes", [n <= LOOKS for n, _ in found])
    successes = (rng.random((2, TRIALS, LOOKS)) < 0.7).cumsum(axis=2)
    peeked = [fisher_p(n)[tuple(successes[..., n - 1])] < 0.05 for n in range(1, LOOKS + 1)]
    show("The fixed test, looked at as often, at 0.7", np.any(peeked, axis=0))

    runs = np.array([n if verdict == "run B" else math.inf for n, verdict in trials([[0.7], [0.95]])])
    for most in [*np.quantile(runs, [0.8, 0.9, 0.95, 0.99], method="higher"), LOOKS]:
        power = min(np.mean(runs <= most), 1 - 1 / TRIALS)
        fixed = next(n for n in range(1, LOOKS) if fixed_power(n, 0.7, 0.95) >= power)
        mean = np.minimum(runs, most).mean()
        print(f"70% against 95%, up to {most:.0f} a side: power {power:.2%}, mean {mean:.1f}; fixed {fixed}")


@cache
def fisher_p(n):
    """The fixed test's p for every pair of success counts out of n."""
    a, b = np.ogrid[: n + 1, : n + 1]
    ways = np.exp(special.gammaln(n + 1) - special.gammaln(b + 1) - special.gammaln(n - b + 1))
    by_total = np.zeros((2 * n + 1, n + 1))
    by_total[a + b, b] = ways * ways.T
    tail = by_total.cumsum(axis=1) / by_total.sum(axis=1, keepdims=True)
    return 2 * tail[a + b, np.minimum(a, b)]


def fixed_power(n, worse, better):
    a, b = np.ogrid[: n + 1, : n + 1]
    chances = stats.binom.pmf(a, n, worse) * stats.binom.pmf(b, n, better)
    return chances[(fisher_p(n) < 0.05) & (b > a)].sum()


def coverage():
    def covered(what, truth, intervals):
        show(f"Coverage, {what}", [interval["low"] <= truth <= interval["high"] for interval in intervals])

    for name, (draw, mean) in SCORES.items():
        covered(f"Student, {name}", mean, (mean_interval(draw(n)) for n in rng.integers(6, 11, TRIALS)))
    for n, rate in (100, 0.5), (100, 0.98), (1000, 0.99):
        covered(
            f"Wilson, {n} episodes at {rate}", rate, (wilson(k, n) for k in rng.binomial(n, rate, TRIALS))
        )
    worlds = np.arange(500) % 50
    runs = rng.random((TRIALS, 500)) < rng.beta(0.9, 0.1, (TRIALS, 50))[:, worlds]
    covered("50 worlds × 10 runs at 0.9", 0.9, (grouped_wilson(hits, worlds) for hits in runs))
    covered("the same, taken as 500 independent runs", 0.9, (wilson(hits.sum(), 500) for hits in runs))
    pairs = rng.random((TRIALS, 2, 100)) < [[0.9], [0.95]]
    design = Design("episode", paired=True, rates=True)
    gaps = (judge([Candidate("", 1.0 * side) for side in pair], design, Rule()) for pair in pairs)
    covered("gap over 100 paired episodes, 0.9 and 0.95", 0.05, gaps)


def against_scipy():
    def exact(a, b):
        return stats.permutation_test(
            (a, b), lambda x, y, axis: y.mean(axis) - x.mean(axis), n_resamples=np.inf
        )

    pairs = [[rng.normal(size=n) for n in rng.integers(6, 11, 2)] for _ in range(20)]
    ours, theirs = [], []
    seconds = cpu_seconds(lambda: ours.extend(p_value(a, b, False, rng) for a, b in pairs), 1)
    peer_seconds = cpu_seconds(lambda: theirs.extend(exact(a, b).pvalue for a, b in pairs), 1)
    report("Exact permutation tests, 6–10 seeds a side", 20 / seconds, "scipy", 20 / peer_seconds)
    print(f"Largest difference from scipy's p: {np.abs(np.subtract(ours, theirs)).max():.1g}")


def large_evaluation(models):
    with tempfile.TemporaryDirectory() as folder:
        if not models:
            models = [f"{folder}/{seed}.npz" for seed in range(2)]
            for seed, model in enumerate(models):
                train(Recipe(rounds=6, trials=0, episodes=125, seed=seed)).save(Path(model))
        start = time.perf_counter()
        result = evaluate.run(evaluate.Settings(policies=tuple(models), episodes=10_000, workers=2))
        seconds = time.perf_counter() - start
    verdict = "met" if seconds < 120 else "MISSED"
    print(f"2 × 10,000 corridors, two cores: {seconds:.0f} s, {result['steps']:,} steps; 120 s: {verdict}")


if __name__ == "__main__":
    false_winners()
    coverage()
    looking_after_every_run()
    against_scipy()
    large_evaluation(sys.argv[1:])
