"""Write the expert's demonstrations as a rosbag."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.file_kinds import NEW
from scout_learn.core.numerals import counted
from scout_learn.core.records import Trace
from scout_learn.core.robot import load_robot
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.evaluation.conditions import SimulationSettings
from scout_learn.report.commands import scout, unused
from scout_learn.report.text import NextStep, Summary
from scout_learn.sim.drivers.habits import NO_HABITS, Habits

_CHUNK, _CHUNK_METRES = 100, 2000  # the most episodes in memory at once, and the most m of long routes


@dataclass(frozen=True, kw_only=True)
class Settings(Habits, SimulationSettings):
    out: Path = setting(REQUIRED, "the bag to write: a new folder", writes=NEW)
    lidar: Literal["auto", "tidy", "rude"] = setting(
        "tidy", "rude has dark patches, late scans, and zero for too close"
    )
    episodes: int = setting(100, "drives to record", low=1, high=100_000, common=True)
    noise: float = setting(1.0, "strength of the pushes that the expert has to correct", low=0, high=3)
    blocked_share: float = setting(0.2, "share of corridors that are fully blocked", low=0, high=1)


def run(settings: Settings, progress: Progress = silent) -> Json:
    from scout_learn.logs.formats.traces import write_traces
    from scout_learn.sim.drivers.pushes import Pushes
    from scout_learn.sim.drivers.relay import expert_for
    from scout_learn.sim.rollout import record
    from scout_learn.sim.simulator import Outcome, Simulator

    robot, twin = load_robot(settings.robot), settings.twin()
    habits = NO_HABITS.overruled_by(settings.only(Habits), robot)
    paced = replace(robot, max_speed=habits.speed or robot.max_speed)  # a slow driver gets longer
    worlds = settings.worlds(paced, settings.blocked_share)
    counts = {"scans": 0, "reached": 0, "blocked": 0}

    chunk = min(_CHUNK, int(_CHUNK_METRES / (settings.route_length or 1)))

    def traces() -> Iterator[Trace]:
        for done in range(0, settings.episodes, chunk):
            progress("Simulating", done / settings.episodes)
            numbers = range(done, min(done + chunk, settings.episodes))
            scenarios = [worlds.scenario(settings.seed * 100_000 + number, "train") for number in numbers]
            simulator = Simulator(scenarios, robot, settings.floor, twin, settings.lidar)
            pilot, pushes = Pilot(expert_for(simulator, habits), robot), Pushes(simulator, settings.noise)
            episodes, recorded = record(simulator, pilot, pushes, label_blocked=True)
            counts["scans"] += int(episodes.steps.sum())
            counts["reached"] += int((episodes.outcome == Outcome.SUCCESS).sum())
            counts["blocked"] += sum(scenario.blocked_at is not None for scenario in scenarios)
            yield from recorded
        progress("Simulating", 1)

    write_traces(settings.out, robot, traces())
    return {
        "out": str(settings.out),
        "episodes": settings.episodes,
        **counts,
        "seconds": counts["scans"] * robot.period,
        "twin": twin and twin.summary,
    }


def describe(result: Json, settings: Settings) -> Summary:
    answer = (
        f"Wrote {counted(result['episodes'], 'drive')} of the expert, {result['seconds']:.0f} s in all, to "
        f"{result['out']}; it reached the goal in {result['reached']}, and the way was blocked in "
        f"{result['blocked'] or 'none'}."
    )
    step = NextStep("learn a policy from it", scout("learn", settings.out, out=unused("learnt")))
    return Summary(answer, [], [result["twin"]] if result["twin"] else [], step)
