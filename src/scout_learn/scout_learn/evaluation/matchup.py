"""Evaluated policies as candidates for a verdict."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Json
from scout_learn.stats.intervals import group_means
from scout_learn.stats.verdict import Candidate, Design, Rule, judge


def judge_results(results: Sequence[Json], rule: Rule, seed: int = 0) -> Json:
    """Paired on the layouts that all have driven, if there are any. Repeats of a layout count once."""
    for result in results[1:]:
        _check_same_conditions(results[0], result)
    layouts = [np.array(result["scenarios"]["layout"]) for result in results]
    shared = reduce(np.intersect1d, layouts)
    candidates = []
    for result, layout in zip(results, layouts, strict=True):
        rows = np.isin(layout, shared) | (not len(shared))
        for policy in result["policies"]:
            outcome = np.array(policy["runs"]["outcome"])[rows]
            shares = (group_means(outcome == kind, layout[rows])[1] for kind in ("success", "collision"))
            candidates.append(Candidate(policy["name"], *shares))
    barn = "optimal_time" in results[0]["scenarios"]
    design = Design("world" if barn else "episode", paired=bool(len(shared)), rates=True)
    verdict = judge(candidates, design, rule, seed)
    driven = f"the same {len(candidates[0].scores):,}" if design.paired else "different"
    question = (
        f"Which of these policies, as they are, reaches the goal more often? They drove {driven} "
        f"{design.unit}s. Whether the way one was trained is better is a question for a study."
    )
    return verdict | {"question": question}


def _check_same_conditions(first: Json, other: Json) -> None:
    ours, theirs = _conditions(first), _conditions(other)
    for name in ours:
        if ours[name] != theirs[name]:
            raise ScoutError(
                f"{first['policies'][0]['name']} and {other['policies'][0]['name']} were evaluated with a "
                f"different {name}, which could explain any gap; evaluate both with the same --{name}"
            )


def _conditions(result: Json) -> Json:
    hashes, settings = result["hashes"], result["settings"]
    return {
        "world": (hashes.get("map"), hashes.get("map image"), "optimal_time" in result["scenarios"]),
        "robot": result["robot"],
        "floor": settings["floor"],
        "dynamics": hashes.get("dynamics"),
        "blocked-share": settings["blocked_share"],
    }
