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
from scout_learn.report import next_steps, outcomes
from scout_learn.report.inspection import GOALS
from scout_learn.report.text import Block, Summary, Table, cell
from scout_learn.training.plain_clone import CloneSettings, clone, drive_corridors

_BASELINES = {
    "mean": "the average command",
    "repeat_last": "the last command again",
    "steer_to_goal": "straight for the goal",
}


@dataclass(frozen=True, kw_only=True)
class Settings(CloneSettings, BagSettings):
    IGNORED = ("pose_topic", "label_topic")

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


def describe(result: Json, settings: Settings) -> Summary:
    corridors, steering = result["corridors"], result["test"]["angular"]["rmse"]
    answer = (
        f"The clone steers within {steering:.2f} rad/s of its driver on held-out scans, but has not driven."
    )
    step = next_steps.evaluate_beside_dwa(settings.out)
    drives_well = corridors and corridors["success"]["rate"] >= next_steps.DRIVES_WELL
    if corridors:
        answer = outcomes.sentence("The clone", corridors, "unseen corridor")
    if corridors and not drives_well and result["goal_source"] != "none":
        purpose = "let it practise, since a clone never learns to recover from its own mistakes"
        step = next_steps.learn_from(settings.bags, settings, purpose)
    details: list[Block] = [
        f"It has {GOALS[result['goal_source']]}.",
        *_tables(result),
        f"Wrote {result['out']}" + (", fitted again with the held-out scans." if result["refit"] else "."),
    ]
    return Summary(answer, [*result["notes"], *([] if drives_well else _advice(result))], details, step)


def _tables(result: Json) -> Iterator[Table]:
    yield Table(
        "The kinds of model that were tried; the first was kept",
        ["model", "sees", "error, if always guessing the average is 100%", "corridors reached"],
        [
            [
                family["name"],
                f"{family['sectors']} directions" if family["sectors"] else "the nearest hit",
                f"{family['error']:.0%}",
                cell(family["success"], ".0%"),
            ]
            for family in result["families"]
        ],
    )
    scored = {"the clone": result["test"], "the clone, with its lidar blanked": result["scan_blanked"]}
    scored |= {f"baseline: {_BASELINES[name]}": scores for name, scores in result["baselines"].items()}
    yield Table(
        f"Typical error (RMSE) against the driver's commands, on {result['rows']['test']:,} held-out scans",
        ["", "speed (m/s)", "steering (rad/s)"],
        [
            [name, *(f"{one[axis]['rmse']:.3f}" for axis in ("linear", "angular"))]
            for name, one in scored.items()
        ],
    )


def _advice(result: Json) -> Iterator[str]:
    """For a clone that has not shown that it drives. One that has may well steer in its own way."""
    if not result["beats_baselines"]:
        yield "It steers no more like its driver than the baselines do. Record longer, more varied drives."
    elif result["scan_blanked"]["angular"]["rmse"] < 1.05 * result["test"]["angular"]["rmse"]:
        yield "It steers as well with its lidar blanked, so it has not learnt to use it."
