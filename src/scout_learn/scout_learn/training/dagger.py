"""Train a policy against the expert: from nothing, or from the base policy and a user's bags."""

from collections import deque
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scout_learn.core.files import fingerprint
from scout_learn.core.models.policy import LearnedPolicy
from scout_learn.core.robot import load_robot
from scout_learn.core.settings import setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.evaluation.conditions import SimulationSettings
from scout_learn.logs.settings import BagSettings
from scout_learn.sim.drivers.habits import NO_HABITS, Habits
from scout_learn.sim.handling import as_fitted
from scout_learn.training.rounds import run_rounds
from scout_learn.workers import chunked, in_order

if TYPE_CHECKING:
    from scout_learn.sim.rollout import Episodes
    from scout_learn.training.course import Course, Pupil
    from scout_learn.training.own_course import Teaching

OUTCOMES = ("success", "collision", "timeout")
_CHUNK = 125  # validation episodes in one task
_CANDIDATES = 3  # last rounds that compete in validation rollouts
_ROUTED_SHARE = 0.4  # of corridors, which get a route between random places, as on a map
_OWN_SHARE = 0.15  # of episodes, in the user's scenes; and as many again in those of takeovers


@dataclass(frozen=True, kw_only=True)
class Recipe(SimulationSettings):
    rounds: int = setting(36, "rounds of driving and fitting", low=1, high=1000, common=True)
    episodes: int = setting(500, "episodes in a round, and in validation", low=1, high=100_000)
    noise: float = setting(0.4, "strength of the pushes injected while driving", low=0, high=3)
    hidden: tuple[int, ...] = setting((256, 192, 128), "widths of the network's layers", low=1, high=4096)
    bags: tuple[Path, ...] = setting(
        (), "drives whose robot, habits and places it learns, as `scout learn` does"
    )


def train(
    recipe: Recipe, progress: Progress = silent, workers: int = 1, asked: Habits = NO_HABITS
) -> LearnedPolicy:
    """The best of the last rounds: the same policy for the same recipe, whatever the number of workers."""
    from scout_learn.sim.drivers.go_to_goal import GoToGoal
    from scout_learn.training.course import Pupil
    from scout_learn.training.own_course import Teaching

    if recipe.bags:
        teaching = Teaching.of(recipe.bags, BagSettings(robot=recipe.robot), asked, progress)
        pupil = teaching.pupil
    else:
        robot = load_robot(recipe.robot)
        teaching, pupil = None, Pupil(robot, NO_HABITS.overruled_by(asked, robot))
    if twin := recipe.twin():
        pupil = replace(pupil, robot=as_fitted(pupil.robot, twin))
    course = _course(recipe, pupil, teaching)
    policies = _last_rounds(course, recipe, teaching, progress, workers)

    practice, chunks = course.practices[0][0], chunked(range(recipe.episodes), _CHUNK)
    trials = [partial(practice.validate, seeds, policy) for policy in policies for seeds in chunks]
    trials.append(partial(practice.validate, chunks[0], GoToGoal(practice.robot)))
    results = in_order(trials, workers, "Validating", progress)
    *scores, baseline = (_rates(results[i : i + len(chunks)]) for i in range(0, len(results), len(chunks)))
    rounds = [
        {"round": number, **score} for number, score in enumerate(scores, recipe.rounds - len(scores) + 1)
    ]
    best = max(range(len(rounds)), key=lambda i: (scores[i]["success"] - scores[i]["collision"], i))
    choice = {"kept_round": rounds[best]["round"], "validation": rounds, "baseline": baseline}
    return replace(policies[best], provenance=policies[best].provenance | choice)


def train_as_shown(teaching: "Teaching", recipe: Recipe, progress: Progress, workers: int) -> LearnedPolicy:
    """The last round's policy, for a caller that tests it."""
    return _last_rounds(_course(recipe, teaching.pupil, teaching), recipe, teaching, progress, workers)[-1]


def _course(recipe: Recipe, pupil: "Pupil", teaching: "Teaching | None") -> "Course":
    from scout_learn.evaluation.worlds import open_worlds
    from scout_learn.sim.worlds.made_up import MadeUp, Rerouted
    from scout_learn.training.course import Course
    from scout_learn.training.practice import Practice

    robot = pupil.stand_in() if pupil.habits != NO_HABITS else pupil.robot
    worlds = open_worlds(recipe.world, robot)
    if recipe.world == "corridor":
        worlds = MadeUp(robot) if pupil.habits != NO_HABITS else Rerouted(worlds, robot, _ROUTED_SHARE)
    practice = Practice(worlds, robot, recipe.floor, recipe.twin(), recipe.lidar, pupil.habits)
    each = int(np.ceil(_OWN_SHARE * recipe.episodes))
    own = [
        (replace(practice, worlds=scenes), each) for scenes in (teaching.worlds(robot) if teaching else [])
    ]
    return Course(pupil, [(practice, max(recipe.episodes - each * len(own), 1)), *own], recipe.noise)


def _last_rounds(
    course: "Course", recipe: Recipe, teaching: "Teaching | None", progress: Progress, workers: int
) -> list[LearnedPolicy]:
    from scout_learn.training.base_policy import HIDDEN, base_network

    pupil = course.pupil
    start = base_network(pupil) if teaching and recipe.hidden == HIDDEN else recipe.hidden
    last = deque(run_rounds(course, start, recipe.rounds, recipe.seed, workers, progress), _CANDIDATES)
    provenance = {
        "recipe": recipe.as_json(),
        "data": {str(bag): fingerprint(bag) for bag in teaching.places} if teaching else {},
        "notes": teaching.notes if teaching else [],
        "habits": {"driver": teaching and teaching.shown.as_json(), "taught": pupil.habits.as_json()},
    }
    return [replace(pupil.policy(network), provenance=provenance | {"rows": rows}) for network, rows in last]


def _rates(parts: list["Episodes"]) -> Json:
    counts = np.bincount(np.concatenate([part.outcome for part in parts]), minlength=4)
    return {
        "episodes": int(counts.sum()),
        **dict(zip(OUTCOMES, (counts[1:] / counts.sum()).tolist(), strict=True)),
    }
