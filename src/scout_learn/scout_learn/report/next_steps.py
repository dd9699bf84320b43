"""What to do after a result, where more than one command can lead there."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scout_learn.core.settings import BaseSettings, declarations
from scout_learn.core.types import Json
from scout_learn.logs.settings import BagSettings
from scout_learn.report.commands import given, scout, unused
from scout_learn.report.text import Command, NextStep

DRIVES_WELL = 0.9  # share of goals reached


def learn_from(bags: tuple[Path, ...], settings: BaseSettings, purpose: str) -> NextStep:
    """`settings` say how the bags were read."""
    return NextStep(purpose, scout("learn", *bags, **reading(settings), out=unused("learnt", outside=bags)))


def reading(settings: BaseSettings) -> Json:
    """Those of the user's settings that any command needs to read the same bags."""
    return {name: value for name, value in given(settings).items() if name in declarations(BagSettings)}


def evaluate_beside_dwa(policy: Path, **conditions: Any) -> NextStep:
    outputs = {"out": unused("evaluation.json"), "report": unused("evaluation.html")}
    return NextStep(
        "test it on unseen scenarios, beside the classical planner dwa",
        scout("evaluate", "dwa", policy, **conditions, **outputs),
    )


def evaluate_detector(detector: Path, robot: str | None) -> NextStep:
    return NextStep(
        "see it stop a robot in blocked corridors",
        scout("evaluate", "dwa", detector=detector, robot=robot, blocked_share=0.2, episodes=100),
    )


def run_in_shadow(policy: str | Path, robot: str | None = None) -> NextStep:
    arguments = [f"policy:={policy}", *([f"robot:={robot}"] if robot else [])]
    return NextStep(
        f"run {Path(policy).name} on the robot in shadow, where it moves nothing until you enable it",
        Command(["ros2", "launch", "scout_learn_ros", "robot.launch.py", *arguments]),
    )


def after_evaluations(
    evaluations: Sequence[tuple[Json, Path | None]], verdict: Json | None, has_page: bool
) -> NextStep:
    """For the winner, or else the leading challenger. Each evaluation comes with where it is saved."""
    from scout_learn.evaluation.conditions import MAX_EPISODES
    from scout_learn.stats.verdict import LETTERS

    sides = [
        (result, saved, letter, policy)
        for result, saved in evaluations
        for letter, policy in zip(LETTERS, result["policies"], strict=False)
    ]
    leader = verdict["challenger"] if verdict and verdict["verdict"] != "keep A" else "A"
    result, saved, letter, policy = sides[LETTERS.index(leader)]
    name, out = policy["name"], unused("evaluation.json")
    if result.get("live"):
        purpose = "score the classical planner dwa on the same scenarios, to compare the two"
        return NextStep(purpose, evaluate_again(result, ["dwa"], out=out))
    # Episodes that have been looked at would bias a second verdict.
    fresh = {"seed": result["settings"]["seed"] + 1}
    if verdict and verdict["needed"] and verdict["unit"] == "episode":
        episodes = min(verdict["needed"], MAX_EPISODES)
        purpose = f"settle it on {episodes:,} new episodes" + ", and likewise for the others" * bool(
            evaluations[1:]
        )
        return NextStep(purpose, evaluate_again(result, **fresh, episodes=episodes, out=out))
    is_safe = policy["completed"]["rate"] >= DRIVES_WELL and not policy["collision"]["rate"]
    if is_safe and (policy["sha256"] or ":" in name):  # built-in drivers run only in the simulator
        return run_in_shadow(_typed(policy), result["settings"]["robot"])
    if policy["completed"]["rate"] == 1:
        harder = {"floor": "slippery"} if result["settings"]["floor"] != "slippery" else fresh
        return NextStep("look for the limits in other conditions", evaluate_again(result, **harder))
    if saved:
        return NextStep(
            f"watch what {name} saw in an episode that it failed",
            scout("replay", saved, policy=letter, out=unused("failure.gif")),
        )
    if has_page:
        purpose = "save the episodes, so that “scout replay” can show what the lidar saw in any of them"
        return NextStep(purpose, evaluate_again(result, out=out))
    page = unused("evaluation.html")
    return NextStep("write a page that plays failed episodes", evaluate_again(result, out=out, report=page))


def evaluate_again(result: Json, policies: Sequence[str] = (), **changes: Any) -> Command:
    """The command that gives this evaluation, with `changes`."""
    from scout_learn.evaluation.conditions import Conditions
    from scout_learn.evaluation.matchup import RunRule

    settings, verdict = given(Conditions.parse(result["settings"])), result.get("comparison", {})
    rule = given(RunRule.parse({name: verdict[name] for name in declarations(RunRule) if name in verdict}))
    return scout("evaluate", *(policies or map(_typed, result["policies"])), **settings | rule | changes)


def _typed(policy: Json) -> str:
    """The name that finds a policy from here. A saved result knows where its model went."""
    return str(policy.get("file", policy["name"]) if policy["sha256"] else policy["name"])
