"""Learn to tell a blocked corridor from a clear one, from labelled bags or from the simulator."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scout_learn.core.file_kinds import DETECTOR, PLOT
from scout_learn.core.settings import setting
from scout_learn.core.types import Json, Progress, silent
from scout_learn.report.text import Block, Table, percent
from scout_learn.training.detector import DetectorSettings, fit_detector

_SOURCES = {
    "topic": "the bags' Bool topic",
    "csv": "the CSV of time intervals",
    "simulator": "the simulator, with this robot's profile; the scores are for simulated corridors",
}


@dataclass(frozen=True, kw_only=True)
class Settings(DetectorSettings):
    out: Path = setting(Path("detector.npz"), "the detector file to write", writes=DETECTOR)
    plot: Path | None = setting(None, "a picture of the precision–recall curve to write", writes=PLOT)


def run(settings: Settings, progress: Progress = silent) -> Json:
    if settings.plot:
        from scout_learn.report import detection, figures

        figures.check_picture(settings.plot)
    detector, curves = fit_detector(settings, progress)
    detector.save(settings.out)
    result = {"out": str(settings.out), **detector.provenance, "curves": curves}
    if settings.plot:
        figures.save(detection.precision_recall_figure(result), settings.plot)
    return result


def describe(result: Json) -> Iterator[Block]:
    yield from result["notes"]
    yield f"Labels: {_SOURCES[result['labels']]}."
    rows = []
    for name, scores in {"detector": result["test"], **result["baselines"]}.items():
        equal = scores.get("false_alarm_rate_at_recall_98")
        shares = [scores[f"{key}_interval"] for key in ("recall", "precision", "false_alarm_rate")]
        rows.append(
            [
                name.replace("_", " "),
                *(share and percent(share) for share in shares),
                None if equal is None else f"{equal:.1%}",
            ]
        )
    columns = ["", "recall", "precision", "false alarms", "false alarms at 98% recall"]
    yield Table("On held-out scans, with 95% intervals", columns, rows)
    clear, blocked = result["test"]["confusion"]
    columns = ["", "said clear", "said blocked"]
    yield Table(
        f"At the threshold {result['threshold']:.3g}", columns, [["clear", *clear], ["blocked", *blocked]]
    )
    yield f"Wrote {result['out']}."
