"""Clone the driving in bags, and keep the model family that does best on held-out driving."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.errors import ScoutError
from scout_learn.core.file_kinds import POLICY
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.learn.leakage import check_unseen
from scout_learn.logs.settings import BagSettings
from scout_learn.report import roaming
from scout_learn.report.text import Block, Table, percent
from scout_learn.training.plain_clone import CloneSettings, clone, drive_corridors

_DRIVES_WELL = 0.9  # share of corridors reached
_GOALS = {
    "plan": "a look-ahead point on the bag's plan",
    "goal_pose": "the bag's goal_pose",
    "hindsight": "hindsight: where the robot was 1–3 m later",
    "none": "none: the policy drives from the scan alone",
}


@dataclass(frozen=True, kw_only=True)
class Settings(CloneSettings, BagSettings):
    bags: tuple[Path, ...] = setting(REQUIRED, "bags, or folders of bags, to learn from", positional=True)
    out: Path = setting(Path("policy.npz"), "the policy file to write", writes=POLICY)
    test: tuple[Path, ...] = setting((), "bags to test on; by default, the last 30% of each bag's time")


def run(settings: Settings, progress: Progress = silent) -> Json:
    from scout_learn.logs.formats.bags import find_bags
    from scout_learn.logs.load import load_demonstrations

    tables, notes = load_demonstrations([*settings.bags, *settings.test], settings, progress)
    learnt, held = ({bag.resolve() for bag in find_bags(paths)} for paths in (settings.bags, settings.test))
    tested = {path for path in tables if path.resolve() in held}
    if tested:
        scans = {path: table.observation.ranges for path, table in tables.items()}
        check_unseen(
            {path: scans[path] for path in scans if path.resolve() in learnt},
            {path: scans[path] for path in tested},
        )
    elif settings.test:
        raise ScoutError(f"no test bag can be used: {'; '.join(notes)}")
    policy = clone(tables, tested, settings, notes, progress)
    policy.save(settings.out)
    provenance, corridors = policy.provenance, None
    if settings.rollouts:
        progress("Driving the clone", 0)
        corridors = drive_corridors(policy, settings.rollouts)
        del corridors["runs"], corridors["failures"]
        progress("Driving the clone", 1)
    return {
        "out": str(settings.out),
        **provenance,
        "beats_baselines": _beats_baselines(provenance),
        "corridors": corridors,
        "notes": notes,
    }


def _beats_baselines(scores: Json) -> bool:
    """On steering, against those that could drive: repeating the last command never starts or turns."""
    rivals = [rival for name, rival in scores["baselines"].items() if name != "repeat_last"]
    return all(scores["test"]["angular"]["rmse"] < rival["angular"]["rmse"] for rival in rivals)


def describe(result: Json) -> Iterator[Block]:
    yield from result["notes"]
    yield f"Goals: {_GOALS[result['goal_source']]}."
    yield Table(
        "Model families, on validation",
        ["family", "sectors", "error over the mean's", "corridors reached"],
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
    if corridors := result["corridors"]:
        yield from roaming.blocks([(result["family"], corridors)])
        yield roaming.sentence(corridors | {"name": "It"}) or (
            f"It reaches the goal in {percent(corridors['success'])} of {corridors['episodes']:,} unseen "
            f"corridors, and collides in {percent(corridors['collision'])}."
        )
    if not corridors or corridors["success"]["rate"] < _DRIVES_WELL:
        yield from _advice(result)
    yield f"Wrote {result['out']}" + (", fitted again with the held-out scans." if result["refit"] else ".")


def _advice(result: Json) -> Iterator[str]:
    """For a clone that has not shown that it drives. One that has may well steer in its own way."""
    if not result["beats_baselines"]:
        yield "It steers no more like its driver than the baselines do. Record longer, more varied drives."
    elif result["scan_blanked"]["angular"]["rmse"] < 1.05 * result["test"]["angular"]["rmse"]:
        yield "It steers as well with the scan blanked, so it has not learnt to use the lidar."
    if result["corridors"] and result["goal_source"] != "none":
        yield "A clone never learns to recover from its own mistakes; `scout learn` practises that."
