"""Learn to tell a blocked corridor from a clear one, from labelled bags or from the simulator."""

from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.file_kinds import DETECTOR, PLOT
from scout_learn.core.numerals import number
from scout_learn.core.settings import setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.report import next_steps
from scout_learn.report.commands import scout
from scout_learn.report.text import Block, NextStep, Summary, Table, cell, percent
from scout_learn.training.detector import DetectorSettings, fit_detector

_SOURCES = {
    "topic": "the bags' Bool topic",
    "csv": "the CSV of time intervals",
    "simulator": "the simulator, with this robot's profile",
}
_CONTENDERS = {
    "detector": "detector",
    "front_range": "rule: something is near ahead",
    "gap_width": "rule: no gap is wide enough",
    "always_clear": "rule: always clear",
}
_SHARES = {
    "recall": "blocked scans caught",
    "precision": "alarms that were right",
    "false_alarm_rate": "false alarms",
}


@dataclass(frozen=True, kw_only=True)
class Settings(DetectorSettings):
    IGNORED = ("command_topic", "pose_topic", "goal_source")

    out: Path = setting(Path("detector.npz"), "the detector file to write", writes=DETECTOR)
    plot: Path | None = setting(None, "a picture of the precision–recall curve to write", writes=PLOT)


def run(settings: Settings, progress: Progress = silent) -> Json:
    detector, curves = fit_detector(settings, progress)
    detector.save(settings.out)
    result = {"out": str(settings.out), **detector.provenance, "curves": curves}
    if settings.plot:
        from scout_learn.report import detection, figures

        figures.save(detection.precision_recall_figure(result), settings.plot)
    return result


def describe(result: Json, settings: Settings) -> Summary:
    test, simulated = result["test"], result["labels"] == "simulator"
    answer = (
        f"The detector catches {test['recall']:.1%} of the blocked scans, and raises a false alarm on "
        f"{test['false_alarm_rate']:.1%} of the clear ones, in "
        f"{'unseen simulated corridors' if simulated else 'the held-out end of the bags'}."
    )
    rows = [
        [
            _CONTENDERS[name],
            *(share and percent(share) for share in (scores[f"{key}_interval"] for key in _SHARES)),
            cell(scores.get("false_alarm_rate_at_recall_98"), ".1%"),
        ]
        for name, scores in {"detector": test, **result["baselines"]}.items()
    ]
    clear, blocked = test["confusion"]
    details: list[Block] = [
        f"Labels: {_SOURCES[result['labels']]}.",
        Table(
            "Beside simple rules, with 95% intervals",
            ["", *_SHARES.values(), "false alarms if set to catch 98%"],
            rows,
        ),
        Table(
            f"Held-out scans; it says blocked from a probability of {number(result['threshold'], 3)}",
            ["", "said clear", "said blocked"],
            [["was clear", *clear], ["was blocked", *blocked]],
        ),
        f"Wrote {result['out']}.",
    ]
    step = next_steps.evaluate_detector(settings.out, settings.robot)
    if settings.bags:
        score = scout("score", settings.out, *settings.bags, **next_steps.reading(settings))
        step = NextStep("see how often it says blocked in your bags", score)
    return Summary(answer, result["notes"], details, step)
