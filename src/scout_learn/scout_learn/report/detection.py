"""The detector's precision–recall curve, beside the hand rules'."""

from matplotlib.figure import Figure

from scout_learn.core.types import Json
from scout_learn.report.figures import COLOURS, new_figure


def precision_recall_figure(result: Json) -> Figure:
    figure = new_figure(6, 4)
    axes = figure.subplots()
    scores = {"detector": result["test"], **result["baselines"]}
    for (name, curve), colour in zip(result["curves"].items(), COLOURS, strict=False):
        axes.plot(curve["recall"], curve["precision"], color=colour, label=name.replace("_", " "))
        axes.plot(scores[name]["recall"], scores[name]["precision"], "o", color=colour)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.set_title("Held-out scans; dots are the chosen thresholds")
    axes.legend(loc="lower left")
    return figure
