"""A verdict as one sentence, and the cautions that go with it."""

from collections.abc import Iterator, Sequence

import numpy as np

from scout_learn.core.numerals import number
from scout_learn.core.types import Json
from scout_learn.stats.contest import Candidate

FAILING = 0.5  # a success rate below this


def sentence(verdict: Json) -> str:
    a, *others = verdict["candidates"]
    b = next(side for side in others if side["letter"] == verdict["challenger"])
    if verdict["verdict"] == "cannot say":
        clauses = [f"Cannot say whether {_named(b)} beats {_named(a)}: {verdict['reason']}"]
    else:
        clauses = list(_win(verdict, a, b))
    if verdict["rates"] or any(side["collision"] for side in verdict["candidates"]):
        clauses.append(_collisions(verdict))
    if verdict["sequential"]:
        clauses.append("you can stop" if verdict["stop"] else "it is not settled yet")
    return f"{'; '.join(clauses)}."


def cautions(verdict: Json, candidates: Sequence[Candidate]) -> Iterator[str]:
    letters, units = [side["letter"] for side in verdict["candidates"]], f"{verdict['unit']}s"
    flat = [letter for letter, side in zip(letters, candidates, strict=True) if _is_flat(side.scores)]
    # One policy may well succeed every time.
    if flat and (verdict["unit"] == "seed" or flat == letters):
        yield (
            f"Caution: the scores of {' and '.join(flat)} have no scatter at all. Check that the {units} "
            "differ and that no row was copied: repeats of one trial count as one."
        )
    for letter, side in zip(letters, candidates, strict=True):
        if verdict["tie_break"] == "time" and side.costs is not None and _is_flat(side.costs):
            yield f"Caution: the times of {letter} have no scatter at all. Check that each was measured."


def gap_text(size: float, rates: bool) -> str:
    if not rates:
        return number(round(size, 12), 3)
    points = number(round(100 * size, 10), 3)
    return f"{points} point{'s' * (points != '1')}"


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.3g}"


def _win(verdict: Json, a: Json, b: Json) -> Iterator[str]:
    order = 1 if verdict["verdict"] == "keep A" else -1
    winner, loser = (a, b)[::order]
    best, worse = (f"{mean:.1%}" if verdict["rates"] else number(mean) for mean in verdict["means"][::order])
    claim = f"{'its success rate is' if verdict['rates'] else 'it scores'} {best} against {worse}"
    if not np.allclose(verdict["means"], (a["mean"], b["mean"])):
        claim = f"like for like, {claim}"
    p = verdict["p_value"]
    if verdict["decided_by"] != "score":
        (own, other), p = verdict["tie_break_means"][::order], verdict["tie_break_p_value"]
        claim += f", which is level or better, and it needs {number(own, 3)} "
        claim += (
            f"s to the goal against {number(other, 3)} s"
            if verdict["decided_by"] == "time"
            else f"interventions a run against {number(other, 3)}"
        )
    yield f"{'Keep' if winner is a else 'Run'} {_named(winner)}: {claim} for {_named(loser)}, {p_text(p)}"
    if verdict["rates"] and max(a["mean"], b["mean"]) < FAILING:
        yield "both fail more often than they succeed"
    winners = [
        contest["challenger"] for contest in verdict["contests"] if contest["verdict"].startswith("run")
    ]
    if rivals := [letter for letter in winners if letter != b["letter"]]:
        yield f"A is also beaten by {', '.join(rivals)}, not tested against {b['letter']}"


def _collisions(verdict: Json) -> str:
    def tally(collision: Json | None) -> str:
        if not collision:
            return "not known"
        if verdict["unit"] in ("seed", "world"):
            return f"{number(100 * collision['rate'], 3)}%"
        unknown = f" (not known in {collision['unknown']:,})" if collision["unknown"] else ""
        return f"{collision['count']:,.0f} in {collision['n']:,} {verdict['unit']}s{unknown}"

    sides = verdict["candidates"]
    if not any(side["collision"] for side in sides):
        return "collisions are not known"
    return "collisions: " + ", ".join(f"{side['letter']} {tally(side['collision'])}" for side in sides)


def _named(side: Json) -> str:
    return f"{side['letter']} ({side['name']})"


def _is_flat(values: np.ndarray) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 1 and known.min() == known.max()
