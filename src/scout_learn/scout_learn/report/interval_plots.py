"""Rates, scores and gaps with their 95% intervals."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scout_learn.core.errors import printable
from scout_learn.core.portable import without_folders
from scout_learn.core.types import Json
from scout_learn.report import verdicts
from scout_learn.report.figures import COLOURS, new_figure
from scout_learn.report.outcomes import OUTCOME_HEADINGS

_WIDTH = 5.4  # inches; still legible when a phone shrinks it


def rates_plot(labelled: Sequence[tuple[str, Json]]) -> Figure:
    """Success and collision rates of evaluated policies."""
    figure = _figure(len(labelled))
    panels = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2), gridspec_kw={"wspace": 0.1})
    waited = any(policy.get("waited", {}).get("rate") for _, policy in labelled)
    headings = OUTCOME_HEADINGS | {"completed": "reached the goal, or rightly waited"}
    for axes, outcome in zip(panels, ("completed" if waited else "success", "collision"), strict=True):
        for row, (_, policy) in enumerate(labelled):
            if policy[outcome]:
                _interval(axes, row, policy[outcome]["rate"], policy[outcome])
            else:
                axes.text(
                    0.5, row, "not known", ha="center", va="center", transform=axes.get_yaxis_transform()
                )
        _rows(axes, [label for label, _ in labelled], headings[outcome], rates=True)
    return figure


def scores_plot(verdict: Json) -> Figure:
    """Each seed's score above its candidate's mean."""
    sides = verdict["candidates"]
    figure = _figure(len(sides), row_height=0.7)
    axes = figure.add_subplot()
    for row, side in enumerate(sides):
        heights = row - np.linspace(0.15, 0.35, side["n"])  # staggered, so that equal scores all show
        axes.plot(side["scores"], heights, "o", color=_colour(row), alpha=0.45, markersize=4, mew=0)
        _interval(axes, row + 0.08, side["mean"], side, _colour(row))
    _rows(axes, verdicts.labels(verdict), "success rate" if verdict["rates"] else "score", verdict["rates"])
    return figure


def gaps_plot(verdict: Json) -> Figure:
    """Each challenger's lead over A, against the band of gaps too small to matter."""
    contests = verdict["contests"]
    figure = _figure(len(contests))
    axes = figure.add_subplot()
    axes.axvspan(-verdict["min_effect"], verdict["min_effect"], color="#e4e8eb", zorder=0)
    axes.axvline(0, color="#56616b", linewidth=1)
    for row, contest in enumerate(contests):
        _interval(axes, row, contest["difference"], contest, _colour(row + 1))
    labels = [f"{contest['challenger']} − A" for contest in contests]
    _rows(axes, labels, f"gap in {'success rate' if verdict['rates'] else 'score'}", verdict["rates"])
    return figure


def _figure(rows: int, row_height: float = 0.45) -> Figure:
    return new_figure(_WIDTH, 0.75 + row_height * rows)


def _colour(row: int) -> str:
    return COLOURS[row % len(COLOURS)]


def _interval(axes: Axes, row: float, centre: float, interval: Json, colour: str | None = None) -> None:
    colour = colour or _colour(int(row))
    if interval["low"] is not None:
        axes.plot([interval["low"], interval["high"]], [row, row], "|-", color=colour, linewidth=2)
    axes.plot(centre, row, "o", color=colour)


def _rows(axes: Axes, labels: Sequence[str], measure: str, rates: bool) -> None:
    labels = [printable(label) for label in without_folders(labels)]
    short = [label if len(label) <= 40 else f"{label[:12]}…{label[-27:]}" for label in labels]
    axes.set_yticks(range(len(labels)), [textwrap.fill(label, 22) for label in short])
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=measure)
    axes.locator_params(axis="x", nbins=4)
    if rates:
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    axes.grid(axis="x", color="#e4e8eb")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
