"""Settings written as the command that gives them."""

import os
from itertools import count
from pathlib import Path
from typing import Any

from scout_learn.core.settings import BaseSettings, declarations
from scout_learn.core.types import Json
from scout_learn.report.text import Command


def scout(command: str, /, *arguments: Any, **settings: Any) -> Command:
    return Command(["scout", *command.split(), *map(_argument, arguments), *flags(settings)])


def again(command: str, settings: BaseSettings, /, **changes: Any) -> Command:
    """The command that `settings` came from, with `changes`."""
    values, arguments = given(settings) | changes, []
    for name, declared in declarations(type(settings)).items():
        if declared.positional and name in values:
            value = values.pop(name)
            arguments += value if isinstance(value, list) else [value]
    return scout(command, *arguments, **values)


def given(settings: BaseSettings) -> Json:
    """The settings that are not at their defaults."""
    values, declared = settings.as_json(), declarations(type(settings))
    return {name: values[name] for name in declared if getattr(settings, name) != declared[name].default}


def flags(settings: Json) -> list[str]:
    words = []
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif value not in (None, ""):
            for text in map(str, value if isinstance(value, list) else [value]):
                words += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return words


def unused(name: str | Path, outside: tuple[Path, ...] = ()) -> Path:
    """`name`, or else `name-2` and so on: a command that Scout suggests must replace nothing.

    It is moved up out of any of the input folders `outside`.
    """
    path = Path(name)
    for folder in outside:
        if path.resolve().is_relative_to(folder.resolve()):
            path = Path(os.path.relpath(folder.resolve().parent), path.name)
    names = (path.with_stem(f"{path.stem}-{index}") if index > 1 else path for index in count(1))
    return next(free for free in names if not os.path.lexists(free))


def _argument(value: Any) -> str:
    """A file's name must not be taken for a flag."""
    return f"./{value}" if str(value).startswith("-") else str(value)
