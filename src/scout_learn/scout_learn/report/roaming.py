"""The scores of a policy that takes no goal, in words."""

from collections.abc import Iterator, Sequence

from scout_learn.core.types import Json
from scout_learn.report.text import Block, Table, percent


def sentence(policy: Json) -> str | None:
    if not (own := policy.get("roaming")):
        return None
    return (
        f"{policy['name']} takes no goal. It drives {own['distance']['mean']:.1f} m an episode without "
        f"contact, is stuck for {own['stuck_share']:.0%} of the time, and collides in "
        f"{percent(policy['collision'])} of {policy['episodes']:,} episodes."
    )


def blocks(labelled: Sequence[tuple[str, Json]]) -> Iterator[Block]:
    rows = [
        [label, f"{own['distance']['mean']:.1f}", f"{own['stuck_share']:.1%}", *own["likeness"].values()]
        for label, policy in labelled
        if (own := policy.get("roaming"))
    ]
    if rows:
        yield Table(
            "A policy that takes no goal succeeds only by chance, so judge it by these",
            ["policy", "m without contact", "time stuck", "R² to its driver's speed", "and steering"],
            rows,
        )
