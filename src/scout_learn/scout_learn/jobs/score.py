"""Play bags through a policy or a detector in shadow, and say why it would have done what."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from scout_learn.core.control.pilot import Pilot, load_pilot, watching_pilot
from scout_learn.core.control.safety import SafetySettings
from scout_learn.core.models.detector import load_detector
from scout_learn.core.models.model_file import kind_of
from scout_learn.core.numerals import counted
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import ROBOT_HELP, load_robot
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.core.user.policy import is_user_policy
from scout_learn.logs.settings import BagSettings
from scout_learn.report import next_steps
from scout_learn.report.commands import scout
from scout_learn.report.text import NextStep, Summary, Table

_FEW_FAULTS = 0.01  # share of the scans


@dataclass(frozen=True, kw_only=True)
class Settings(SafetySettings, BagSettings):
    IGNORED = ("command_topic", "applied_topic", "pose_topic", "label_topic", "command_hold")

    model: Path = setting(REQUIRED, "a policy's or a detector's model file, or module:name", positional=True)
    bags: tuple[Path, ...] = setting(REQUIRED, "bags, or folders of bags", positional=True)
    robot: str | None = setting(None, f"{ROBOT_HELP}; by default, the model's own", common=True)
    detector: Path | None = setting(None, "a detector's model file, to run beside the policy")


def run(settings: Settings, progress: Progress = silent) -> Json:
    from scout_learn.evaluation.shadow import count_reasons
    from scout_learn.logs.each_bag import for_each_bag

    outcomes = for_each_bag(partial(count_reasons, _pilot(settings)), settings.bags, settings, progress)
    bags = [{"path": str(path), **_shares(counts)} for path, (counts, _) in outcomes.results.items()]
    total = sum((counts for counts, _ in outcomes.results.values()), Counter[Reason]())
    failures = [f"{path}: the policy failed: {why}" for path, (_, why) in outcomes.results.items() if why]
    return {"model": str(settings.model), **_shares(total), "bags": bags, "notes": outcomes.notes + failures}


def _is_detector(model: Path) -> bool:
    return not is_user_policy(model) and kind_of(model) == "detector"


def _pilot(settings: Settings) -> Pilot:
    if not _is_detector(settings.model):
        safety = settings.only(SafetySettings)
        return load_pilot(settings.model, settings.detector, settings.robot, safety, live=False)
    detector = load_detector(settings.model)
    return watching_pilot(detector, load_robot(settings.robot or detector.robot, detector.robot))


def _shares(counts: Counter[Reason]) -> Json:
    scans = counts.total()
    return {
        "scans": scans,
        "reasons": {str(reason): count / scans for reason, count in counts.most_common()},
        "sensor_faults": sum(count for reason, count in counts.items() if reason.is_sensor_fault) / scans,
    }


def describe(result: Json, settings: Settings) -> Summary:
    answer = (
        f"{result['model']} would have stopped for its sensors on {result['sensor_faults']:.1%} "
        f"of {counted(result['scans'], 'scan')}."
    )
    explanations = {str(reason): reason.explanation for reason in Reason}
    rows = [[f"{share:.1%}", explanations[name]] for name, share in result["reasons"].items()]
    details = [Table("What it would have said", ["scans", "reason"], rows)]
    if len(result["bags"]) > 1:
        rows = [[bag["path"], bag["scans"], f"{bag['sensor_faults']:.1%}"] for bag in result["bags"]]
        details.append(Table("By bag", ["bag", "scans", "stopped for its sensors"], rows))
    if result["sensor_faults"] > _FEW_FAULTS:
        step = NextStep(
            "find the cause in the bags", scout("inspect", *settings.bags, **next_steps.reading(settings))
        )
    elif _is_detector(settings.model):
        step = next_steps.evaluate_detector(settings.model, settings.robot)
    else:
        step = next_steps.run_in_shadow(settings.model, settings.robot)
    return Summary(answer, result["notes"], details, step)
