"""What `scout inspect` found, in words."""

import math
from collections.abc import Iterator

from scout_learn.core.numerals import counted
from scout_learn.core.types import Json
from scout_learn.report.text import Block, Table, cell, listed

_MODELS = {"policy": "a policy", "dynamics": "a dynamics model", "detector": "a detector"}
_ROLES = {
    "scan": "scans",
    "odom": "odometry",
    "command": "the driver's commands",
    "applied": "the base's commands",
    "pose": "true poses",
    "label": "blocked or clear",
    "goal_pose": "goals",
    "plan": "routes",
    "driver": "who drives",
    "profile": "the robot's profile",
    "tf": "transforms",
    "tf_static": "fixed transforms",
}
GOALS = {
    "plan": "goals from the recorded plan",
    "goal_pose": "goals from the recorded goal_pose",
    "hindsight": "goals from hindsight, that is, where the robot was 1–3 m later",
    "none": "no goal, so it drives from the scan alone",
}


def headline(result: Json) -> str:
    bags = sum(not bag["skipped"] for bag in result["bags"])
    holds, whence = ("The bag holds", "it") if bags == 1 else (f"The {bags} bags hold", "them together")
    seconds, fits = result["usable_seconds"], _fits(result) or "nothing"
    return f"{holds} {seconds:.0f} s of usable driving, and Scout can fit {fits} from {whence}."


def notes(result: Json) -> list[str]:
    """Each bag's own problems stand beside its facts."""
    skipped = [f"Skipped {bag['problems'][0]}" for bag in result["bags"] if bag["skipped"]]
    own = {problem for bag in result["bags"] for problem in bag["problems"]}
    return skipped + [f"Problem: {problem}" for problem in result["problems"] if problem not in own]


def blocks(result: Json) -> Iterator[Block]:
    for bag in result["bags"]:
        if bag["skipped"]:
            continue
        used = [topic for topic in bag["topics"] if topic["roles"]]
        yield Table(
            f"{bag['path']}: {bag['messages']:,} messages in {bag['seconds']:.1f} s",
            ["topic", "type", "messages", "rate (Hz)", "used as"],
            [
                [
                    topic["name"],
                    topic["type"].split("/")[-1],
                    topic["messages"],
                    cell(topic["rate"], ".1f"),
                    listed([_ROLES[role] for role in topic["roles"]]) or None,
                ]
                for topic in used or bag["topics"]
            ],
        )
        yield from (f"{heading + ':':10}{text}" for heading, text in _facts(bag))
    if result["advice"]:
        yield Table("When you next record", ["", ""], list(enumerate(result["advice"], 1)))


def _fits(found: Json) -> str:
    return listed([words for model, words in _MODELS.items() if found["can_fit"][model]])


def _facts(bag: Json) -> Iterator[tuple[str, str]]:
    if lidar := bag["lidar"]:
        beams = "–".join(map(str, sorted({lidar["fewest_beams"], lidar["most_beams"]})))
        span = f"{math.degrees(lidar['field_of_view']):.0f}°, {lidar['range_min']:g}–{lidar['range_max']:g} m"
        yield "Lidar", f"{beams} beams over {span}; {lidar['missing_beams']:.0%} have no return"
        yield "Mount", _mount(lidar)
    if offsets := bag["clock"]["offsets"]:
        ahead = ", ".join(f"{role} {round(offset, 3) + 0:+.3f} s" for role, offset in offsets.items())
        speed = bag["clock"]["speed"]
        yield (
            "Clocks",
            f"stamps ahead of the recorder's clock by: {ahead}"
            + (f"; {speed:.2f}× real time" * (speed != 1)),
        )
    if hold := bag["command_hold"]:
        held = f"for {hold['seconds']:g} s" if hold["seconds"] else "until the next"
        reply = (
            "" if bag["reply_time"] is None else f"; scans are answered in {1000 * bag['reply_time']:.0f} ms"
        )
        yield "Commands", f"each is held {held} ({hold['source']}){reply}"
    if bag["lost_seconds"] or bag["usable_seconds"]:
        yield ("Usable", f"{bag['usable_seconds']:.1f} s in {counted(bag['episodes'], 'episode')}")
    if lost := bag["lost_seconds"]:
        yield "Lost", "; ".join(f"{seconds:.1f} s {reason}" for reason, seconds in lost.items())
    if bag["can_fit"]["policy"]:
        yield "Policy", f"would get {GOALS[bag['goal_source']]}"
    yield "Can fit", _fits(bag) or "nothing"
    yield from (("Problem", problem) for problem in bag["problems"])


def _mount(lidar: Json) -> str:
    if not (mount := lidar["mount"]):
        return "unknown"
    position = ", ".join(f"{axis} {mount[axis]:.3f}" for axis in "xyz")
    turns = ", ".join(f"{axis} {math.degrees(mount[axis]):.0f}°" for axis in ("roll", "pitch", "yaw"))
    return f"{position} m; {turns} (from the {lidar['mount_source']})"
