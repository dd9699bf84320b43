"""Does the same work on each of many bags. One bad bag is named and skipped, and the rest go on."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import MEGABYTE
from scout_learn.core.robot import load_robot
from scout_learn.core.types import Progress
from scout_learn.logs.formats.bags import Bag, find_bags, open_bag
from scout_learn.logs.settings import BagSettings
from scout_learn.workers import in_order

_WORTH_A_PROCESS = 100 * MEGABYTE  # less is read before a process has started
_MOST_PROCESSES = 8
_Result = TypeVar("_Result")


@dataclass
class Outcomes(Generic[_Result]):
    results: dict[Path, _Result] = field(default_factory=dict)  # in the order given
    errors: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on bags that were skipped or damaged


def for_each_bag(
    work: Callable[[Bag, BagSettings], _Result],
    paths: Iterable[Path],
    settings: BagSettings,
    progress: Progress,
) -> Outcomes[_Result]:
    """Large bags are read side by side. It is an error if none gives a result."""
    bags = find_bags(paths)
    if not bags:
        raise ScoutError("no bag was given; name a bag, or a folder of bags")
    for path in bags:
        if not path.exists():
            raise ScoutError(f"{path}: no such file or folder; check the path")
    if settings.robot:
        load_robot(settings.robot)  # a wrong name is no fault of the bags'
    outcomes = Outcomes[_Result]()
    tasks = [partial(_attempt, work, settings.only(BagSettings), bag) for bag in bags]
    for path, attempt in zip(bags, in_order(tasks, _workers(bags), "Reading bags", progress), strict=True):
        if isinstance(attempt, str):
            outcomes.errors[path] = attempt
            outcomes.notes.append(f"skipped {attempt}")
        else:
            outcomes.results[path], problems = attempt
            outcomes.notes += [f"{path}: {problem}" for problem in problems]
    if not outcomes.results:
        first, *others = outcomes.errors.values()
        raise ScoutError(first + (f" (nor can the other {len(others)} be used)" if others else ""))
    return outcomes


def _workers(bags: list[Path]) -> int:
    sizes = [sum(file.stat().st_size for file in [bag, *bag.glob("*")] if file.is_file()) for bag in bags]
    return 1 if sum(sizes) - max(sizes) < _WORTH_A_PROCESS else min(os.cpu_count() or 1, _MOST_PROCESSES)


def _attempt(
    work: Callable[[Bag, BagSettings], _Result], settings: BagSettings, path: Path
) -> tuple[_Result, list[str]] | str:
    try:
        with open_bag(path) as bag, np.errstate(invalid="ignore", over="ignore"):  # bags hold any bits
            return work(bag, settings), bag.problems
    except ScoutError as error:
        return str(error)
