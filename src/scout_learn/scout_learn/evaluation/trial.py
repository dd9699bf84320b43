"""Policies driven through the test scenarios, a fixed chunk at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.control.safety import SafetySettings
from scout_learn.core.errors import ScoutError, suggest
from scout_learn.core.files import fingerprint
from scout_learn.core.models.detector import load_detector
from scout_learn.core.models.policy import LearnedPolicy, Policy, StatefulPolicy, load_policy
from scout_learn.core.records import Trace
from scout_learn.core.robot import Robot, load_robot, stored_robot
from scout_learn.core.types import Array, Json
from scout_learn.core.user.policy import is_user_policy
from scout_learn.core.user.process import PolicyProcess
from scout_learn.evaluation import results, roaming
from scout_learn.evaluation.conditions import Conditions
from scout_learn.evaluation.paths import PathKeeper
from scout_learn.evaluation.results import Runs
from scout_learn.evaluation.same_robot import shared_robot
from scout_learn.evaluation.user_policy import UserEpisodes
from scout_learn.learn.lwlr import accelerated
from scout_learn.sim.drivers.catalogue import DRIVERS
from scout_learn.sim.handling import as_fitted
from scout_learn.sim.rollout import Scorekeeper, record, ticks
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.scenario import Scenario, Split
from scout_learn.workers import chunked

# A network's rounding depends on its batch, so the batches never depend on the number of workers.
CHUNK = 250
BASELINE = "go-to-goal"
_BASELINE_EPISODES = 100  # it is often stuck until the time limit, which makes its episodes the dearest

Chunk = tuple[Json, list[Runs]]  # the scenarios' columns, and each named's runs


class NamedPolicy(NamedTuple):
    """A policy as the user named it."""

    name: str
    model: LearnedPolicy | None = None
    sha256: str | None = None
    folder: Path = Path()  # where a user's module is sought

    @classmethod
    def named(cls, name: str, folder: Path) -> "NamedPolicy":
        path = folder / Path(name).expanduser()
        if name in DRIVERS:
            return cls(name)
        if is_user_policy(name, folder):
            PolicyProcess(name, folder)  # refuses what cannot be imported
            return cls(name, folder=folder.absolute())
        if not path.exists() and not path.suffix:
            raise ScoutError(
                f"unknown policy {name!r}; give a model file or module:name, or {suggest(name, DRIVERS)}"
            )
        return cls(name, load_policy(path), fingerprint(path))

    def policy(self, simulator: Simulator) -> Policy | StatefulPolicy:
        if self.model:
            return replace(self.model, model=accelerated(self.model.model))
        if self.name in DRIVERS:
            return DRIVERS[self.name](simulator)
        return UserEpisodes(self.name, self.folder, simulator)


def choose_robot(asked: str, policies: Sequence[NamedPolicy]) -> Robot:
    """Unless told otherwise, a model drives the robot that it was made for."""
    made_for = {named.name: named.model.robot for named in policies if named.model}
    if asked or not made_for:
        return load_robot(asked or "scout", next(iter(made_for.values()), None))
    return shared_robot(made_for)


@dataclass(frozen=True)
class Trial:
    conditions: Conditions
    robot: Robot
    split: Split = "test"

    @classmethod
    def of(cls, result: Json) -> "Trial":
        return cls(Conditions.parse(result["settings"]), stored_robot(result["robot"]))

    def for_baseline(self) -> "Trial":
        episodes = min(self.conditions.episodes, _BASELINE_EPISODES)
        return replace(self, conditions=replace(self.conditions, episodes=episodes))

    def check(self) -> None:
        """Refuse bad input before any worker starts."""
        if self.conditions.blocked_share and self.conditions.world != "corridor":
            raise ScoutError(
                "only corridors can be blocked; leave out --blocked-share, or give --closed-doors"
            )
        if not self.conditions.safety and self.conditions.only(SafetySettings) != SafetySettings():
            raise ScoutError(
                "the safety stage keeps the limits and the margin; leave out those or --no-safety"
            )
        self._start(NamedPolicy(BASELINE), self.scenarios(self.conditions.seeds[:1]))

    def chunks(self) -> list[range]:
        return chunked(self.conditions.seeds, CHUNK)

    def scenarios(self, seeds: Sequence[int]) -> list[Scenario]:
        worlds = self.conditions.worlds(self.robot, self.conditions.blocked_share)
        return [worlds.scenario(seed, self.split) for seed in seeds]

    def run(self, policies: Sequence[NamedPolicy], seeds: range) -> Chunk:
        scenarios, runs = self.scenarios(seeds), []
        for named in policies:
            simulator, pilot = self._start(named, scenarios)
            keeper = PathKeeper(simulator)
            for _ in ticks(simulator, pilot, keeper):
                pass
            roamed = (
                {}
                if pilot.needs_goal or not named.model
                else roaming.columns(*keeper.paths(), self.robot.period)
            )
            runs.append(Runs(_columns(keeper, pilot) | roamed, list(keeper.failures())))
        return results.scenario_columns(scenarios), runs

    def result(self, policies: Sequence[NamedPolicy], chunks: Sequence[Chunk]) -> Json:
        scenarios = results.joined([columns for columns, _ in chunks])
        entries = [
            results.summarise(named.name, scenarios, [runs[index] for _, runs in chunks], named.sha256)
            for index, named in enumerate(policies)
        ]
        for entry, named in zip(entries, policies, strict=True):
            if named.model and not named.model.features.goal:
                entry["roaming"] = roaming.summary(
                    entry["runs"], scenarios["layout"], named.model, self.robot.period
                )
        return results.assemble(self.conditions, self.robot, scenarios, entries)

    def retrace(self, named: NamedPolicy, seed: int) -> tuple[Scenario, Trace, Json]:
        """One episode exactly as `run` drove it, with its row of the result."""
        seeds = next(chunk for chunk in self.chunks() if seed in chunk)
        scenarios, episode = self.scenarios(seeds), seeds.index(seed)
        simulator, pilot = self._start(named, scenarios)
        scores, commands = Scorekeeper(simulator), []
        for tick in ticks(simulator, pilot, scores):
            if episode not in simulator.episodes:
                break
            commands.append(tick.applied[simulator.episodes == episode])
        row = {name: column[episode] for name, column in _columns(scores, pilot).items()}
        # Recording the whole chunk would take gigabytes, so its commands are played to the one robot.
        alone = self._simulator(named, [scenarios[episode]])

        def play(*_: object) -> Array:
            if alone.ticks == len(commands) - 1:
                alone.outcome[:] = Outcome.TIMEOUT
            return commands[alone.ticks]

        idle = Pilot(lambda seen: seen.velocity, self.robot, safety=None, patience=np.inf)
        _, (trace,) = record(alone, idle, play)
        trace = replace(trace, demonstrated=trace.applied)
        return scenarios[episode], trace, row

    def _simulator(self, named: NamedPolicy, scenarios: Sequence[Scenario]) -> Simulator:
        conditions = self.conditions
        if not scenarios[0].rules.benchmark:  # one that was taught, or is told, to go slowly is not late
            top_speed = min(
                named.model.grid.speeds[-1] if named.model else np.inf, conditions.max_speed or np.inf
            )
            slowness = max(min(self.robot.max_speed, 1) / max(top_speed, 0.02), 1)
            scenarios = [replace(one, time_limit=one.time_limit * slowness) for one in scenarios]
        twin = conditions.twin()
        # Any other policy goes by the profile that it would have on the robot, however wrong that is.
        robot = as_fitted(self.robot, twin) if twin and named.name in DRIVERS else self.robot
        return Simulator(scenarios, robot, conditions.floor, twin, conditions.lidar)

    def _start(self, named: NamedPolicy, scenarios: Sequence[Scenario]) -> tuple[Simulator, Pilot]:
        conditions, simulator = self.conditions, self._simulator(named, scenarios)
        detector = load_detector(conditions.detector) if conditions.detector else None
        safety = conditions.only(SafetySettings) if conditions.safety else None
        return simulator, Pilot(named.policy(simulator), simulator.robot, detector, safety)


def _columns(scores: Scorekeeper, pilot: Pilot) -> Json:
    errors = pilot.policy.errors if isinstance(pilot.policy, UserEpisodes) else {}
    return results.run_columns(scores.episodes(), errors)
