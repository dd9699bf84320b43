"""Policies driven through the test scenarios, a fixed chunk at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scout_learn.core.detector import Detector, load_detector
from scout_learn.core.errors import ScoutError, suggest
from scout_learn.core.files import fingerprint
from scout_learn.core.pilot import Pilot
from scout_learn.core.policy import LearnedPolicy, Policy, load_policy
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.safety import SafetySettings
from scout_learn.core.types import Array, Json
from scout_learn.jobs.results import Conditions, Runs, runs_of, scenario_columns
from scout_learn.jobs.user_policy import UserPolicy, import_policy
from scout_learn.learn.lwlr import accelerated
from scout_learn.sim.drivers import DRIVERS
from scout_learn.sim.rollout import Scorekeeper, ticks
from scout_learn.sim.scenario import Scenario
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds import open_worlds

# A network's rounding depends on its batch, so the batches never depend on the number of workers.
CHUNK = 250
_FAILURES_KEPT = 3
_PATH_POINTS = 80


class Entrant(NamedTuple):
    """A policy as the user named it."""

    name: str
    model: LearnedPolicy | None = None
    sha256: str | None = None
    folder: Path = Path()  # where a user's module is sought

    @classmethod
    def named(cls, name: str, folder: Path) -> "Entrant":
        path = folder / Path(name).expanduser()
        if name in DRIVERS:
            return cls(name)
        if not path.exists() and re.fullmatch(r".+:\w+", name):
            import_policy(name, folder.absolute())
            return cls(name, folder=folder.absolute())
        if not path.exists() and not path.suffix:
            raise ScoutError(
                f"unknown policy {name!r}; give a model file or module:name, or {suggest(name, DRIVERS)}"
            )
        return cls(name, load_policy(path), fingerprint(path))

    def policy(self, simulator: Simulator) -> Policy:
        if self.model:
            return replace(self.model, model=accelerated(self.model.model))
        if self.name in DRIVERS:
            return DRIVERS[self.name](simulator)
        return UserPolicy(import_policy(self.name, self.folder), simulator)


def choose_robot(asked: str, entrants: Sequence[Entrant]) -> Robot:
    """Unless told otherwise, a model drives the robot that it was made for."""
    made_for = {entrant.model.robot: entrant.name for entrant in entrants if entrant.model}
    if asked or not made_for:
        return load_robot(asked or "scout")
    if len(made_for) > 1:
        models = " and ".join(f"{name} ({robot.name})" for robot, name in made_for.items())
        raise ScoutError(f"{models} were made for different robot profiles; choose one with --robot")
    return next(iter(made_for))


@dataclass(frozen=True)
class Trial:
    conditions: Conditions
    robot: Robot

    def chunks(self) -> list[range]:
        seeds = self.conditions.seeds
        return [seeds[start : start + CHUNK] for start in range(0, len(seeds), CHUNK)]

    def scenarios(self, seeds: Sequence[int]) -> list[Scenario]:
        worlds = open_worlds(self.conditions.world, self.robot, self.conditions.blocked_share)
        return [worlds.scenario(seed, "test") for seed in seeds]

    def simulator(self, scenarios: Sequence[Scenario]) -> Simulator:
        return Simulator(scenarios, self.robot, self.conditions.floor, self.conditions.twin())

    def detector(self) -> Detector | None:
        return load_detector(self.conditions.detector) if self.conditions.detector else None

    def pilot(self, entrant: Entrant, simulator: Simulator) -> Pilot:
        safety = SafetySettings() if self.conditions.safety else None
        return Pilot(entrant.policy(simulator), self.robot, self.detector(), safety)

    def run(self, entrants: Sequence[Entrant], seeds: range) -> tuple[Json, list[Runs]]:
        """One chunk: its scenarios' columns, and each entrant's runs."""
        scenarios = self.scenarios(seeds)
        return scenario_columns(scenarios), [self._drive(entrant, scenarios) for entrant in entrants]

    def _drive(self, entrant: Entrant, scenarios: list[Scenario]) -> Runs:
        simulator = self.simulator(scenarios)
        pilot, witness = self.pilot(entrant, simulator), _Witness(simulator)
        for _ in ticks(simulator, pilot, witness):
            pass
        errors = pilot.policy.errors if isinstance(pilot.policy, UserPolicy) else {}
        return runs_of(witness.episodes(), errors)._replace(failures=list(witness.failures()))


class _Witness(Scorekeeper):
    """Also remembers where the robots went, for pictures of the first failures."""

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self._poses = [(simulator.episodes, simulator.pose)]
        self._people: dict[int, Array] = {}

    def record(self, commands: Array, reasons: Array | None = None) -> None:
        super().record(commands, reasons)
        simulator = self._simulator
        self._poses.append((simulator.episodes, simulator.pose))
        failed = simulator.outcome > Outcome.SUCCESS
        if failed.any():
            self._people.update(zip(simulator.episodes[failed], simulator.people()[failed], strict=True))

    def failures(self) -> Iterator[Json]:
        outcomes = self.episodes().outcome
        episodes, poses = (np.concatenate(column) for column in zip(*self._poses, strict=True))
        for outcome in (Outcome.COLLISION, Outcome.TIMEOUT):
            for episode in np.flatnonzero(outcomes == outcome)[:_FAILURES_KEPT]:
                path, scenario = poses[episodes == episode], self._simulator.scenarios[episode]
                # Points evenly spread along the way, since a stuck robot spends its time in one place.
                along = np.append(0, np.hypot(*np.diff(path[:, :2], axis=0).T).cumsum())
                kept = np.searchsorted(along, np.linspace(0, along[-1], _PATH_POINTS, endpoint=False))
                yield {
                    "seed": scenario.seed,
                    "path": path[[*np.unique(kept), -1]].round(3).tolist(),
                    "people": self._people[episode][: len(scenario.people)].round(3).tolist(),
                }
