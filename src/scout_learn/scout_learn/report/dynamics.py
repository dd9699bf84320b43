"""The ground truth and each dynamics model's trajectory over one held-out stretch."""

import numpy as np
from matplotlib.figure import Figure

from scout_learn.core.types import Json
from scout_learn.report.figures import COLOURS, new_figure


def trajectory_figure(result: Json) -> Figure:
    """From the result of `scout fit dynamics`."""
    figure = new_figure(7, 5)
    axes = figure.subplots()
    styles = [{"color": "black", "linewidth": 3}, {"color": "grey", "linestyle": "--"}]
    styles += [{"color": colour} for colour in COLOURS]
    for (name, path), style in zip(result["stretch"]["paths"].items(), styles, strict=False):
        x, y, _ = np.transpose(path)
        label = f"{name} (saved)" if name == result["saved"] else name
        axes.plot(x, y, label=label, marker="o", markevery=[-1], **style)  # type: ignore[arg-type]
    title = f"{result['stretch']['seconds']} s of held-out driving, open loop from the origin"
    axes.set(title=title, xlabel="ahead (m)", ylabel="left (m)")
    axes.set_aspect("equal", adjustable="datalim")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
