"""What stands in each robot's world, in flat arrays as the kernels take them."""

from collections.abc import Sequence

import numpy as np

from scout_learn.core.rows import runs
from scout_learn.core.types import Array
from scout_learn.sim.worlds.scenario import Scenario


class Shapes:
    """`spans` (robots, 2, 2) says where each robot's walls and circles begin and end."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self.walls = np.concatenate([s.walls for s in scenarios], dtype=float)
        self.circles = np.concatenate([s.circles for s in scenarios], dtype=float)
        self.spans = spans_of(np.array([(len(s.walls), len(s.circles)) for s in scenarios]))

    def keep(self, rows: Array) -> None:
        self.spans = self.spans[rows]

    def put(self, rows: Array, other: "Shapes") -> None:
        """These robots get the other's shapes."""
        own, new = (self.walls, self.circles), (other.walls, other.circles)
        self.spans[rows] = other.spans + [[len(part)] for part in own]
        self.walls, self.circles = (
            np.concatenate(parts).take(runs(*span), axis=0)
            for *parts, span in zip(own, new, self.spans.transpose(1, 2, 0), strict=True)
        )
        self.spans = spans_of(self.spans[..., 1] - self.spans[..., 0])


def spans_of(counts: Array) -> Array:
    """From how many walls and circles (robots, 2) each robot has."""
    ends = counts.cumsum(axis=0)
    return np.stack([ends - counts, ends], axis=2)
