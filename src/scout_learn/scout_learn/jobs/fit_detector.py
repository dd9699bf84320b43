"""Learn to tell a blocked corridor from a clear one, from labelled bags or from the simulator."""

from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.file_kinds import DETECTOR, PLOT
from scout_learn.core.numerals import counted, number
from scout_learn.core.settings import setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.report import next_steps
from scout_learn.report.commands import scout
from scout_learn.report.text import Block, NextStep, Summary, Table, cell, percent, spanned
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
    plot: Path | None = setting(None, "a picture to write, of what other thresholds would do", writes=PLOT)


def run(settings: Settings, progress: Progress = silent) -> Json:
    detector, curves = fit_detector(settings, progress)
    detector.save(settings.out)
    result = {"out": str(settings.out), **detector.provenance, "curves": curves}
    if settings.plot:
        from scout_learn.report import detection, figures

        figures.save(detection.trade_off_figure(result), settings.plot)
    return result


def describe(result: Json, settings: Settings) -> Summary:
    test, simulated = result["test"], result["labels"] == "simulator"
    contenders, events = {"detector": test, **result["baselines"]}, test["events"]
    way = f" in {number(events['kilometres'], 2)} km" if events["kilometres"] else ""
    answer = (
        f"The detector flags {events['flagged']['rate']:.1%} of {counted(events['blockages'], 'blockage')} "
        f"in time, with {counted(events['false_stops'], 'false stop')}{way}, in "
        f"{'unseen simulated corridors' if simulated else 'the held-out end of the bags'}."
    )
    by_events = [[_CONTENDERS[name], *_event_cells(scores["events"])] for name, scores in contenders.items()]
    by_scans = [
        [
            _CONTENDERS[name],
            *(share and percent(share) for share in (scores[f"{key}_interval"] for key in _SHARES)),
            cell(scores["false_alarm_rate_at_recall_98"], ".1%"),
        ]
        for name, scores in contenders.items()
    ]
    clear, blocked = test["confusion"]
    details: list[Block] = [
        f"Labels: {_SOURCES[result['labels']]}.",
        Table(
            "Beside simple rules, with 95% intervals",
            ["", "blockages flagged in time", "false stops", "in a km", "false stops if set to flag 98%"],
            by_events,
        ),
        Table("Scan by scan", ["", *_SHARES.values(), "false alarms if set to catch 98%"], by_scans),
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


def _event_cells(events: Json) -> list[str | int]:
    rate = events["false_stops_per_km"]
    per_km = spanned(rate["rate"], rate["low"], rate["high"], ".1f")
    return [percent(events["flagged"]), events["false_stops"], per_km, events["false_stops_at_recall_98"]]
