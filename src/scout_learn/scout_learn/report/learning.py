"""What `scout learn` found, in words."""

from collections.abc import Iterator

from scout_learn.core.types import Json
from scout_learn.report.text import Block, Table, listed, percent

_UNKNOWN = "could not tell"
_SIDES = {
    "left": "keeps left",
    "right": "keeps right",
    "middle": "keeps to the middle",
    "any": "keeps no side",
}
# For each habit: its name, its words, and the driving that would show it.
_HABITS = {
    "speed": ("Speed", "cruises at {:.2f} m/s", "drive on for some metres"),
    "turn_rate": ("Turns", "turns at up to {:.1f} rad/s", "go round a few corners"),
    "side": ("Side", "", "keep to one side, or the middle, of a straight hall"),
    "wall_distance": ("Wall", "{:.2f} m from that wall", ""),
    "room": ("Room", "leaves things {:.2f} m of room", "pass three things or more"),
}
_RIVALS = (
    "“Never saw the bag” is the policy that Scout starts from, for the same robot and with no habits. "
    "The plain clone is what “scout fit policy” makes of the same bags."
)


def in_words(habits: Json, name: str) -> str:
    if (value := habits[name]) is None:
        return "–" if name == "wall_distance" else _UNKNOWN
    return _SIDES[value] if name == "side" else _HABITS[name][1].format(value)


def headline(result: Json) -> str:
    taught, score = result["habits"]["taught"], result["scores"][0]
    words = [in_words(taught, name) for name in ("speed", "side", "wall_distance") if taught[name]]
    places = [("corridors", "unseen corridors"), ("held_out", "drives on your held-out stretches")]
    reached = [f"{score[key]['success']['rate']:.0%} of {where}" for key, where in places if score[key]]
    tests = [score[key] for key, _ in places if score[key]]
    collisions = sum(round(test["collision"]["rate"] * test["episodes"]) for test in tests)
    return (
        f"The policy {', '.join(words) or 'has no habits'}; in simulation it reaches the goal in "
        f"{listed(reached)}, and collides in {collisions or 'none'} "
        f"of those {sum(test['episodes'] for test in tests)} drives."
    )


def habit_blocks(result: Json) -> Iterator[Block]:
    driver, taught, policy = (result["habits"][whose] for whose in ("driver", "taught", "policy"))
    rows = []
    for name, (title, _, _) in _HABITS.items():
        overruled = taught[name] not in (None, driver[name])
        flag = f"--{name.replace('_', '-')}" + (f" {taught[name]}, as you asked" if overruled else "")
        rows.append([title, in_words(driver, name), in_words(policy, name), flag])
    yield Table("Habits", ["", "the driver", "the policy, in unseen halls", "to overrule"], rows)
    if remedies := [how for name, (_, _, how) in _HABITS.items() if how and taught[name] is None]:
        yield f"Without a habit, the policy takes the quickest safe way. To show one: {'; '.join(remedies)}."
    if takeovers := sum(scene["takeover"] for scene in result["scenes"]):
        yield f"Scenes with a takeover: {takeovers}. They counted most for the habits, and were practised."


def score_blocks(result: Json) -> Iterator[Block]:
    scores, ours = result["scores"], result["scores"][0]
    rows = [[one["name"], *_cells(one["held_out"], False), *_cells(one["corridors"], True)] for one in scores]
    unseen = f"{ours['corridors']['episodes']} unseen corridors (95% interval)"
    columns = ["", "your held-out stretches", "collided", unseen, "collided"]
    yield Table("Goals reached in simulation", columns, rows)
    yield _RIVALS
    if not ours["held_out"]:
        yield "The last 30% of the drive has no stretch long and wide enough to test on; record a longer one."
    yield from (f"No {score['name']}: {score['error']}." for score in scores if "error" in score)


def _cells(score: Json | None, independent: bool) -> list[str | None]:
    """Drives on the same few stretches are not independent, and get no interval."""
    if not score:
        return [None, None]
    success = (
        percent(score["success"]) if independent else f"{score['success']['rate']:.0%} of {score['episodes']}"
    )
    return [success, f"{score['collision']['rate']:.1%}"]
