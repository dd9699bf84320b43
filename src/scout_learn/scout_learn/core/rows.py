"""State with a row for each robot."""

import dataclasses
from typing import TypeVar

import numpy as np

from scout_learn.core.types import Array

_Self = TypeVar("_Self", bound="Rows")
_Items = TypeVar("_Items", bound="Items")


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


@dataclasses.dataclass
class Items(Rows):
    """Things of which each robot has any number, in flat arrays."""

    robot: Array  # (M,) its row

    def take(self: _Items, rows: Array) -> _Items:
        """Those of these robots, which are numbered anew."""
        numbers = np.full(max(self.robot.max(initial=0), rows.max(initial=0)) + 1, -1)
        numbers[rows] = np.arange(len(rows))
        robot = numbers[self.robot]
        return dataclasses.replace(self, robot=robot).only(robot >= 0)

    def only(self: _Items, which: Array) -> _Items:
        return type(self)(*[part[which] for part in vars(self).values()])

    def joined(self: _Items, others: _Items) -> _Items:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(others).values(), strict=True)))


def runs(starts: Array, ends: Array) -> Array:
    """The indices from each start up to its end, one run after another."""
    counts = ends - starts
    return np.repeat(ends - counts.cumsum(), counts) + np.arange(counts.sum())
