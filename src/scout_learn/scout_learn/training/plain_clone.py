"""The plain clone: the model family that copies the bags best, checked by driving where it has goals."""

from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import fingerprint
from scout_learn.core.models.features import Observation
from scout_learn.core.models.policy import LearnedPolicy
from scout_learn.core.records import Demonstrations
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array, Progress
from scout_learn.learn.cloning import FAMILIES, Candidate, Cloner, Rows, held_out_scores
from scout_learn.learn.splits import split_by_time

_FEWEST_ROWS = 20


_CLOSE_CALL = 1.25  # families within this factor of the least validation error go on to drive


_CLEAR_LEAD = 0.02  # of the success rate, by which driving overrules that error


@dataclass(frozen=True, kw_only=True)
class CloneSettings(BaseSettings):
    family: Literal["best", "linear", "lwlr", "trees", "network"] = setting("best", "the kind of model")
    rollouts: int = setting(100, "simulated corridors driven, if there are goals", low=0, high=10_000)
    refit: bool = setting(False, "after scoring, fit again with the test rows too")
    seed: int = setting(0, "seed of all that is random", low=0, high=2**31)


def clone(
    tables: dict[Path, Demonstrations],
    tested: set[Path],
    settings: CloneSettings,
    notes: list[str],
    progress: Progress,
) -> LearnedPolicy:
    """Scored on the `tested` bags or, with none, on the end of each. `notes` may say why rows are few."""
    held = [
        np.full(len(t.time), path in tested) if tested else split_by_time(t.time).test
        for path, t in tables.items()
    ]
    rows, is_test = _rows(list(tables.values())), np.concatenate(held)
    train, test = rows.take(~is_test), rows.take(is_test)
    if len(train.commands) < _FEWEST_ROWS or not len(test.commands):
        raise ScoutError(
            f"only {len(train.commands)} usable scans to learn from and {len(test.commands)} to test on; "
            f"{notes[0] if notes else 'record a longer drive, or see why with `scout inspect`'}"
        )
    first = next(iter(tables.values()))
    cloner = Cloner(first.robot, first.goal_source != "none", settings.seed)
    families = tuple(FAMILIES) if settings.family == "best" else (settings.family,)
    with threadpool_limits(1):
        candidates = cloner.validate(families, train, progress)
        driven = _drive(candidates, first, settings.rollouts, progress) if cloner.goal else []
        best = candidates[int(np.argmax(driven)) if driven and max(driven) > driven[0] + _CLEAR_LEAD else 0]
        policy = cloner.finish(best, train)
        provenance = {
            "family": best.family,
            "goal_source": first.goal_source,
            "rows": {"train": len(train.commands), "test": len(test.commands)},
            "families": [
                {"name": c.family, "sectors": c.policy.features.sectors, "error": c.error, "success": success}
                for c, success in zip_longest(candidates, driven)
            ],
            **held_out_scores(policy, train, test),
            "refit": settings.refit,
            "seed": settings.seed,
            "data": {str(path): fingerprint(path) for path in tables},
        }
        if settings.refit:
            policy = cloner.fit(best.family, policy.features.sectors, rows)
    return replace(policy, provenance=provenance)


def _rows(tables: list[Demonstrations]) -> Rows:
    def previous(table: Demonstrations) -> Array:
        starts = np.diff(table.episode, prepend=-1) != 0
        return np.where(starts[:, None], 0, np.roll(table.commands, 1, axis=0))

    return Rows(
        Observation.joined(table.observation for table in tables),
        np.concatenate([table.commands for table in tables]),
        np.concatenate([previous(table) for table in tables]),
    )


def _drive(
    candidates: list[Candidate], table: Demonstrations, episodes: int, progress: Progress
) -> list[float]:
    """The leading families' success in validation corridors: a low error does not mean that one works."""
    if not episodes:
        return []
    from scout_learn.sim.simulator import Outcome
    from scout_learn.sim.worlds.corridors import Corridors
    from scout_learn.sim.worlds.made_up import Rerouted
    from scout_learn.training.practice import Practice

    practice = Practice(
        Rerouted(Corridors(table.robot), table.robot, share=float(table.goal_source != "goal_pose")),
        table.robot,
    )
    least = min(candidate.error for candidate in candidates)
    leaders = [candidate for candidate in candidates[:2] if candidate.error <= _CLOSE_CALL * least]
    success: list[float] = []
    for leader in leaders:
        progress("Driving the best in simulation", len(success) / len(leaders))
        success.append(practice.validate(range(episodes), leader.policy).rate(Outcome.SUCCESS))
    progress("Driving the best in simulation", 1)
    return success
