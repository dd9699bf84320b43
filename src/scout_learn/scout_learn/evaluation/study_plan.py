"""A study's YAML file: the recipes, the test, and the rule that names a winner."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from scout_learn.core.errors import ScoutError, suggest
from scout_learn.core.files import read_yaml
from scout_learn.core.settings import BaseSettings, declarations, setting
from scout_learn.core.types import Json
from scout_learn.evaluation.conditions import Conditions, SimulationSettings
from scout_learn.evaluation.inputs import relocated
from scout_learn.stats.contest import Rule
from scout_learn.stats.verdict import LETTERS

_VERSION = 1
_SECTIONS = ("train", "recipes", "test")
_Settings = TypeVar("_Settings", bound=BaseSettings)


@dataclass(frozen=True, kw_only=True)
class Header(Rule):
    version: int = setting(_VERSION, "of the file's format", low=1, high=_VERSION)
    seeds: int = setting(8, "times that each recipe is trained", low=1, high=1000)


class Plan(NamedTuple):
    """Paths are absolute."""

    header: Header
    recipes: dict[str, SimulationSettings]
    test: Conditions


def read_plan(path: Path, recipe_type: type[SimulationSettings]) -> Plan:
    """`recipe_type` declares the settings of a training."""
    values = read_yaml(path)
    try:
        return _plan(values, path.parent, recipe_type)
    except ScoutError as error:
        raise ScoutError(f"{path}: {error}") from error


def _plan(values: Json, folder: Path, recipe_type: type[SimulationSettings]) -> Plan:
    known = [*declarations(Header), *_SECTIONS]
    for name in values:
        if name not in known:
            raise ScoutError(f"unknown setting {name!r}; {suggest(name, known)}")
    shared, own, test = (_group(name, values.pop(name, "")) for name in _SECTIONS)
    header = Header.parse(values)
    if not 2 <= len(own) <= len(LETTERS):
        raise ScoutError(f"recipes: holds {len(own)}; name from 2 to {len(LETTERS)}, each with its settings")
    _parsed(recipe_type, "train", shared, folder)
    recipes = {name: _parsed(recipe_type, name, shared | _group(name, own[name]), folder) for name in own}
    for name in ("world", "robot"):
        used = {getattr(recipe, name) for recipe in recipes.values()}
        if not test.get(name):
            if len(used) > 1:
                raise ScoutError(f"the recipes differ in their {name}; say under `test:` which to test with")
            test[name] = used.pop()
    return Plan(header, recipes, _parsed(Conditions, "test", test, folder))


def _group(name: str, values: Any) -> Json:
    if values not in ("", "~", "null") and not isinstance(values, dict):
        raise ScoutError(f"{name}: expected indented lines of 'key: value' below it")
    return dict(values) if isinstance(values, dict) else {}


def _parsed(kind: type[_Settings], name: str, values: Json, folder: Path) -> _Settings:
    try:
        if "seed" in values:
            raise ScoutError("the study chooses the seeds; remove `seed`, and set `seeds` or --seed")
        return relocated(kind.parse(values), lambda path: (folder / path).resolve())
    except ScoutError as error:
        raise ScoutError(f"{name}: {error}") from error
