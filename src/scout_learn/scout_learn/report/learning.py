"""What `scout learn` found, in words and as its page."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from scout_learn.core.types import Json
from scout_learn.report.text import Block, Table, percent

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
        f"The policy {', '.join(words)}. In simulation it reaches the goal in {' and '.join(reached)}, "
        f"and collides in {collisions or 'none'} of those {sum(test['episodes'] for test in tests)} drives."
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
    yield Table(
        "Goals reached in simulation", ["", "held-out stretches", "collisions", unseen, "collisions"], rows
    )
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


def next_step(result: Json) -> tuple[str, str]:
    """What to do now, and the command that does it."""
    out = Path(result["out"])
    if result["robot"]["assumed_body"]:
        again = [
            "scout",
            "learn",
            *result["data"],
            "--robot",
            str(out / "robot.yaml"),
            "--out",
            f"{out}-measured",
        ]
        return (
            f"The body is a guess. Write the true one in {out / 'robot.yaml'}, and learn again:",
            shlex.join(again),
        )
    launch = ["ros2", "launch", "scout_learn_ros", "robot.launch.py", f"policy:={out / 'policy.npz'}"]
    return "Next, run it on the robot in shadow, where it moves nothing until you enable it:", shlex.join(
        launch
    )
