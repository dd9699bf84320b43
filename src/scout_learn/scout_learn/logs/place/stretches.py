"""A run is cut into stretches, and each is mapped by itself, so that drift has no room to build up."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scout_learn.core.geometry import between, compose, to_world
from scout_learn.core.robot import Robot
from scout_learn.core.scene import distance_along
from scout_learn.core.types import Array
from scout_learn.logs.align.commands import is_under_way
from scout_learn.logs.align.series import stretches
from scout_learn.logs.place.mapping import RESOLUTION, Grid, draw_map
from scout_learn.logs.place.own_map import OwnMap
from scout_learn.logs.place.quality import fidelity
from scout_learn.logs.place.runs import FEWEST_SCANS, Run
from scout_learn.logs.place.tracking import Track

SHORTEST, _USUAL_LENGTH = 1.0, 10.0  # m driven
_SMALLEST_BODY, _BODY_WITHIN = 0.08, 0.5  # m from the base origin
_POOR = 0.8  # fidelity
_NEW_VIEW = np.array([0.02, 0.02, 2.0])  # m, rad or s after which a scan tells the map something new


@dataclass(frozen=True)
class Stretch:
    """Scans from a standstill would outvote the rest and flatter the map: few are drawn, and none judge."""

    run: Run
    body: Array  # (points, 2) that the robot surely covers
    own_map: OwnMap | None

    @property
    def rows(self) -> Array:
        return self.run.rows

    @cached_property
    def track(self) -> Track:
        """In the odom frame as it stood at the first scan."""
        _, track, odometry, timing, _ = self.run
        first = odometry.at(track.sweeps.time[:1] + timing.offset) if odometry else np.zeros(3)
        return replace(track, poses=compose(first, between(track.poses[0], track.poses)))

    @cached_property
    def grid(self) -> Grid:
        track = self.track
        rates = np.column_stack([np.abs(track.velocities()), np.ones(len(self.rows))]) / _NEW_VIEW
        views = np.cumsum(rates.max(axis=1) * np.gradient(track.sweeps.time)).astype(int)
        mapped = np.flatnonzero(~track.held_out)
        drawn = track.take(mapped[np.diff(views[mapped], prepend=-1) > 0])
        grid = draw_map(drawn.rays(), to_world(drawn.poses[:, None], self.body))
        return (self.own_map.fill_in(grid, self.rows, track.poses) if self.own_map else grid).cropped()

    @cached_property
    def judged(self) -> tuple[Array, Array]:
        """The held-out scans' ranges (scans, beams), as measured and as the grid gives them back."""
        rays = self.track.take(self.track.held_out & is_under_way(self.track.velocities())).rays()
        return rays.ranges, self.grid.cast(rays)

    @property
    def fidelity(self) -> float:
        return fidelity(*self.judged)

    def parts(self, count: int) -> list["Stretch"]:
        """Of equal length."""
        along = distance_along(self.run.track.poses)
        number = np.minimum(along * count // along[-1], count - 1)
        runs = map(self.run.take, stretches(np.diff(number, prepend=0)))
        return [replace(self, run=run) for run in runs if len(run.rows) >= FEWEST_SCANS]

    def mended(self) -> list["Stretch"]:
        """Itself or, if it is poor, its halves: one slip of the matching then spoils only a part."""
        if self.fidelity < _POOR and distance_along(self.track.poses)[-1] > 2 * SHORTEST:
            return [part for half in self.parts(2) for part in half.mended()]
        return [self]


def cut(run: Run, robot: Robot | None, own_map: OwnMap | None = None) -> list[Stretch]:
    """Stretches of equal length. `robot` is None if its body is unknown."""
    metres = distance_along(run.track.poses)[-1]
    if metres < SHORTEST:
        return []
    across = np.arange(-_BODY_WITHIN, _BODY_WITHIN, RESOLUTION / 2)
    x, y = np.meshgrid(across, across)
    inside = robot.clearance(x, y) < -RESOLUTION if robot else np.hypot(x, y) < _SMALLEST_BODY
    whole = Stretch(run, np.column_stack([x[inside], y[inside]]), own_map)
    return whole.parts(max(round(metres / _USUAL_LENGTH), 1))
