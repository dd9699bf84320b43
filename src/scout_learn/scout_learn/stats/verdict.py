"""From scores to "run B", "keep A" or "cannot say". A is the incumbent, and the others challenge it."""

import math
import string
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array, Json
from scout_learn.stats.intervals import difference_interval, mean_interval
from scout_learn.stats.permutation import holm, p_value, smallest_p

LETTERS = string.ascii_uppercase
_POWER = 0.8  # the chance that the suggested number of seeds settles the question


@dataclass(frozen=True, kw_only=True)
class Rule(BaseSettings):
    """What makes a winner. Fix it before looking at the scores."""

    alpha: float = setting(0.05, "a winner needs p below this", low=1e-6, high=0.5)
    min_effect: float = setting(0.05, "smallest gap that matters; for rates, 0.05 is five points", low=0)


class Candidate(NamedTuple):
    name: str
    scores: Array  # one for each independent unit
    collisions: Array | None = None  # the share of collisions in each unit


class Design(NamedTuple):
    """How the scores were gathered."""

    unit: Literal["seed", "episode", "world"] = "seed"
    paired: bool = False
    rates: bool = False  # the scores are success rates
    lower_is_better: bool = False


def judge(candidates: Sequence[Candidate], design: Design, rule: Rule, seed: int = 0) -> Json:
    _check(candidates, design)
    (incumbent, *challengers), rng = candidates, np.random.default_rng(seed)
    raw = [p_value(incumbent.scores, other.scores, design.paired, rng) for other in challengers]
    contests: list[Json] = []
    for letter, other, alone, adjusted in zip(LETTERS[1:], challengers, raw, holm(raw), strict=False):
        contest: Json = {"challenger": letter, "p_value": adjusted, "unadjusted_p_value": alone}
        contest |= _measure(incumbent, other, design, rng)
        sizes = len(incumbent.scores), len(other.scores)
        contests.append(contest | _decide(contest, sizes, design, rule, len(challengers)))
    # The best of those that beat A; else the best that A did not beat; else A's closest rival.
    sign = -1 if design.lower_is_better else 1
    deciding = max(
        contests,
        key=lambda c: (c["verdict"].startswith("run"), c["verdict"] != "keep A", sign * c["difference"]),
    )
    summaries = {
        letter: {"letter": letter, "name": candidate.name, **mean_interval(candidate.scores)}
        | ({"scores": candidate.scores.tolist()} if design.unit != "episode" else {})
        for letter, candidate in zip(LETTERS, candidates, strict=False)
    }
    return {
        "sentence": _sentence(deciding, contests, summaries, design),
        **deciding,
        **design._asdict(),
        **rule.only(Rule).as_json(),
        "candidates": list(summaries.values()),
        "contests": contests,
    }


def _check(candidates: Sequence[Candidate], design: Design) -> None:
    if not 2 <= len(candidates) <= len(LETTERS):
        raise ScoutError(f"a comparison needs from 2 to {len(LETTERS)} candidates, not {len(candidates)}")
    first = candidates[0]
    for name, scores, _ in candidates:
        if not len(scores) or not (np.abs(scores) < 1e100).all():
            raise ScoutError(f"{name}: needs at least one score, and every score must be a finite number")
        if design.paired and len(scores) != len(first.scores):
            raise ScoutError(
                f"{first.name} has {len(first.scores)} scores and {name} has {len(scores)}, so they cannot "
                "be paired; give the same seeds in the same order, or leave out --paired"
            )


def _measure(a: Candidate, b: Candidate, design: Design, rng: np.random.Generator) -> Json:
    first, second = a.scores, b.scores
    if design.unit != "seed":
        # One made-up win for each side keeps the interval honest where episodes hardly ever differ
        # (Agresti and Caffo; Bonett and Price).
        first, second = np.append(first, [0, 1]), np.append(second, [1, 0])
    measured: Json = {"difference": float(b.scores.mean() - a.scores.mean())}
    spread = (None,) * 3
    if min(len(first), len(second)) > 1:
        spread = difference_interval(first, second, design.paired)  # type: ignore[assignment]
    measured |= zip(("low", "high", "scatter"), spread, strict=True)
    if a.collisions is not None and b.collisions is not None:
        measured["collision_difference"] = float(b.collisions.mean() - a.collisions.mean())
        measured["collision_p_value"] = p_value(a.collisions, b.collisions, design.paired, rng)
    return measured


def _decide(contest: Json, sizes: tuple[int, int], design: Design, rule: Rule, tests: int) -> Json:
    gap, p, units = abs(contest["difference"]), contest["p_value"], f"{design.unit}s"
    challenger_leads = (contest["difference"] > 0) != design.lower_is_better
    leader = contest["challenger"] if challenger_leads else "A"
    matters, minimum = gap >= rule.min_effect * (1 - 1e-9), _gap(rule.min_effect, design)
    evidence = f"the gap of {_gap(gap, design)} ({p_text(p)})"
    needed = None
    if p < rule.alpha and matters and min(sizes) > 1:
        extra = contest.get("collision_difference", 0) * (1 if challenger_leads else -1)
        if extra <= 0 or contest["collision_p_value"] >= rule.alpha:
            reason = f"{evidence} is beyond chance and at least the {minimum} that matters"
            verdict = f"run {leader}" if challenger_leads else "keep A"
            return {"verdict": verdict, "cause": "winner", "reason": reason, "needed": None}
        cause = "collisions"
        reason = (
            f"{leader} succeeds more often but also collides more, by {_gap(extra, design)} "
            f"({p_text(contest['collision_p_value'])}), so it cannot win"
        )
    else:
        alpha = rule.alpha / tests
        fewest = next(n for n in count(2) if smallest_p(n, n, design.paired) < alpha)
        distance = rule.min_effect - gap if p < rule.alpha else max(gap, rule.min_effect - gap)
        needed = _needed(contest["scatter"] or 0, distance, alpha, max(fewest, min(sizes) + 1))
        advice = f"about {needed:,} {units} a side would settle it" if needed else "it may never be settled"
        if min(sizes) < 2 or smallest_p(*sizes, design.paired) >= alpha:
            cause, reason = "too few", f"too few {units} to tell {evidence} from noise"
            advice = advice if contest["scatter"] else f"at least {fewest} {units} a side are needed"
        else:
            cause, reason = "noise", f"{evidence} may be noise"
            if p < rule.alpha:
                cause, reason = "too small", f"{evidence} is real but too small to matter, under {minimum}"
            if max(-contest["low"], contest["high"]) < rule.min_effect:
                needed, advice = (
                    None,
                    f"a gap of {minimum} is ruled out, so more {units} will not find a winner",
                )
        reason += f"; {advice}"
    return {"verdict": "cannot say", "cause": cause, "reason": reason, "needed": needed}


def _needed(scatter: float, distance: float, alpha: float, fewest: int) -> int | None:
    """The units a side that resolve `distance`, if the scatter stays as it is; to two figures."""
    if distance <= 1e-4 * scatter or not distance:
        return None
    critical, power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(_POWER)
    # The last term allows for a scatter that is itself estimated (Guenther).
    units = max(math.ceil(((critical + power) * scatter / distance) ** 2 + critical**2 / 2), fewest)
    step = 10 ** max(len(str(units)) - 2, 0)
    return math.ceil(units / step) * step


def _sentence(deciding: Json, contests: list[Json], summaries: Json, design: Design) -> str:
    a, b = summaries["A"], summaries[deciding["challenger"]]
    if deciding["verdict"] == "cannot say":
        return f"Cannot say whether {b['letter']} ({b['name']}) beats A ({a['name']}): {deciding['reason']}."
    winner, loser = (a, b) if deciding["verdict"] == "keep A" else (b, a)
    best, worse = (f"{side['mean']:{'.1%' if design.rates else '.4g'}}" for side in (winner, loser))
    rivals = [c["challenger"] for c in contests if c["verdict"].startswith("run") and c is not deciding]
    return (
        f"{'Keep' if winner is a else 'Run'} {winner['letter']} ({winner['name']}): "
        f"{'its success rate is' if design.rates else 'it scores'} {best} against {worse} for "
        f"{loser['letter']} ({loser['name']}), {p_text(deciding['p_value'])}"
        + (f"; A is also beaten by {', '.join(rivals)}, not tested against {b['letter']}." if rivals else ".")
    )


def _gap(size: float, design: Design) -> str:
    return f"{100 * size:.3g} points" if design.rates else f"{round(size, 12):.3g}"


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.3g}"
