"""What other thresholds would make of the detector and of the hand rules."""

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from scout_learn.core.types import Json
from scout_learn.report.figures import COLOURS, new_figure


def trade_off_figure(result: Json) -> Figure:
    figure = new_figure(10, 4)
    by_events, by_scans = figure.subplots(1, 2)
    scores = {"detector": result["test"], **result["baselines"]}
    for (name, curve), colour in zip(result["curves"].items(), COLOURS, strict=False):
        events = scores[name]["events"]
        by_events.plot(curve["flagged"], curve["false_stops"], color=colour, label=name.replace("_", " "))
        by_events.plot(events["flagged"]["rate"], events["false_stops"], "o", color=colour)
        by_scans.plot(curve["recall"], curve["precision"], color=colour)
        by_scans.plot(scores[name]["recall"], scores[name]["precision"], "o", color=colour)
    kilometres = result["test"]["events"]["kilometres"]
    by_events.set_yscale("symlog", linthresh=1, linscale=0.3)
    by_events.yaxis.set_major_formatter(ScalarFormatter())
    by_events.set(xlabel="share of blockages flagged in time", xlim=(0.5, 1.01), ylim=(0, None))
    by_events.set_ylabel(f"false stops in {kilometres:.2g} km" if kilometres else "false stops")
    by_events.set_title("Held-out drives; dots are the chosen thresholds")
    by_events.legend()
    by_scans.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02), title="Scan by scan")
    return figure
