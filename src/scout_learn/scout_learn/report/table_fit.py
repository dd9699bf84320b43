"""Where a table's fit goes wrong: residuals for a number, the confusion matrix for a label."""

import numpy as np
from matplotlib.figure import Figure

from scout_learn.core.errors import printable
from scout_learn.core.types import Array, Json
from scout_learn.report.figures import COLOURS, new_figure

_MOST_POINTS = 5000
_MOST_WRITTEN_CLASSES = 15


def residual_figure(result: Json, truth: Array, predicted: Array, held_out: Array) -> Figure:
    figure = new_figure(10, 4)
    by_value, by_row = figure.subplots(1, 2, sharey=True)
    for name, side, colour in ("training", ~held_out, COLOURS[0]), ("held out", held_out, COLOURS[1]):
        rows = np.flatnonzero(side)[:: 1 + len(truth) // _MOST_POINTS]
        if len(rows):
            style = {"s": 8 if len(truth) > 200 else 25, "color": colour, "alpha": 0.6, "linewidths": 0}
            by_value.scatter(predicted[rows], (truth - predicted)[rows], **style)
            by_row.scatter(rows + 1, (truth - predicted)[rows], label=name, **style)
    for axes in by_value, by_row:
        axes.axhline(0, color="black", linewidth=0.8)
    by_value.set(xlabel=f"predicted {printable(result['target'])}", ylabel="measured − predicted")
    by_row.set(xlabel="row")
    by_row.legend()
    figure.suptitle(f"Residuals of {printable(result['model'])}")
    return figure


def confusion_figure(result: Json) -> Figure:
    names, counts = list(map(printable, result["test"]["classes"])), np.array(result["test"]["confusion"])
    figure = new_figure(6.5, 5.5)
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the true class")
    if len(names) <= _MOST_WRITTEN_CLASSES:
        axes.set_xticks(range(len(names)), [name[:25] for name in names], rotation=30, ha="right")
        axes.set_yticks(range(len(names)), [name[:25] for name in names])
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour)
    axes.set(xlabel="predicted", ylabel=f"true {printable(result['target'])}", title=result["model"])
    return figure
