"""Settings declared once: the flag, the YAML key and the ROS parameter all come from the field."""

import dataclasses
import math
import numbers
import os
import types
import typing
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from scout_learn.core.errors import ScoutError, suggest
from scout_learn.core.file_kinds import Kind
from scout_learn.core.files import read_yaml
from scout_learn.core.types import Json

REQUIRED: Any = dataclasses.MISSING
_TRUTH = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}
_NOUNS = {float: "a number", int: "a whole number", bool: "true or false", str: "text", Path: "a path"}

_type_hints = cache(typing.get_type_hints)
_Self = TypeVar("_Self", bound="BaseSettings")


def setting(
    default: Any,
    help: str,
    *,
    unit: str = "",
    low: float = -math.inf,
    high: float = math.inf,
    positional: bool = False,
    common: bool = False,
    writes: Kind | Mapping[str, Kind] | None = None,
) -> Any:
    """Declare a field of a `BaseSettings` dataclass. Bounds are inclusive.

    `common` says that most users need it, so that `--help` shows it first.
    `writes` makes it an output: the kind of file, or for a folder the kind of each thing in it.
    """
    metadata = {"help": help, "unit": unit, "low": low, "high": high, "positional": positional}
    return dataclasses.field(default=default, metadata=metadata | {"common": common, "writes": writes})


def seed_setting() -> Any:
    return setting(0, "seed of all that is random", low=0, high=2**31)


class Declared(NamedTuple):
    """One setting, as the command line, the nodes and the docs see it."""

    name: str
    kind: Any  # the annotation, less any `| None`
    optional: bool
    default: Any
    help: str
    unit: str
    low: float
    high: float
    positional: bool
    common: bool
    writes: Kind | Mapping[str, Kind] | None

    @property
    def required(self) -> bool:
        return self.default is REQUIRED

    def about(self, *notes: str) -> str:
        """Its help, with its unit and any notes."""
        brackets = "; ".join(filter(None, [self.unit, *notes]))
        return f"{self.help} ({brackets})" if brackets else self.help


def declarations(cls: type) -> dict[str, Declared]:
    hints = _type_hints(cls)
    declared = {}
    for field in dataclasses.fields(cls):
        kind = hints[field.name]
        optional = typing.get_origin(kind) in (typing.Union, types.UnionType)
        kind = typing.get_args(kind)[0] if optional else kind
        declared[field.name] = Declared(field.name, kind, optional, field.default, **field.metadata)
    return declared


def within_bounds(cls: type, values: Mapping[str, float]) -> Json:
    """Measured values, held to what each setting allows."""
    declared = declarations(cls)
    return {name: min(max(value, declared[name].low), declared[name].high) for name, value in values.items()}


@dataclasses.dataclass(frozen=True, kw_only=True)
class BaseSettings:
    """Checks types and bounds on construction. Subclasses are frozen, keyword-only dataclasses."""

    # Inherited settings that change nothing here. They are taken, so that commands can share their flags,
    # but `--help` leaves them out.
    IGNORED: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name, declared in declarations(type(self)).items():
            value = getattr(self, name)
            if value is not None or not declared.optional:
                object.__setattr__(self, name, _checked(value, declared.kind, declared))

    @classmethod
    def parse(cls: type[_Self], values: Mapping[str, Any]) -> _Self:
        """Build from flags, YAML or JSON, where a number may arrive as text."""
        known = declarations(cls)
        for name in values:
            if name not in known:
                raise ScoutError(f"unknown setting {name!r}; {suggest(name, known)}")
        for name, declared in known.items():
            if declared.required and name not in values:
                raise ScoutError(f"{name} is missing: {declared.help}")
        return cls(**{name: _parsed(value, known[name].kind, known[name]) for name, value in values.items()})

    @classmethod
    def read(cls: type[_Self], path: Path, adapt: Callable[[Json], Json] = dict) -> _Self:
        """From a YAML file, whose values first pass through `adapt`."""
        values = read_yaml(path)
        try:
            return cls.parse(adapt(values))
        except ScoutError as error:
            raise ScoutError(f"{path}: {error}") from error

    def as_json(self) -> Json:
        return {name: _plain(getattr(self, name)) for name in declarations(type(self))}

    def only(self, cls: type[_Self]) -> _Self:
        """The settings that `cls` declares, with the values they have here."""
        return cls(**{name: getattr(self, name) for name in declarations(cls)})


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, BaseSettings):
        return value.as_json()
    return str(value) if isinstance(value, Path) else value


def _parsed(value: Any, kind: Any, declared: Declared) -> Any:
    """Interpret text by the declared type. What cannot be interpreted is left for `_checked` to refuse."""
    if declared.optional and value in (None, "", "~", "null"):
        return None
    if typing.get_origin(kind) is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_parsed(item, typing.get_args(kind)[0], declared) for item in items)
    if isinstance(value, Mapping) and isinstance(kind, type) and issubclass(kind, BaseSettings):
        try:
            return kind.parse(value)
        except ScoutError as error:
            raise ScoutError(f"{declared.name}: {error}") from error
    if not isinstance(value, str):
        return value
    if kind is bool:
        return _TRUTH.get(value.lower(), value)
    if kind in (int, float):
        try:
            return int(value) if value.isdigit() else float(value.replace("−", "-"))
        except ValueError:
            return value
    return value


def _checked(value: Any, kind: Any, declared: Declared) -> Any:
    name, arguments = declared.name, typing.get_args(kind)
    if typing.get_origin(kind) is tuple:
        if not isinstance(value, list | tuple):
            raise ScoutError(f"{name} must be a list, not {value!r:.80}")
        if arguments[-1] is not Ellipsis and len(value) != len(arguments):
            raise ScoutError(f"{name} needs {len(arguments)} values, not {len(value)}")
        return tuple(_checked(item, arguments[0], declared) for item in value)
    if typing.get_origin(kind) is Literal:
        if value not in arguments:
            raise ScoutError(f"{name} cannot be {value!r:.80}; {suggest(str(value), arguments)}")
        return value
    if kind is Path and isinstance(value, str | os.PathLike):
        return Path(value).expanduser()
    if kind in (int, float) and isinstance(value, numbers.Real) and not isinstance(value, bool):
        return _checked_number(float(value) if kind is float else value, kind, declared)
    if kind in (int, float) or not isinstance(value, kind):
        hint = "; write it with a decimal point and no unit" if kind is float else ""
        raise ScoutError(f"{name} must be {_NOUNS.get(kind, 'a group of settings')}, not {value!r:.80}{hint}")
    return value


def _checked_number(value: Any, kind: type, declared: Declared) -> Any:
    name, low, high = declared.name, declared.low, declared.high
    if not math.isfinite(value) or kind(value) != value:
        raise ScoutError(f"{name} must be {_NOUNS[kind]}, not {value!r:.80}")
    if not low <= value <= high:
        bound = f"at least {low:g}" if value < low else f"at most {high:g}"
        raise ScoutError(f"{name} must be {f'{bound} {declared.unit}'.strip()}, not {value:g}")
    return kind(value)
