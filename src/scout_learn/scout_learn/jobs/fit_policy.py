"""Clone the driving in bags, and keep the model family that does best on held-out driving."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.features import Observation
from scout_learn.core.files import fingerprint
from scout_learn.core.records import Demonstrations
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Array, Json, Progress, silent
from scout_learn.jobs.inputs import check_outputs
from scout_learn.learn.splits import split_by_time
from scout_learn.logs.settings import BagSettings
from scout_learn.report.text import Block, Table

if TYPE_CHECKING:
    from scout_learn.learn.cloning import Candidate, Rows

_FEWEST_ROWS = 20
_CLOSE_CALL = 1.25  # families within this factor of the least validation error go on to drive
_CLEAR_LEAD = 0.02  # of the success rate, by which driving overrules that error
_GOALS = {
    "plan": "a look-ahead point on the bag's plan",
    "goal_pose": "the bag's goal_pose",
    "hindsight": "hindsight: where the robot was 1–3 m later",
    "none": "none: the policy drives from the scan alone",
}


@dataclass(frozen=True, kw_only=True)
class Settings(BagSettings):
    bags: tuple[Path, ...] = setting(REQUIRED, "bags, or folders of bags, to learn from", positional=True)
    out: Path = setting(Path("policy.npz"), "the policy file to write")
    test: tuple[Path, ...] = setting((), "bags to test on; by default, the last 30% of each bag's time")
    family: Literal["best", "linear", "lwlr", "trees", "network"] = setting("best", "the kind of model")
    rollouts: int = setting(100, "simulated corridors driven, if there are goals", low=0, high=10_000)
    refit: bool = setting(False, "after scoring, fit again with the test rows too")
    seed: int = setting(0, "seed of all that is random", low=0, high=2**31)


def run(settings: Settings, progress: Progress = silent) -> Json:
    from threadpoolctl import threadpool_limits

    from scout_learn.learn.cloning import FAMILIES, Cloner, held_out_scores
    from scout_learn.logs.bags import find_bags
    from scout_learn.logs.load import load_demonstrations

    check_outputs([settings.out], [*settings.bags, *settings.test, settings.robot or ""])
    tables, notes = load_demonstrations([*settings.bags, *settings.test], settings, progress)
    tested = set(find_bags(settings.test)) if settings.test else set()
    if both := tested & set(find_bags(settings.bags)):
        raise ScoutError(f"{min(both)}: is given both to learn from and to test on; leave it out of one")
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
    replace(policy, provenance=provenance).save(settings.out)
    return {
        "out": str(settings.out),
        **provenance,
        "beats_baselines": _beats_baselines(provenance),
        "notes": notes,
    }


def _rows(tables: list[Demonstrations]) -> "Rows":
    from scout_learn.learn.cloning import Rows

    def previous(table: Demonstrations) -> Array:
        starts = np.diff(table.episode, prepend=-1) != 0
        return np.where(starts[:, None], 0, np.roll(table.commands, 1, axis=0))

    return Rows(
        Observation.joined(table.observation for table in tables),
        np.concatenate([table.commands for table in tables]),
        np.concatenate([previous(table) for table in tables]),
    )


def _drive(
    candidates: list["Candidate"], table: Demonstrations, episodes: int, progress: Progress
) -> list[float]:
    """The leading families' success in validation corridors: a low error does not mean that one works."""
    if not episodes:
        return []
    from scout_learn.sim.corridors import Corridors
    from scout_learn.sim.practice import Practice
    from scout_learn.sim.simulator import Outcome

    practice = Practice(
        Corridors(table.robot), table.robot, routed_share=float(table.goal_source != "goal_pose")
    )
    least = min(candidate.error for candidate in candidates)
    leaders = [candidate for candidate in candidates[:2] if candidate.error <= _CLOSE_CALL * least]
    success: list[float] = []
    for leader in leaders:
        progress("Driving the best in simulation", len(success) / len(leaders))
        success.append(practice.validate(range(episodes), leader.policy).rate(Outcome.SUCCESS))
    progress("Driving the best in simulation", 1)
    return success


def _beats_baselines(scores: Json) -> bool:
    """On steering, against those that could drive: repeating the last command never starts or turns."""
    rivals = [rival for name, rival in scores["baselines"].items() if name != "repeat_last"]
    return all(scores["test"]["angular"]["rmse"] < rival["angular"]["rmse"] for rival in rivals)


def describe(result: Json) -> Iterator[Block]:
    yield from result["notes"]
    yield f"Goals: {_GOALS[result['goal_source']]}."
    yield Table(
        "Model families, on validation",
        ["family", "sectors", "error over the mean's", "simulated corridors reached"],
        [
            [f["name"], f["sectors"], f["error"], None if f["success"] is None else f"{f['success']:.0%}"]
            for f in result["families"]
        ],
    )
    scored = {result["family"]: result["test"], "the same, scan blanked": result["scan_blanked"]}
    scored |= {f"baseline: {name.replace('_', ' ')}": scores for name, scores in result["baselines"].items()}
    yield Table(
        f"On {result['rows']['test']} held-out scans",
        ["model", "speed RMSE (m/s)", "speed R²", "steering RMSE (rad/s)", "steering MAE", "steering R²"],
        [
            [
                name,
                *(s["linear"][key] for key in ("rmse", "r2")),
                *(s["angular"][key] for key in ("rmse", "mae", "r2")),
            ]
            for name, s in scored.items()
        ],
    )
    if not result["beats_baselines"]:
        yield "No model steers better than the baselines. Record longer, more varied drives before using it."
    elif result["scan_blanked"]["angular"]["rmse"] < 1.05 * result["test"]["angular"]["rmse"]:
        yield "It steers as well with the scan blanked, so it has not learnt to use the lidar."
    yield f"Wrote {result['out']}" + (", fitted again with the held-out scans." if result["refit"] else ".")
