"""One offline HTML file, with no script: the answer, what to do next, the pictures, and then the tables."""

import base64
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure

from scout_learn import __version__
from scout_learn.core.files import atomic
from scout_learn.core.portable import relative_to
from scout_learn.report.figures import COLOURS, png
from scout_learn.report.playback import Playback
from scout_learn.report.text import Block, Summary


class Picture(NamedTuple):
    figure: Figure
    caption: str


class Exhibit(NamedTuple):
    """A section of pictures. Those in one list are laid out side by side."""

    title: str
    items: Sequence[str | Picture | list[Picture] | list[Playback]]


def write_page(
    path: Path,
    title: str,
    summary: Summary,
    exhibits: Sequence[Exhibit],
    reproduction: Sequence[Block] = (),
    home: Path | None = None,
) -> None:
    """`home` is the folder that the page is to be moved to, if `path` is a draft's."""
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"kind": lambda item: type(item).__name__, "png": png, "data_url": _data_url}
    sections = [*exhibits, ("The numbers", summary.details), ("To reproduce", reproduction)]
    summary, sections = relative_to(home or path.parent, (summary, sections))
    html = environment.get_template("page.html").render(
        title=title,
        summary=summary,
        sections=sections,
        version=__version__,
        colours=COLOURS,
        new_id=count().__next__,
    )
    with atomic(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="backslashreplace")


def _data_url(image: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(image).decode()}"
