"""A result in words. The terminal, the nodes and the page all show the same `Summary`."""

import math
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from scout_learn.core.numerals import number


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def cells(self) -> list[list[str]]:
        return [[cell(value) for value in row] for row in self.rows]

    def __str__(self) -> str:
        return "\n".join([self.title, *(" | ".join(row) for row in [list(self.columns), *self.cells()])])


class Command(NamedTuple):
    """A line to copy into a shell."""

    words: Sequence[str]

    def __str__(self) -> str:
        return shlex.join(self.words)


class NextStep(NamedTuple):
    purpose: str  # an instruction, in lower case, that the command carries out or follows
    command: Command

    def __str__(self) -> str:
        return f"Next, {self.purpose}:\n  {self.command}"


Block = str | Table | Command | NextStep


class Summary(NamedTuple):
    """What every job's `describe` returns."""

    answer: str  # one sentence
    notes: Sequence[str]  # what a reader must know before acting on it
    details: Sequence[Block]
    next_step: NextStep

    def blocks(self) -> Iterator[Block]:
        yield from (self.answer, *self.notes, *self.details, self.next_step)

    def __str__(self) -> str:
        return "\n".join(map(str, self.blocks()))


def cell(value: Any, form: str = "") -> str:
    """A dash for no value. A float with no `form` loses its rounding noise, and keeps four figures."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    return number(round(value, 12)) if isinstance(value, float) and not form else format(value, form)


def percent(share: dict[str, float]) -> str:
    """A rate with its interval."""
    return f"{share['rate']:.1%} ({share['low']:.1%}–{share['high']:.1%})"


def spanned(value: float, low: float | None, high: float | None, form: str) -> str:
    """Any other figure with its interval, if it has one."""
    return cell(value, form) + ("" if low is None else f" ({cell(low, form)} to {cell(high, form)})")


def explained(r2: float | None) -> str:
    """R² as the share of the variation that a model explains. How far it is below zero tells nothing."""
    return "none" if r2 is not None and r2 <= 0 else cell(r2, ".1%")


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
