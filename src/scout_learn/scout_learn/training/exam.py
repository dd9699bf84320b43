"""How a policy drives where it never practised, and which habits it shows there."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.errors import ScoutError
from scout_learn.core.models.policy import LearnedPolicy
from scout_learn.core.robot import Robot
from scout_learn.core.scene import Scene
from scout_learn.core.types import Array, Json, silent
from scout_learn.evaluation.paths import PathKeeper
from scout_learn.learn.lwlr import accelerated
from scout_learn.logs.load import load_demonstrations
from scout_learn.logs.settings import BagSettings
from scout_learn.sim.drivers.habits import NO_HABITS, Habits
from scout_learn.sim.rollout import record, ticks
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.corridors import Corridors, Halls
from scout_learn.sim.worlds.scenario import Scenario, Worlds
from scout_learn.sim.worlds.scenes import held_out
from scout_learn.stats.intervals import wilson
from scout_learn.training.base_policy import base_network
from scout_learn.training.course import Pupil
from scout_learn.training.habits import Driving, read_habits
from scout_learn.training.own_course import Teaching, own_worlds
from scout_learn.training.plain_clone import CloneSettings, clone
from scout_learn.workers import Task

_OWN_DRIVES = 40  # on the held-out stretches, which are short, and much alike
_SHOW_DRIVES = 12  # in halls, and as many in corridors


class SceneDrive(NamedTuple):
    """The policy's drive along the driver's route."""

    scene: Scene
    held_out: Array  # (scans,) where it never practised
    poses: Array
    outcome: str


class Failure(NamedTuple):
    scenario: Scenario
    path: Json  # as a `PathKeeper` gives it


class Sitting(NamedTuple):
    score: Json
    failures: list[Failure]


def beside_rivals(
    teaching: Teaching, policy: LearnedPolicy, settings: BagSettings, episodes: int
) -> list[Task]:
    """A task for each `Sitting`: this policy, one that never saw the bags, and their clone."""
    stranger = Pupil(policy.robot, NO_HABITS)
    own = own_worlds(teaching.plain_scenes, policy.robot, "test")
    sit = partial(_sit, policy.robot, own, episodes)
    usual = CloneSettings()
    cloning = replace(usual, rollouts=min(episodes, usual.rollouts))  # a short exam stays short
    return [
        partial(sit, "this policy", policy),
        partial(sit, "never saw the bag", stranger.policy(base_network(stranger))),
        partial(_sit_as_clone, sit, list(teaching.places), settings, cloning),
    ]


def _sit(robot: Robot, own: Worlds | None, episodes: int, name: str, policy: LearnedPolicy) -> Sitting:
    at_home = own and _drive(policy, robot, own, min(episodes, _OWN_DRIVES))
    away = _drive(policy, robot, Corridors(robot), episodes)
    score = {"name": name, "held_out": at_home and at_home.score, "corridors": away.score}
    return Sitting(score, (at_home.failures[:1] if at_home else []) + away.failures)


def _sit_as_clone(
    sit: Callable[[str, LearnedPolicy], Sitting],
    bags: list[Path],
    settings: BagSettings,
    cloning: CloneSettings,
) -> Sitting:
    try:
        tables, notes = load_demonstrations(bags, settings)
        return sit("plain clone", clone(tables, set(), cloning, notes, silent))
    except ScoutError as error:
        return Sitting({"name": "plain clone", "held_out": None, "corridors": None, "error": str(error)}, [])


def _drive(policy: LearnedPolicy, robot: Robot, worlds: Worlds, episodes: int) -> Sitting:
    """Success and collisions in the first test scenarios, which `scout evaluate` drives too."""
    scenarios = [worlds.scenario(seed, "test") for seed in range(episodes)]
    simulator = _simulator(scenarios, robot)
    keeper = PathKeeper(simulator)
    for _ in ticks(simulator, Pilot(replace(policy, model=accelerated(policy.model)), robot), keeper):
        pass
    outcome = keeper.episodes().outcome
    score = {
        "episodes": episodes,
        "success": wilson(np.sum(outcome == Outcome.SUCCESS), episodes),
        "collision": wilson(np.sum(outcome == Outcome.COLLISION), episodes),
    }
    by_seed = {scenario.seed: scenario for scenario in scenarios}
    return Sitting(score, [Failure(by_seed[path["seed"]], path) for path in keeper.failures()])


def habits_of(policy: LearnedPolicy) -> Habits:
    """Read as a driver's are, from its drives in unseen halls and corridors."""
    robot = policy.robot
    scenarios = [kind(robot).scenario(seed) for kind in (Halls, Corridors) for seed in range(_SHOW_DRIVES)]
    simulator, rows = _simulator(scenarios, robot), []
    for tick in ticks(simulator, Pilot(policy, robot)):
        rows.append((simulator.episodes, tick.observation.ranges, tick.observation.velocity))
    episode, ranges, velocity = map(np.concatenate, zip(*rows, strict=True))
    velocity *= 1 - robot.slip  # a driver's is measured over the ground
    drives = [episode == number for number in range(len(scenarios))]
    return read_habits(
        [Driving(robot.period * np.arange(own.sum()), ranges[own], velocity[own]) for own in drives], robot
    )


def drives_through(teaching: Teaching, policy: LearnedPolicy, most: int) -> list[SceneDrive]:
    """In the takeovers' scenes first, and then in an even spread of the others."""
    plain = list(zip(teaching.plain_scenes, held_out(teaching.plain_scenes), strict=True))
    corrections = [(scene, np.zeros(len(scene.time), bool)) for scene in teaching.scenes if scene.takeover]
    spread = np.linspace(0, len(plain) - 1, np.clip(most - len(corrections), 0, len(plain))).astype(int)
    chosen = corrections + [plain[index] for index in spread]
    return [SceneDrive(scene, held, *_path_through(scene, policy)) for scene, held in chosen[:most]]


def _path_through(scene: Scene, policy: LearnedPolicy) -> tuple[Array, str]:
    if not (worlds := own_worlds([scene], policy.robot, None)):
        return np.zeros((0, 3)), "no room for its body"
    longest = max(map(worlds.scenario, range(20)), key=lambda scenario: scenario.time_limit)
    episodes, (trace,) = record(_simulator([longest], policy.robot), Pilot(policy, policy.robot))
    return trace.pose, Outcome(episodes.outcome[0]).name.lower()


def _simulator(scenarios: Sequence[Scenario], robot: Robot) -> Simulator:
    return Simulator(scenarios, robot, lidar="rude")
