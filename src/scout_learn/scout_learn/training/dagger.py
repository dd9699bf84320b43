"""The one recipe: the base policy practises against the expert, with one robot, in worlds of every kind."""

import math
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
from scout_learn.evaluation.conditions import Contents, SimulationSettings
from scout_learn.logs.settings import BagSettings
from scout_learn.sim.drivers.habits import NO_HABITS, Habits
from scout_learn.sim.handling import as_fitted
from scout_learn.training.rounds import run_rounds
from scout_learn.workers import chunked, in_order

if TYPE_CHECKING:
    from scout_learn.sim.rollout import Episodes
    from scout_learn.training.course import Course, Pupil
    from scout_learn.training.own_course import Teaching
    from scout_learn.training.practice import Practice

OUTCOMES = ("success", "collision", "timeout")
_CHUNK = 125  # validation episodes in one task
_WORLD_SHARE = 0.5  # of episodes, in a world that was asked for
_OWN_SHARE = 0.15  # of episodes, in the user's scenes; and as many again in those of takeovers


@dataclass(frozen=True, kw_only=True)
class Recipe(SimulationSettings):
    rounds: int = setting(10, "rounds of driving and fitting", low=1, high=1000, common=True)
    trials: int = setting(
        1, "rounds of trial and error for each of those; none with bags, a side or a room", low=0, high=100
    )
    episodes: int = setting(500, "episodes in a round, and in validation", low=1, high=100_000)
    noise: float = setting(0.4, "strength of the pushes injected while driving", low=0, high=3)
    hidden: tuple[int, ...] = setting((256, 192, 128), "widths of the network's layers", low=1, high=4096)
    bags: tuple[Path, ...] = setting(
        (), "drives whose robot, habits and places it learns, as `scout learn` does"
    )


def train(
    recipe: Recipe, progress: Progress = silent, workers: int = 1, asked: Habits = NO_HABITS
) -> LearnedPolicy:
    """The same policy for the same recipe, whatever the number of workers, validated in its world."""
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
    policy = practised(pupil, recipe, teaching, progress, workers)

    practice, chunks = _practice(recipe, pupil), chunked(range(recipe.episodes), _CHUNK)
    trials = [partial(practice.validate, seeds, policy) for seeds in chunks]
    trials.append(partial(practice.validate, chunks[0], GoToGoal(practice.robot)))
    *own, baseline = in_order(trials, workers, "Validating", progress)
    validation = [{"round": recipe.rounds, **_rates(own)}]
    scores = {"kept_round": recipe.rounds, "validation": validation, "baseline": _rates([baseline])}
    return replace(policy, provenance=policy.provenance | scores)


def practised(
    pupil: "Pupil", recipe: Recipe, teaching: "Teaching | None", progress: Progress, workers: int
) -> LearnedPolicy:
    from scout_learn.training.base_policy import HIDDEN, base_network
    from scout_learn.training.reinforcement import reinforced

    start = base_network(pupil) if recipe.hidden == HIDDEN else recipe.hidden
    course = _course(recipe, pupil, teaching)
    network, rows = run_rounds(course, start, recipe.rounds, recipe.seed, workers, progress)
    # Trial and error finds the quickest way, which would wear off a driver's own.
    if recipe.trials and not (teaching or pupil.habits.keeps_a_lane or pupil.habits.room is not None):
        tried, rounds = _trial_course(recipe, pupil), recipe.trials * recipe.rounds
        network = reinforced(network, course, tried, rounds, recipe.seed, workers, progress)
    provenance = {
        "recipe": recipe.as_json(),
        "data": {str(bag): fingerprint(bag) for bag in teaching.places} if teaching else {},
        "notes": teaching.notes if teaching else [],
        "habits": {"driver": teaching and teaching.shown.as_json(), "taught": pupil.habits.as_json()},
        "rows": rows,
    }
    return replace(pupil.policy(network), provenance=provenance)


def _practice(recipe: Recipe, pupil: "Pupil") -> "Practice":
    from scout_learn.training.practice import Practice

    robot = pupil.stand_in()
    return Practice(
        recipe.practice_worlds(robot), robot, recipe.floor, recipe.twin(), recipe.lidar, pupil.habits
    )


def _course(recipe: Recipe, pupil: "Pupil", teaching: "Teaching | None") -> "Course":
    """Made-up worlds take the episodes that the user's own leave."""
    from scout_learn.sim.worlds.made_up import MadeUp
    from scout_learn.training.course import Course

    asked = _practice(recipe, pupil)
    scenes = teaching.worlds(asked.robot) if teaching else []
    shares = [(replace(asked, worlds=worlds), _OWN_SHARE) for worlds in scenes]
    if recipe.world != Recipe.world or recipe.only(Contents) != Contents():
        shares.append((asked, _WORLD_SHARE))
    own = [(practice, math.ceil(share * recipe.episodes)) for practice, share in shares]
    made_up = replace(asked, worlds=MadeUp(asked.robot, lanes=pupil.habits.side is not None))
    return Course(
        pupil, [(made_up, max(recipe.episodes - sum(count for _, count in own), 1)), *own], recipe.noise
    )


def _trial_course(recipe: Recipe, pupil: "Pupil") -> "Course":
    """Clutter takes the episodes that a world that was asked for leaves."""
    from scout_learn.sim.worlds.clutter import Clutter
    from scout_learn.training.course import Course

    asked = _practice(recipe, pupil)
    own = math.ceil(_WORLD_SHARE * recipe.episodes) * (recipe.world != Recipe.world)
    clutter = replace(asked, worlds=Clutter(asked.robot))
    return Course(pupil, [(clutter, recipe.episodes - own), (asked, own)], noise=0)


def _rates(parts: list["Episodes"]) -> Json:
    counts = np.bincount(np.concatenate([part.outcome for part in parts]), minlength=4)
    return {
        "episodes": int(counts.sum()),
        **dict(zip(OUTCOMES, (counts[1:] / counts.sum()).tolist(), strict=True)),
    }
