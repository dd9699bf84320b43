"""State with a row for each robot."""

import dataclasses
from typing import TypeVar

import numpy as np

from scout_learn.core.types import Array

_Self = TypeVar("_Self", bound="Rows")


@dataclasses.dataclass
class Rows:
    """A dataclass whose fields are arrays with a row for each robot, or other such records."""

    def take(self: _Self, rows: Array) -> _Self:
        """The same record for only these robots."""
        return type(self)(
            **{
                name: part.take(rows) if isinstance(part, Rows) else part[rows]
                for name, part in vars(self).items()
            }
        )


def runs(starts: Array, ends: Array) -> Array:
    """The indices from each start up to its end, one run after another."""
    counts = ends - starts
    return np.repeat(ends - counts.cumsum(), counts) + np.arange(counts.sum())
