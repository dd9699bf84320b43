"""The evidence behind a verdict, in words and tables."""

from collections.abc import Iterator

from scout_learn.core.types import Json
from scout_learn.report.text import Block, Table, cell, percent, spanned, tally
from scout_learn.stats.wording import gap_text, p_text

_FIELD_MEASURES = {
    "time_to_goal": "time to goal (s)",
    "distance": "distance (m)",
    "interventions": "interventions",
    "clearance": "closest approach (m)",
}


def labels(verdict: Json) -> list[str]:
    return [f"{side['letter']}: {side['name']}" for side in verdict["candidates"]]


def gate_lines(result: Json) -> list[str]:
    checks = result.get("gate", {}).get("checks", ())
    return [f"Gate {'passed' if check['passed'] else 'failed'}: {check['text']}." for check in checks]


def verdict_blocks(verdict: Json) -> Iterator[Block]:
    form, unit = ".1%" if verdict["rates"] else "", verdict["unit"]
    measure = "success rate" if verdict["rates"] else "score"
    if unit == "run":
        yield from _field_blocks(verdict)
    if unit == "seed":
        yield Table(
            f"The {measure} over seeds",
            ["", "seeds", "mean (95% interval)", "standard deviation"],
            [
                [
                    label,
                    side["n"],
                    spanned(side["mean"], side["low"], side["high"], form),
                    cell(side["std"], form),
                ]
                for label, side in zip(labels(verdict), verdict["candidates"], strict=True)
            ],
        )
    contests, tie_break = verdict["contests"], verdict.get("tie_break")
    gaps = {"": (measure, form), "collision_": ("collisions", ".1%"), "tie_break_": (tie_break, ".2f")}
    gaps = {key: gap for key, gap in gaps.items() if any(f"{key}p_value" in contest for contest in contests)}
    yield Table(
        "Gaps to A, with 95% intervals",
        ["", *(f"in {name}" for name, _ in gaps.values()), "verdict"],
        [
            [
                f"{contest['challenger']} − A",
                *(_gap(contest, key, own_form) for key, (_, own_form) in gaps.items()),
                contest["verdict"] + ("" if contest["cause"] == "winner" else f" ({contest['cause']})"),
            ]
            for contest in contests
        ],
    )
    yield verdict["question"]
    yield (
        f"A winner needs a gap of {gap_text(verdict['min_effect'], verdict['rates'])}, and p under "
        f"{verdict['alpha']:g}: p is how often chance alone gives such a gap, "
        f"by {'a paired' if verdict['paired'] else 'an unpaired'} "
        f"{'sequential' if verdict.get('sequential') else 'permutation'} test over {unit}s"
        f"{', with Holm’s correction' * bool(contests[1:] or tie_break)}."
    )


def _gap(contest: Json, prefix: str, form: str) -> str | None:
    if (p := contest.get(f"{prefix}p_value")) is None:
        return None
    gap, low, high = (contest[prefix + key] for key in ("difference", "low", "high"))
    return f"{spanned(gap, low, high, form)}, {p_text(p)}"


def _field_blocks(verdict: Json) -> Iterator[Block]:
    labelled = list(zip(labels(verdict), verdict["candidates"], strict=True))
    yield Table(
        "Outcomes, with 95% intervals",
        ["policy", "runs", "reached the goal", "collided", "how the runs ended"],
        [
            [
                label,
                side["n"],
                percent(side["success"]),
                percent(side["collision"]) if side["collision"] else "not known",
                tally(side["outcomes"]),
            ]
            for label, side in labelled
        ],
    )
    measures = {
        key: name for key, name in _FIELD_MEASURES.items() if any(side[key]["n"] for _, side in labelled)
    }
    if measures:
        yield Table(
            "Driving, in an average run",
            ["policy", *measures.values()],
            [[label, *(cell(side[key]["mean"], ".2f") for key in measures)] for label, side in labelled],
        )
    yield from verdict["notes"]
