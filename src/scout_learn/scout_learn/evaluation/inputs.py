"""The files that a job's settings name."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from scout_learn.core.settings import BaseSettings

_Settings = TypeVar("_Settings", bound=BaseSettings)


def relocated(settings: _Settings, move: Callable[[Path], Path]) -> _Settings:
    """The same settings with every file and folder passed through `move`."""

    def moved(name: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(moved(name, item) for item in value)
        if (name == "world" and value != "corridor") or (name == "robot" and value and Path(value).suffix):
            return str(move(Path(value).expanduser()))
        return move(value) if isinstance(value, Path) else value

    return replace(settings, **{name: moved(name, value) for name, value in vars(settings).items()})


def files_of(settings: BaseSettings) -> list[Path]:
    found: list[Path] = []

    def note(path: Path) -> Path:
        found.append(path)
        return path

    relocated(settings, note)
    return found
