"""What stands and walks in each robot's world, in flat arrays as the kernels take them."""

from collections.abc import Sequence

import numpy as np

from scout_learn.core.rows import runs
from scout_learn.core.types import Array
from scout_learn.sim.engine.people import standing
from scout_learn.sim.worlds.scenario import Scenario


class Shapes:
    """`spans` (robots, 3, 2) says where each robot's walls, circles and people begin and end.

    People are also their robot's last circles.
    """

    spans: Array

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self.walls = np.concatenate([s.walls for s in scenarios], dtype=float)
        self.circles = np.concatenate([part for s in scenarios for part in (s.circles, standing(s.people))])
        lanes = np.concatenate([s.people for s in scenarios])
        self.people = np.hstack([lanes, np.zeros((len(lanes), 2))])  # as `walk` takes them
        self._index(
            np.array([(len(s.walls), len(s.circles) + len(s.people), len(s.people)) for s in scenarios])
        )

    def keep(self, rows: Array) -> None:
        self.spans = self.spans[rows]

    def put(self, rows: Array, other: "Shapes") -> None:
        """These robots get the other's shapes."""
        own, new = (self.walls, self.circles, self.people), (other.walls, other.circles, other.people)
        self.spans[rows] = other.spans + [[len(part)] for part in own]
        self.walls, self.circles, self.people = (
            np.concatenate(parts).take(runs(*span), axis=0)
            for *parts, span in zip(own, new, self.spans.transpose(1, 2, 0), strict=True)
        )
        self._index(self.spans[..., 1] - self.spans[..., 0])

    def _index(self, counts: Array) -> None:
        ends = counts.cumsum(axis=0)
        self.spans, self.most_people = np.stack([ends - counts, ends], axis=2), int(counts[:, 2].max())
        self.people[:, 7] = runs(ends[:, 1] - counts[:, 2], ends[:, 1])
