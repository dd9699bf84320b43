"""The plain clone: a model that copies the bags, chosen by driving where it has goals."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import fingerprint
from scout_learn.core.models.features import Observation
from scout_learn.core.models.policy import LearnedPolicy
from scout_learn.core.records import Demonstrations
from scout_learn.core.settings import BaseSettings, seed_setting, setting
from scout_learn.core.types import Array, Json, Progress
from scout_learn.learn.choice import choose
from scout_learn.learn.cloning import FAMILIES, Candidate, Cloner, Rows, held_out_scores
from scout_learn.learn.splits import split_scans

if TYPE_CHECKING:
    from scout_learn.sim.worlds.scenario import Split

Family = Literal["best", "linear", "lwlr", "trees", "network"]


@dataclass(frozen=True, kw_only=True)
class CloneSettings(BaseSettings):
    family: Family = setting("best", "the kind of model", common=True)
    rollouts: int = setting(100, "simulated corridors driven, to choose and to score", low=0, high=10_000)
    refit: bool = setting(False, "after scoring, fit again with the test rows too")
    seed: int = seed_setting()


def clone(
    tables: dict[Path, Demonstrations],
    tested: set[Path],
    settings: CloneSettings,
    notes: list[str],
    progress: Progress,
) -> LearnedPolicy:
    """Scored on the `tested` bags or, with none, on the end of each. `notes` may say why rows are few."""
    try:
        split = split_scans(*(t.time for t in tables.values()), tested=[path in tested for path in tables])
    except ScoutError as error:
        raise ScoutError(
            f"{error} ({notes[0] if notes else '`scout inspect` says what was lost'})"
        ) from error
    rows, first = _rows(list(tables.values())), next(iter(tables.values()))
    train, test = (rows.take(side) for side in split)
    cloner = Cloner(first.robot, first.goal_source != "none", settings.seed)
    families = tuple(FAMILIES) if settings.family == "best" else (settings.family,)
    with threadpool_limits(1):
        candidates = cloner.validate(families, train, progress)
        failed = (
            _failures(candidates, settings.rollouts, progress) if cloner.goal and settings.rollouts else {}
        )
        # The best copy comes first, so it is kept unless another clearly drives better.
        best = next(c for c in candidates if not failed or c.family == choose(failed))
        policy = cloner.finish(best, train)
        provenance = {
            "family": best.family,
            "goal_source": first.goal_source,
            "rows": {"train": len(train.commands), "test": len(test.commands)},
            "families": [
                {"name": c.family, "sectors": c.policy.features.sectors, "error": c.error}
                | {"success": 1 - float(failed[c.family].mean()) if failed else None}
                for c in sorted(candidates, key=lambda c: c is not best)
            ],
            **held_out_scores(policy, train, test),
            "refit": settings.refit,
            "seed": settings.seed,
            "data": {str(path): fingerprint(path) for path in tables},
        }
        if settings.refit:
            policy = cloner.fit(best.family, policy.features.sectors, rows)
    return replace(policy, provenance=provenance)


def drive_corridors(policy: LearnedPolicy, episodes: int, split: "Split" = "test") -> Json:
    """The policy's entry in what `scout evaluate` gives by default for this many episodes."""
    from scout_learn.evaluation.conditions import Conditions
    from scout_learn.evaluation.trial import NamedPolicy, Trial

    trial, named = (
        Trial(Conditions(episodes=episodes), policy.robot, split),
        [NamedPolicy("the clone", policy)],
    )
    return trial.result(named, [trial.run(named, seeds) for seeds in trial.chunks()])["policies"][0]


def _failures(candidates: list[Candidate], episodes: int, progress: Progress) -> dict[str, Array]:
    """Which validation corridors each family fails in: a low error does not mean that it drives."""
    failed: dict[str, Array] = {}
    for family, _, policy in candidates:
        progress("Driving each in simulation", len(failed) / len(candidates))
        failed[family] = (
            np.array(drive_corridors(policy, episodes, "validation")["runs"]["outcome"]) != "success"
        )
    progress("Driving each in simulation", 1)
    return failed


def _rows(tables: list[Demonstrations]) -> Rows:
    """Commands are cut to the robot's limits, as a pilot would cut them."""

    def previous(table: Demonstrations) -> Array:
        starts = np.diff(table.episode, prepend=-1) != 0
        return np.where(starts[:, None], 0, np.roll(table.commands, 1, axis=0))

    limits = tables[0].robot.limits
    return Rows(
        Observation.joined(table.observation for table in tables),
        np.concatenate([table.commands for table in tables]).clip(-limits, limits),
        np.concatenate([previous(table) for table in tables]).clip(-limits, limits),
    )
