"""From scores to "run B", "keep A" or "cannot say". A is the incumbent, and the others challenge it."""

import math
import string
from collections.abc import Sequence
from itertools import count
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array, Json
from scout_learn.stats import sequential
from scout_learn.stats.contest import Candidate, Contest, Design, Rule, measure
from scout_learn.stats.gaps import Gap
from scout_learn.stats.intervals import mean_interval, wilson
from scout_learn.stats.permutation import holm, smallest_p
from scout_learn.stats.wording import FAILING, cautions, gap_text, p_text, sentence

LETTERS = string.ascii_uppercase
_POWER = 0.8  # the chance that the suggested number of seeds settles the question
_ROUNDING = 1 - 1e-9


class _Decision(NamedTuple):
    cause: str
    reason: str
    verdict: str = "cannot say"
    decided_by: str | None = None
    needed: int | None = None
    stop: bool = False  # more units would change nothing


def judge(candidates: Sequence[Candidate], design: Design, rule: Rule, seed: int = 0) -> Json:
    _check(candidates, design)
    (incumbent, *challengers), rng = candidates, np.random.default_rng(seed)
    sides = [_summary(letter, side, design) for letter, side in zip(LETTERS, candidates, strict=False)]
    measured = [
        measure(incumbent, b, letter, design, rng)
        for letter, b in zip(LETTERS[1:], challengers, strict=False)
    ]
    # A tie-break is one more chance of a false winner, so it shares alpha with the rest.
    raw = [contest.score.p_value for contest in measured]
    raw += [contest.cost.p_value if contest.cost else 1.0 for contest in measured if design.tie_break]
    adjusted, contests = holm(raw), []
    for index, alone in enumerate(measured):
        contest = alone._replace(
            score=alone.score._replace(p_value=adjusted[index]),
            cost=alone.cost and alone.cost._replace(p_value=adjusted[len(measured) + index]),
        )
        decision = _decide(contest, (sides[0], sides[index + 1]), design, rule, len(raw))
        contests.append(_as_json(contest) | {"unadjusted_p_value": raw[index]} | decision._asdict())
    deciding: Json = max(contests, key=lambda contest: _rank(contest, design))
    verdict = {
        **deciding,
        "stop": deciding["verdict"].startswith("run") or all(contest["stop"] for contest in contests),
        **design._asdict(),
        **rule.only(Rule).as_json(),
        "candidates": sides,
        "contests": contests,
    }
    return {"sentence": sentence(verdict), **verdict, "cautions": list(cautions(verdict, candidates))}


def _check(candidates: Sequence[Candidate], design: Design) -> None:
    if not 2 <= len(candidates) <= len(LETTERS):
        raise ScoutError(f"a comparison needs from 2 to {len(LETTERS)} candidates, not {len(candidates)}")
    first = candidates[0]
    for name, scores, *_, routes in candidates:
        if not len(scores) or not (np.abs(scores) < 1e100).all():
            raise ScoutError(f"{name}: needs at least one score, and every score must be a finite number")
        if design.paired and routes is None and len(scores) != len(first.scores):
            raise ScoutError(
                f"{first.name} has {len(first.scores)} scores and {name} has {len(scores)}, so they cannot "
                "be paired; give the same seeds in the same order, or leave out --paired"
            )


def _summary(letter: str, side: Candidate, design: Design) -> Json:
    def rate(shares: Array) -> Json:
        share = wilson(shares.sum(), len(shares))
        if design.sequential:
            share["low"], share["high"] = sequential.interval(shares)
        return share | {"count": float(shares.sum()), "n": len(shares)}

    summary = {"letter": letter, "name": side.name, **mean_interval(side.scores), "collision": None}
    if design.unit in ("seed", "world"):
        summary["scores"] = side.scores.tolist()
    if design.rates:
        summary["success"] = rate(side.scores)
    if side.collisions is not None and side.knows_collisions:
        summary["collision"] = rate(side.collided) | {"unknown": int(np.isnan(side.collisions).sum())}
    return summary


def _as_json(contest: Contest) -> Json:
    found: Json = {"challenger": contest.letter}
    for prefix, gap in ("", contest.score), ("collision_", contest.collisions), ("tie_break_", contest.cost):
        if gap:
            fields = gap._asdict() | {"difference": gap.difference}
            found |= {prefix + name: value for name, value in fields.items()}
    return found


def _rank(contest: Json, design: Design) -> tuple[bool, bool, bool, float]:
    """The best of those that beat A; else the best that A did not beat; else A's closest rival."""
    by_cost = contest["decided_by"] not in (None, "score")
    lead = contest["difference"] * (-1 if design.lower_is_better else 1)
    wins, stands = contest["verdict"].startswith("run"), contest["verdict"] != "keep A"
    # A win on the tie-break is a narrower one, whoever's it is.
    return wins, stands, wins != by_cost, -contest["tie_break_difference"] if by_cost else lead


def _decide(contest: Contest, sides: tuple[Json, Json], design: Design, rule: Rule, tests: int) -> _Decision:
    score, cost = contest.score, contest.cost
    lead = score.difference * (-1 if design.lower_is_better else 1)
    if _is_clear(score, rule.min_effect, rule):
        reason = (
            f"the gap of {gap_text(abs(lead), design.rates)} ({p_text(score.p_value)}) is beyond chance and "
            f"at least the {gap_text(rule.min_effect, design.rates)} that matters"
        )
        return _unless_it_collides(contest, lead > 0, "score", reason, design, rule)
    if design.rates and max(side["mean"] for side in sides) < FAILING:
        a, b = sides
        reason = f"both fail, reaching the goal {b['mean']:.1%} and {a['mean']:.1%} of the time"
        return _Decision("both fail", reason, stop=max(side["success"]["high"] for side in sides) < FAILING)
    if cost and _is_clear(cost, rule.min_effect * max(cost.means), rule):
        behind = lead if cost.difference > 0 else -lead
        if behind <= 0 or behind < rule.min_effect * _ROUNDING:
            reason = f"success is level, and the gap in {design.tie_break} is beyond chance and matters"
            return _unless_it_collides(
                contest, cost.difference < 0, str(design.tie_break), reason, design, rule
            )
    decision = _undecided(score, design, rule, rule.alpha / tests)
    if design.tie_break:
        reason = f"neither success nor {design.tie_break} decides: for success, {decision.reason}"
        decision = decision._replace(reason=reason, stop=False)
    if lead and not decision.stop and _excess(contest, lead > 0)[0] > rule.collision_margin:
        bar = f", but {contest.letter if lead > 0 else 'A'} cannot win while it collides more"
        decision = decision._replace(reason=decision.reason + bar)
    return decision


def _is_clear(gap: Gap, minimum: float, rule: Rule) -> bool:
    return gap.p_value < rule.alpha and abs(gap.difference) >= minimum * _ROUNDING and min(gap.sizes) > 1


def _excess(contest: Contest, challenger: bool) -> tuple[float, float, float]:
    """How much more often the challenger, or else A, collides than the other; and its interval."""
    gap = contest.collisions
    if gap is None:
        return 0, 0, 0
    low, high = (-1.0, 1.0) if gap.low is None or gap.high is None else (gap.low, gap.high)
    return (gap.difference, low, high) if challenger else (-gap.difference, -high, -low)


def _unless_it_collides(
    contest: Contest, challenger: bool, measure: str, reason: str, design: Design, rule: Rule
) -> _Decision:
    leader, (excess, low, high) = contest.letter if challenger else "A", _excess(contest, challenger)
    if excess < 1e-12 or high < rule.collision_margin:
        return _Decision("winner", reason, f"run {leader}" if challenger else "keep A", measure, stop=True)
    feat = "succeeds more often" if design.rates else "scores better"
    reason = (
        f"{leader} {feat if measure == 'score' else f'does better in {measure}'} but also collides more, and "
        f"the excess of {gap_text(excess, True)} is not shown to be under "
        f"{gap_text(rule.collision_margin, True)}, so it cannot win"
    )
    needed, gap = None, contest.collisions
    if gap and gap.scatter and excess < rule.collision_margin:
        needed = _needed(gap.scatter, rule.collision_margin - excess, 0.05, min(gap.sizes) + 1)
    return _Decision("collisions", reason, needed=needed, stop=low > rule.collision_margin)


def _undecided(score: Gap, design: Design, rule: Rule, alpha: float) -> _Decision:
    """Why the scores name no winner, and what would. `alpha` is one test's share of it."""
    gap, units, minimum = abs(score.difference), f"{design.unit}s", gap_text(rule.min_effect, design.rates)
    evidence = f"the gap of {gap_text(gap, design.rates)} ({p_text(score.p_value)})"
    real, paired = score.p_value < rule.alpha, design.paired or design.sequential
    fewest = next(n for n in count(2) if smallest_p(n, n, paired) < alpha)
    too_few = min(score.sizes) < 2 or smallest_p(*score.sizes, paired) >= alpha
    cause, reason = "noise", f"{evidence} may be noise"
    if too_few:
        cause, reason = "too few", f"too few {units} to tell {evidence} from noise"
    elif real:
        cause, reason = "too small", f"{evidence} is real but too small to matter, under {minimum}"
    reach = math.inf if too_few or score.low is None or score.high is None else max(-score.low, score.high)
    if reach < rule.min_effect:
        advice = f"a gap of {minimum} is ruled out, so more {units} will not show one"
        return _Decision(cause, f"{reason}; {advice}", stop=True)
    if design.sequential:
        return _Decision(cause, reason)
    distance = rule.min_effect - gap if real else max(gap, rule.min_effect - gap)
    needed = _needed(score.scatter or 0, distance, alpha, max(fewest, min(score.sizes) + 1))
    advice = f"about {needed:,} {units} a side would settle it" if needed else "it may never be settled"
    if too_few and not score.scatter:
        advice = f"at least {fewest} {units} a side are needed"
    return _Decision(cause, f"{reason}; {advice}", needed=needed)


def _needed(scatter: float, distance: float, alpha: float, fewest: int) -> int | None:
    """The units a side that resolve `distance`, if the scatter stays as it is; to two figures."""
    if distance <= 1e-4 * scatter or not distance:
        return None
    critical, power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(_POWER)
    # The last term allows for a scatter that is itself estimated (Guenther).
    units = max(math.ceil(((critical + power) * scatter / distance) ** 2 + critical**2 / 2), fewest)
    step = 10 ** max(len(str(units)) - 2, 0)
    return math.ceil(units / step) * step
