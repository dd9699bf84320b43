"""A picture of each bag: where the robot went, what it was told, and what it saw."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scout_learn.core.errors import ScoutError, printable
from scout_learn.core.sensing.scan import BIN_ANGLES
from scout_learn.core.types import Array
from scout_learn.logs.inspection import Sketch
from scout_learn.report.figures import COLOURS, new_figure

_MOST_BAGS = 40


def check_count(bags: int) -> None:
    if bags > _MOST_BAGS:
        raise ScoutError(f"one plot holds at most {_MOST_BAGS} bags, not {bags}; name fewer")


def draw(sketches: dict[str, Sketch]) -> Figure:
    figure = new_figure(13, 4 * len(sketches))
    rows = figure.subfigures(len(sketches), 1, squeeze=False)[:, 0]
    for row, (name, sketch) in zip(rows, sketches.items(), strict=True):
        row.suptitle(printable(name), fontweight="bold")
        layout = [["path", "speed", "scan"], ["path", "turn", "scan"]]
        axes = row.subplot_mosaic(layout, width_ratios=[2, 3, 2])
        _path(axes["path"], sketch.paths)
        _commands(axes["speed"], axes["turn"], sketch.commands)
        _scan(axes["scan"], sketch)
    return figure


def _path(axes: Axes, paths: list[Array]) -> None:
    axes.set(title="Path by odometry, from ●", xlabel="x, m", ylabel="y, m")
    axes.set_aspect("equal", adjustable="datalim")
    for poses in paths:
        axes.plot(poses[:, 0], poses[:, 1], "-o", markevery=[0], color=COLOURS[0], linewidth=1, markersize=5)
    if not paths:
        _absent(axes, "no odometry")


def _commands(speed: Axes, turn: Axes, commands: Array) -> None:
    speed.set(title="Commands as sent", ylabel="speed, m/s")
    turn.set(xlabel="time, s", ylabel="turn rate, rad/s")
    for column, axes in enumerate((speed, turn), start=1):
        axes.plot(commands[:, 0], commands[:, column], ".", color=COLOURS[column - 1], markersize=3)
        if not len(commands):
            _absent(axes, "no commands")


def _scan(axes: Axes, sketch: Sketch) -> None:
    """Seen from above with the heading up the page, so that a wrong mount shows at a glance."""
    title = "A scan, as a model sees it" if sketch.robot else "A scan; the mount is unknown"
    axes.set(title=title, xlabel="to the right, m", ylabel="ahead, m")
    axes.set_aspect("equal", adjustable="datalim")
    if sketch.scan is None:
        _absent(axes, "no scans")
        return
    seen = np.isfinite(sketch.scan)
    ranges, angles = sketch.scan[seen], BIN_ANGLES[seen]
    axes.plot(-ranges * np.sin(angles), ranges * np.cos(angles), ".", color=COLOURS[0], markersize=4)
    length = max(0.3, 0.25 * ranges.max(initial=0))
    axes.arrow(0, 0, 0, length, width=length / 20, color=COLOURS[1], length_includes_head=True)
    axes.annotate(" heading" if sketch.robot else " lidar's x", (0, length), color=COLOURS[1])


def _absent(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color="grey", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])
