"""One offline HTML file: a sentence, then sections of text, tables and pictures."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from scout_learn import __version__
from scout_learn.core.files import atomic
from scout_learn.core.portable import relative_to
from scout_learn.report.figures import png
from scout_learn.report.text import Block, Table


class Picture(NamedTuple):
    image: Figure | bytes  # bytes are a PNG or a GIF
    caption: str = ""


class Command(NamedTuple):
    """A line to copy into a shell."""

    line: str


# A list of pictures is laid out side by side.
Item = Block | Figure | Picture | Command | list[Picture]


class Section(NamedTuple):
    title: str
    items: Iterable[Item]


def write_page(path: Path, title: str, sentence: str, sections: Iterable[Section]) -> None:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["data_url"] = _data_url
    content = [(section.title, [_tagged(item) for item in section.items]) for section in sections]
    sentence, content = relative_to(path.parent, (sentence, content))
    html = environment.get_template("page.html").render(
        title=title, sentence=sentence, sections=content, version=__version__
    )
    with atomic(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="backslashreplace")


def _tagged(item: Item) -> tuple[str, Any]:
    if isinstance(item, Figure):
        return "picture", Picture(item)
    kinds = {Table: "table", Picture: "picture", Command: "command", list: "gallery"}
    return kinds.get(type(item), "text"), item


def _data_url(image: Figure | bytes) -> str:
    data = image if isinstance(image, bytes) else png(image)
    return (
        f"data:image/{'gif' if data.startswith(b'GIF') else 'png'};base64,{base64.b64encode(data).decode()}"
    )
