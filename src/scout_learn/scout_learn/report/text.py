"""A result in words: sentences and tables that the terminal, the nodes and the page all show."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def cells(self) -> list[list[str]]:
        return [[cell(value) for value in row] for row in self.rows]

    def __str__(self) -> str:
        return "\n".join([self.title, *(" | ".join(row) for row in [list(self.columns), *self.cells()])])


Block = str | Table


def cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def percent(share: dict[str, float]) -> str:
    """A rate with its interval."""
    return f"{share['rate']:.1%} ({share['low']:.1%}–{share['high']:.1%})"
