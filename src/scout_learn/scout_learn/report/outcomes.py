"""Evaluations in words and tables."""

from collections.abc import Iterator, Sequence

from scout_learn.core.numerals import counted
from scout_learn.core.types import Json
from scout_learn.evaluation.results import COMPLETED
from scout_learn.report.text import Block, Table, cell, explained, percent, spanned, tally
from scout_learn.report.verdicts import labels

OUTCOME_HEADINGS = {
    "success": "reached the goal",
    "collision": "collided",
    "timeout": "did not arrive",
    "waited": "waited at a blockage",
    "error": "policy crashed",
}
_MEASURES = {
    "time_to_goal": "time to goal (s)",
    "clearance": "closest approach (m)",
    "roughness": "jerky steering (rad/s²)",
}
_CONTENTS = {
    "routes": "the routes of {}",
    "route_length": "routes of {:g} m",
    "people": "{:g} people to 100 m²",
    "carts": "{:g} carts to 100 m",
    "closed_doors": "a closed door on {:.0%} of routes",
}
_LIMITS = {
    "max_speed": "speed limit {:g} m/s",
    "max_turn_rate": "turn limit {:g} rad/s",
    "margin": "margin {:g} m",
}


def entries(result: Json) -> list[tuple[str, Json]]:
    """Each policy with its label, and then the baseline."""
    policies, baseline = result["policies"], result.get("baseline")
    names = labels(result["comparison"]) if "comparison" in result else [p["name"] for p in policies]
    labelled = list(zip(names, policies, strict=True))
    return labelled + ([(f"baseline: {baseline['name']}", baseline)] if baseline else [])


def failed_seeds(result: Json, policy: Json) -> list[int]:
    """The baseline drives only the first of the result's scenarios."""
    runs = zip(result["scenarios"]["seed"], policy["runs"]["outcome"], strict=False)
    return [seed for seed, outcome in runs if outcome not in COMPLETED]


def sentence(name: str, policy: Json, noun: str = "episode") -> str:
    """How one policy drove."""
    episodes, collides = counted(policy["episodes"], noun), f"collides in {percent(policy['collision'])}"
    if not (own := policy.get("roaming")):
        parts = [f"{name} reaches the goal in {percent(policy['success'])} of {episodes}"]
        untouched = policy.get("contacts", {}).get("arrived_untouched", policy["success"])
        if untouched["rate"] < policy["success"]["rate"]:
            parts.append(f"arrives untouched in {percent(untouched)}")
        if policy.get("waited", {}).get("rate"):
            parts.append(f"waits at a real blockage in {percent(policy['waited'])}")
        return f"{', '.join(parts)}, and {collides}."
    return (
        f"{name} takes no goal: it drives {own['distance']['mean']:.1f} m an episode without contact, "
        f"is stuck for {own['stuck_share']:.0%} of the time, and {collides} of {episodes}."
    )


def conditions(result: Json) -> Iterator[str]:
    settings, scenarios = result["settings"], result["scenarios"]
    parts = [f"World {settings['world']}", f"robot {result['robot']['name']}", f"{settings['floor']} floor"]
    parts.append(f"{settings['lidar']} lidar")
    parts += [text.format(settings[name]) for name, text in _CONTENTS.items() if settings.get(name)]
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
        best = "a timeout is the best outcome" if result["format_version"] < 3 else "waiting is no failure"
        yield f"The way is blocked in {counted(blocked, 'episode')}: there, {best}."
    if settings.get("people"):
        yield "Being walked into is counted, and the episode goes on. Any other contact ends it."
    if "optimal_time" in scenarios:
        yield (
            f"The episodes are runs in {len(set(scenarios['layout']))} of BARN's test worlds. Runs in one "
            "world are not independent, and the intervals allow for that. This 2D simulator is easier than "
            "Gazebo, so these figures do not rank against published ones."
        )


def crashes(labelled: Sequence[tuple[str, Json]]) -> list[str]:
    return [
        f"{label} failed in {counted(error['episodes'], 'episode')}, first with seed {error['seed']}: "
        f"{error['message']}"
        for label, policy in labelled
        for error in policy["errors"]
    ]


def outcome_table(labelled: Sequence[tuple[str, Json]]) -> Table:
    happened = {kind for kind in OUTCOME_HEADINGS for _, policy in labelled if policy[kind]["rate"]}
    kinds = [kind for kind in OUTCOME_HEADINGS if kind in happened or kind not in ("waited", "error")]
    columns = ["policy", "episodes", *(OUTCOME_HEADINGS[kind] for kind in kinds)]
    rows = []
    for label, policy in labelled:
        rows.append([label, policy["episodes"], *(percent(policy[kind]) for kind in kinds)])
        if score := policy.get("score"):
            rows[-1].append(spanned(score["mean"], score["low"], score["high"], ".3f"))
    return Table("Outcomes, with 95% intervals", columns + ["BARN score"] * ("score" in labelled[0][1]), rows)


def outcome_blocks(labelled: Sequence[tuple[str, Json]]) -> Iterator[Block]:
    yield from _roaming(labelled)
    yield outcome_table(labelled)
    yield from contact_table(labelled)
    if endings := [[label, tally(policy["endings"])] for label, policy in labelled if "endings" in policy]:
        yield Table("How the episodes ended", ["policy", "episodes"], endings)
    yield Table(
        "Driving, in an average episode",
        ["policy", *_MEASURES.values(), "slowed for safety", "safety stops"],
        [
            [
                label,
                *(cell(policy[key]["mean"], ".2f") for key in _MEASURES),
                f"{policy['safety']['share_of_steps']:.1%} of the time",
                f"{policy['safety']['stops_per_episode']:.2f}",
            ]
            for label, policy in labelled
        ],
    )


def contact_table(labelled: Sequence[tuple[str, Json]]) -> Iterator[Table]:
    """If there were people."""
    rows = []
    for label, policy in labelled:
        if own := policy.get("contacts"):
            rate, low, high = own["drove_into_per_10_km"].values()
            often = None if rate is None else spanned(rate, low, high, ".1f")
            counts = f"{own['kilometres']:.2f}", own["drove_into"], often, own["walked_into"]
            rows.append([label, percent(own["arrived_untouched"]), *counts])
    if rows:
        columns = ["arrived untouched", "km driven", "drove into someone", "in 10 km", "was walked into"]
        yield Table("Contacts with people", ["policy", *columns], rows)


def _roaming(labelled: Sequence[tuple[str, Json]]) -> Iterator[Block]:
    rows = [
        [
            label,
            f"{own['distance']['mean']:.1f}",
            f"{own['stuck_share']:.1%}",
            *map(explained, own["likeness"].values()),
        ]
        for label, policy in labelled
        if (own := policy.get("roaming"))
    ]
    if rows:
        likeness = ["its driver's speed explained (R²)", "and steering"]
        yield Table(
            "A policy that takes no goal reaches one only by chance, so judge it by these",
            ["policy", "driven without contact (m)", "time stuck", *likeness],
            rows,
        )
