"""Evaluations and verdicts in words and tables."""

from collections.abc import Iterator, Sequence

from scout_learn.core.types import Json
from scout_learn.report import roaming
from scout_learn.report.text import Block, Table, cell, percent
from scout_learn.stats.wording import p_text

_LIMITS = {
    "max_speed": "speed limit {:g} m/s",
    "max_turn_rate": "turn limit {:g} rad/s",
    "margin": "margin {:g} m",
}
_FIELD_MEASURES = {
    "time_to_goal": "time to goal, s",
    "distance": "distance, m",
    "interventions": "interventions",
    "clearance": "least clearance, m",
}


def labels(verdict: Json) -> list[str]:
    return [f"{side['letter']}: {side['name']}" for side in verdict["candidates"]]


def entries(result: Json) -> list[tuple[str, Json]]:
    """Each policy with its label, and then the baseline."""
    policies, baseline = result["policies"], result.get("baseline")
    names = labels(result["comparison"]) if "comparison" in result else [p["name"] for p in policies]
    labelled = list(zip(names, policies, strict=True))
    return labelled + ([(f"baseline: {baseline['name']}", baseline)] if baseline else [])


def headline(result: Json) -> str:
    if result.get("comparison"):
        return result["comparison"]["sentence"]
    policy = result["policies"][0]
    return roaming.sentence(policy) or (
        f"{policy['name']} reaches the goal in {percent(policy['success'])} of {policy['episodes']:,} "
        f"episodes, and collides in {percent(policy['collision'])}."
    )


def conditions(result: Json) -> Iterator[str]:
    settings, scenarios = result["settings"], result["scenarios"]
    parts = [f"World {settings['world']}", f"robot {result['robot']['name']}", f"{settings['floor']} floor"]
    parts.append(f"{settings['lidar']} lidar")
    if not result.get("live"):
        parts.append(f"safety stage {'on' if settings['safety'] else 'off'}")
        parts += [
            text.format(settings[name])
            for name, text in _LIMITS.items()
            if settings["safety"] and settings.get(name) is not None
        ]
    if settings["detector"]:
        parts.append(f"detector {settings['detector']}")
    yield f"{', '.join(parts)}."
    if result["twin"]:
        yield f"Motion: {result['twin']}"
    if blocked := sum(scenarios.get("blocked", ())):
        yield f"{blocked:,} corridors have no way through: there, a timeout is the best outcome."
    if "optimal_time" in scenarios:
        yield (
            f"The episodes are runs in {len(set(scenarios['layout']))} of BARN's test worlds. Runs in one "
            "world are not independent, and the intervals allow for that. This 2D simulator is easier than "
            "Gazebo, so these figures do not rank against published ones."
        )
    yield from result.get("notes", ())


def outcome_blocks(labelled: Sequence[tuple[str, Json]]) -> Iterator[Block]:
    yield from roaming.blocks(labelled)
    raised = any(policy["errors"] for _, policy in labelled)
    kinds = ["success", "collision", "timeout"] + ["error"] * raised
    scored = "score" in labelled[0][1]
    yield Table(
        "Outcomes, with 95% intervals",
        ["policy", "episodes", *kinds] + ["BARN score"] * scored,
        [
            [label, policy["episodes"], *(percent(policy[kind]) for kind in kinds)]
            + ([_with_interval(policy["score"])] if scored else [])
            for label, policy in labelled
        ],
    )
    yield Table(
        "Driving, as means over episodes",
        [
            "policy",
            "time to goal, s",
            "least clearance, m",
            "roughness, rad/s²",
            "safety acts",
            "safety stops",
        ],
        [
            [
                label,
                *(_rounded(policy[key]["mean"]) for key in ("time_to_goal", "clearance", "roughness")),
                f"{policy['safety']['share_of_steps']:.1%} of steps",
                _rounded(policy["safety"]["stops_per_episode"]),
            ]
            for label, policy in labelled
        ],
    )
    if endings := [[label, _counted(policy["endings"])] for label, policy in labelled if "endings" in policy]:
        yield Table("How the episodes ended", ["policy", "episodes"], endings)
    for label, policy in labelled:
        for error in policy["errors"]:
            yield (
                f"{label} failed in {error['episodes']:,} episodes, first with seed {error['seed']}: "
                f"{error['message']}"
            )


def verdict_blocks(verdict: Json) -> Iterator[Block]:
    """The evidence behind the sentence."""

    def shown(value: float | None) -> str:
        return f"{value:.1%}" if verdict["rates"] and value is not None else cell(value)

    def span(interval: Json) -> str:
        return (
            cell(None)
            if interval["low"] is None
            else f"{shown(interval['low'])} to {shown(interval['high'])}"
        )

    yield from verdict.get("cautions", ())
    if verdict["unit"] == "run":
        yield from _field_blocks(verdict)
    if verdict["unit"] == "seed":
        yield Table(
            f"{'Success rate' if verdict['rates'] else 'Score'} over seeds",
            ["candidate", "seeds", "mean", "standard deviation", "95% interval"],
            [
                [label, side["n"], shown(side["mean"]), shown(side["std"]), span(side)]
                for label, side in zip(labels(verdict), verdict["candidates"], strict=True)
            ],
        )
    contests, tie_break = verdict["contests"], verdict.get("tie_break")
    test = "sequential" if verdict.get("sequential") else "permutation"
    others = {"collision": ("in collisions", ".1%"), "tie_break": (f"in {tie_break}", ".3g")}
    others = {key: other for key, other in others.items() if any(f"{key}_p_value" in c for c in contests)}
    yield Table(
        f"{'Paired' if verdict['paired'] else 'Unpaired'} {test} test over {verdict['unit']}s"
        f"{', with Holm’s correction' * bool(contests[1:] or tie_break)}: "
        f"a winner needs p < {verdict['alpha']:g} and a gap of {shown(verdict['min_effect'])}",
        ["gap", "mean", "95% interval", "p", *(heading for heading, _ in others.values()), "verdict"],
        [
            [f"{c['challenger']} − A", shown(c["difference"]), span(c), f"{c['p_value']:.3g}"]
            + [_other_gap(c, key, form) for key, (_, form) in others.items()]
            + [c["verdict"] + ("" if c["cause"] == "winner" else f" ({c['cause']})")]
            for c in contests
        ],
    )


def gate_lines(result: Json) -> Iterator[str]:
    for check in result.get("gate", {}).get("checks", ()):
        yield f"Gate {'passed' if check['passed'] else 'failed'}: {check['text']}."


def _other_gap(contest: Json, measure: str, form: str) -> str:
    gap, low, high, p = (contest.get(f"{measure}_{key}") for key in ("difference", "low", "high", "p_value"))
    if p is None:
        return cell(None)
    return f"{gap:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})") + f", {p_text(p)}"


def _field_blocks(verdict: Json) -> Iterator[Block]:
    labelled = list(zip(labels(verdict), verdict["candidates"], strict=True))
    yield Table(
        "Outcomes, with 95% intervals",
        ["policy", "runs", "success", "collision", "how the runs ended"],
        [
            [
                label,
                side["n"],
                percent(side["success"]),
                percent(side["collision"]) if side["collision"] else "not known",
                _counted(side["outcomes"]),
            ]
            for label, side in labelled
        ],
    )
    measures = {
        key: name for key, name in _FIELD_MEASURES.items() if any(side[key]["n"] for _, side in labelled)
    }
    if measures:
        yield Table(
            "Driving, as means over runs",
            ["policy", *measures.values()],
            [[label, *(_rounded(side[key]["mean"]) for key in measures)] for label, side in labelled],
        )
    yield from verdict["notes"]


def study_blocks(study: Json) -> Iterator[Block]:
    yield from study["conditions"]
    by_seed = zip(study["seeds"], *(recipe["runs"] for recipe in study["recipes"]), strict=True)
    yield Table(
        "Success / collision, by training seed",
        ["seed", *labels(study)],
        [[seed, *(f"{r['success']:.1%} / {r['collision']:.1%}" for r in runs)] for seed, *runs in by_seed],
    )
    baseline = study["baseline"]
    yield (
        f"The baseline, {baseline['name']}, succeeds in {percent(baseline['success'])} "
        f"of the first {baseline['episodes']} test episodes."
    )


def _counted(endings: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {ending}" for ending, count in endings.items())


def _rounded(value: float | None) -> str:
    return cell(None) if value is None else f"{value:.2f}"


def _with_interval(mean: Json) -> str:
    return f"{mean['mean']:.3f}" + ("" if mean["low"] is None else f" ({mean['low']:.3f}–{mean['high']:.3f})")
