"""Runs on the real floor as candidates for a verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array, Json
from scout_learn.evaluation.matchup import RunRule
from scout_learn.logs.field_runs import Run, Side
from scout_learn.stats.contest import Candidate, Design
from scout_learn.stats.intervals import mean_interval
from scout_learn.stats.verdict import judge


def judge_runs(sides: Sequence[Side], rule: RunRule, seed: int, *, sequential: bool, paired: bool) -> Json:
    """Runs are paired by route where each side shares one with A. With no routes, `paired` goes by order."""
    routes = [{run.route for run in side.runs} for side in sides]
    by_route = all((routes[0] & own) - {None} for own in routes)
    if paired and not by_route and any(own != {None} for own in routes):
        raise ScoutError("the sides name no route or run in common; name them alike, or leave out --paired")
    numbers = {route: number for number, route in enumerate(sorted(set().union(*routes), key=str))}
    candidates = [
        Candidate(
            side.name,
            np.array([run.outcome == "success" for run in side.runs], float),
            _column(side, "collided"),
            _costs(side, rule.tie_break) if rule.tie_break else None,
            np.array([numbers[run.route] for run in side.runs]) if by_route else None,
        )
        for side in sides
    ]
    design = Design("run", by_route or paired, True, sequential=sequential, tie_break=rule.tie_break)
    verdict = judge(candidates, design, rule, seed)
    for summary, side in zip(verdict["candidates"], sides, strict=True):
        summary |= _summary(side)
    notes = [note for side in sides for note in side.notes]
    if not by_route and any(own != {None} for own in routes):
        notes.append("The sides name no route in common, so their runs are not paired.")
    elif odd := sorted(map(repr, set.union(*routes) - set.intersection(*routes))):
        notes.append(f"Not every side drove {', '.join(odd[:5])}{' and more routes' * (len(odd) > 5)}.")
    for side in sides:
        times = [run.time for run in side.runs if run.outcome == "success"]
        if 0 < times.count(None) < len(times):
            notes.append(f"{side.name}: {times.count(None):,} of its {len(times):,} successes have no time.")
    pairing = (
        "Runs on the same route are paired." if by_route else "Each run counts as one independent trial."
    )
    return verdict | {
        "notes": notes + list(_left_out(verdict)),
        "question": f"Which of these policies reaches the goal more often on the real floor? {pairing}",
    }


def _column(side: Side, field: str) -> Array:
    """NaN where a run has no value, or has a time but never arrived."""
    return np.array(
        [getattr(run, field) if field != "time" or run.outcome == "success" else None for run in side.runs],
        float,
    )


def _costs(side: Side, measure: str) -> Array:
    if all(getattr(run, measure) is None for run in side.runs) and measure != "time":
        raise ScoutError(f"{side.name}: does not show {measure}; record driver too, or leave out --tie-break")
    return _column(side, measure)


def _summary(side: Side) -> Json:
    fields = {"time_to_goal": "time"} | {name: name for name in ("distance", "interventions", "clearance")}
    columns = {key: _column(side, field) for key, field in fields.items()}
    return {
        "outcomes": dict(Counter(run.outcome for run in side.runs).most_common()),
        **{key: mean_interval(values[~np.isnan(values)]) for key, values in columns.items()},
        "runs": {field: [getattr(run, field) for run in side.runs] for field in Run._fields},
    }


def _left_out(verdict: Json) -> Iterator[str]:
    a, *others = verdict["candidates"]
    for b, contest in zip(others, verdict["contests"], strict=True):
        for side, size in zip((a, b), contest["sizes"], strict=True):
            if size < side["n"]:
                yield (
                    f"{side['n'] - size:,} of {side['letter']}'s {side['n']:,} runs have no partner, and are "
                    f"left out of the gap {b['letter']} − A. Their collisions count."
                )
