"""Takes this machine's absolute paths out of whatever is saved, so that it can be moved or sent on."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

# From a slash that starts a word to the next such slash: a path, and any words that follow it.
_MENTION = re.compile(r"""(?<![^\s'"(=])/(?:\S|\s(?![\s'"(]*/))+""")


def relative_path(path: Path, folder: Path) -> Path:
    """The way from `folder` to `path`, which holds even where either lies behind a link."""
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))


def relative_to(folder: Path, value: Any) -> Any:
    """Text, or JSON or tuples that hold it, with each absolute path in it made relative to `folder`."""
    return _with_paths(value, lambda path: relative_path(path, folder))


def without_folders(value: Any) -> Any:
    """The same, but relative to the folder that all its paths share, wherever it is saved."""
    folders: list[Path] = []

    def note(path: Path) -> Path:
        folders.append(path.parent.resolve())
        return path

    _with_paths(value, note)
    return relative_to(Path(os.path.commonpath(folders)), value) if folders else value


def _with_paths(value: Any, move: Callable[[Path], Path]) -> Any:
    if isinstance(value, str) and "/" in value:
        return _MENTION.sub(lambda mention: _moved(mention[0], move), value)
    if isinstance(value, dict):
        return {_with_paths(key, move): _with_paths(item, move) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))([_with_paths(item, move) for item in value])
    return value


def _moved(text: str, move: Callable[[Path], Path]) -> str:
    """The path is the longest start of `text` that exists. That finds its end, and spares a topic's name."""
    for end in reversed([*(found.start() for found in re.finditer(r"""[/\s:;,.'")]""", text)), len(text)]):
        with suppress(OSError):
            if (start := text[:end].rstrip("/")) and Path(start).exists():
                return str(move(Path(start))) + text[len(start) :]
    return text
