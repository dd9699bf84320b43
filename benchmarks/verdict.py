"""How often equal policies get a winner, how often intervals cover, and how long a large evaluation takes.

    python benchmarks/verdict.py [A.npz B.npz]

Without models, it trains two small ones to time.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import stats
from timing import cpu_seconds, report

from scout_learn.jobs import evaluate
from scout_learn.stats.contest import Candidate, Design, Rule
from scout_learn.stats.intervals import grouped_wilson, mean_interval, wilson
from scout_learn.stats.permutation import p_value
from scout_learn.stats.verdict import judge
from scout_learn.training.dagger import Recipe, train

TRIALS = 10_000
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
                train(Recipe(rounds=6, episodes=125, seed=seed)).save(Path(model))
        start = time.perf_counter()
        result = evaluate.run(evaluate.Settings(policies=tuple(models), episodes=10_000, workers=2))
        seconds = time.perf_counter() - start
    verdict = "met" if seconds < 120 else "MISSED"
    print(f"2 × 10,000 corridors, two cores: {seconds:.0f} s, {result['steps']:,} steps; 120 s: {verdict}")


if __name__ == "__main__":
    false_winners()
    coverage()
    against_scipy()
    large_evaluation(sys.argv[1:])
