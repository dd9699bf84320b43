"""Evaluated policies as candidates for a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import stored_robot
from scout_learn.core.settings import declarations, setting
from scout_learn.core.types import Json
from scout_learn.evaluation.conditions import Contents
from scout_learn.evaluation.results import COMPLETED
from scout_learn.evaluation.same_robot import differences
from scout_learn.stats.contest import Candidate, Design, Rule, TieBreak
from scout_learn.stats.intervals import group_means
from scout_learn.stats.verdict import judge


@dataclass(frozen=True, kw_only=True)
class RunRule(Rule):
    """What makes a winner, where each trial is one drive."""

    tie_break: TieBreak | None = setting(None, "the measure that decides where success is level")


def judge_results(results: Sequence[Json], rule: RunRule, seed: int = 0, sequential: bool = False) -> Json:
    """Paired on the layouts that all have driven, if there are any. Repeats of a layout count once."""
    for result in results[1:]:
        _check_same_conditions(results[0], result)
    barn = "optimal_time" in results[0]["scenarios"]
    check_simulated(rule)
    if barn and sequential:
        raise ScoutError("more runs in BARN's worlds are no new trials; leave out --sequential")
    idle = [name for result in results for name in _never_moved(result)]
    layouts = [np.array(result["scenarios"]["layout"]) for result in results]
    shared = reduce(np.intersect1d, layouts)
    candidates = []
    for result, layout in zip(results, layouts, strict=True):
        rows = np.isin(np.unique(layout), shared) | (not len(shared))
        for policy in result["policies"]:
            outcome, times = np.array(policy["runs"]["outcome"]), np.array(policy["runs"]["time"])
            arrived = outcome == "success"
            success, arrivals, collisions, time = (
                group_means(values, layout)[1]
                for values in (np.isin(outcome, COMPLETED), arrived, outcome == "collision", times * arrived)
            )
            costs = (time / np.where(arrivals > 0, arrivals, np.nan))[rows] if rule.tie_break else None
            candidates.append(Candidate(policy["name"], success[rows], collisions, costs))
    design = Design(
        "world" if barn else "episode",
        bool(len(shared)),
        True,
        sequential=sequential,
        tie_break=rule.tie_break,
    )
    verdict = judge(candidates, design, rule, seed)
    driven = f"the same {len(candidates[0].scores):,}" if design.paired else "different"
    or_waits = ", or waits at a real blockage," * any(map(_has_blockages, results))
    question = (
        f"Which of these policies, as they are, reaches the goal{or_waits} more often? They drove {driven} "
        f"{design.unit}s. Whether the way one was trained is better is a question for a study."
    )
    cautions = [f"Caution: {name} never moved the robot. Check that it is running." for name in idle]
    return verdict | {"question": question, "cautions": cautions + verdict["cautions"]}


def _has_blockages(result: Json) -> bool:
    return any(result["scenarios"].get("blocked", ()))


def _never_moved(result: Json) -> list[str]:
    """A policy that Scout called has chosen to stand. A controller on the graph may have heard nothing."""
    names = [
        policy["name"]
        for policy in result["policies"]
        if not any(policy["runs"]["time"]) and set(policy["runs"]["outcome"]) == {"timeout"}
    ]
    if names and result.get("live"):
        raise ScoutError(f"{names[0]} was not running: it never moved the robot; evaluate it again")
    return names


def check_simulated(rule: RunRule) -> None:
    if rule.tie_break == "interventions":
        raise ScoutError("nobody intervenes in a simulation; give --tie-break time, or leave it out")


def _check_same_conditions(first: Json, other: Json) -> None:
    both = f"{first['policies'][0]['name']} and {other['policies'][0]['name']} were evaluated"
    if found := differences(stored_robot(first["robot"]), stored_robot(other["robot"])):
        raise ScoutError(
            f"{both} with a different robot ({', '.join(found.values())}), which could explain any gap; "
            "evaluate both in one command, or with the same complete profile as --robot"
        )
    ours, theirs = _conditions(first), _conditions(other)
    for name in ours:
        if ours[name] != theirs[name]:
            raise ScoutError(
                f"{both} with a different {name}, which could explain any gap; "
                f"evaluate both with the same --{name}"
            )
    if _has_blockages(first) and (first["format_version"] < 3) != (other["format_version"] < 3):
        raise ScoutError(
            f"{both} by different Scouts, and the older counted waiting at a blockage as a failure; "
            "evaluate the older one again"
        )


def _conditions(result: Json) -> Json:
    hashes, settings = result["hashes"], result["settings"]
    return {
        "world": (
            *map(hashes.get, ("map", "map image", "recorded people")),
            "optimal_time" in result["scenarios"],
        ),
        "floor": settings["floor"],
        "lidar": settings["lidar"],
        "dynamics": hashes.get("dynamics"),
        "blocked-share": settings["blocked_share"],
        **{name.replace("_", "-"): settings.get(name) or None for name in declarations(Contents)},
        "routes": hashes.get("routes"),
    }
