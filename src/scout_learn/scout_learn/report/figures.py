"""What every plot shares."""

import io
import warnings
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from scout_learn.core.file_kinds import PICTURE_NOTE
from scout_learn.core.files import atomic
from scout_learn.core.types import Json

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def new_figure(width: float, height: float) -> Figure:
    matplotlib.rcParams["text.parse_math"] = False  # names from users' files stay text
    warnings.filterwarnings("ignore", "Glyph .* missing from")  # it would print the character itself
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def save(figure: Figure, path: Path) -> None:
    with atomic(path) as draft:
        note: Json = {"pil_kwargs": {"comment": PICTURE_NOTE}} if path.suffix.lower() == ".jpg" else {}
        figure.savefig(draft, **note)


def png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png")
    return stream.getvalue()
