"""The scans of the last seconds: what the next one should look like, and which ground was seen free."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.rows import Rows
from scout_learn.core.sensing.odometry import change_of_frame
from scout_learn.core.sensing.scan import BINS, bin_of
from scout_learn.core.types import Array

SPACING = 0.5  # s between the scans kept
DUE_AFTER = SPACING - 0.02  # so that jitter in the stamps does not put one off by a scan
KEPT = 12


@dataclass
class Views(Rows):
    """A ring of binned scans. A slot that holds none is NaN."""

    ranges: Array  # (N, kept, BINS)
    filled: Array  # the same, with the remembered hits filled in
    poses: Array  # (N, kept, 3)
    turn_rates: Array  # (N, kept)
    newest: Array  # (N,) slot
    count: Array  # (N,) views since the ring was last cleared
    age: Array  # (N,) s since the newest

    @classmethod
    def start(cls, robots: int) -> "Views":
        ranges, poses = np.full((robots, KEPT, BINS), np.nan, np.float32), np.full((robots, KEPT, 3), np.nan)
        return cls(
            ranges,
            ranges.copy(),
            poses,
            np.zeros((robots, KEPT)),
            np.zeros(robots, int),
            np.zeros(robots, int),
            np.full(robots, SPACING),
        )

    def due(self, dt: float | Array) -> Array:
        """Lets time pass, and gives the rows whose next view is due."""
        self.age += dt
        return np.flatnonzero(self.age > DUE_AFTER)

    def add(self, rows: Array, ranges: Array, filled: Array, poses: Array, turn_rates: Array) -> None:
        self.newest[rows], self.age[rows] = (self.newest[rows] + 1) % KEPT, 0
        self.count[rows] += 1
        slots = rows, self.newest[rows]
        self.ranges[slots], self.filled[slots] = ranges[rows], filled[rows]
        self.poses[slots], self.turn_rates[slots] = poses[rows], turn_rates[rows]

    def clear(self, rows: Array) -> None:
        self.ranges[rows] = self.filled[rows] = self.poses[rows] = np.nan
        self.age[rows], self.count[rows] = SPACING, 0

    def slots(self, rows: Array, back: Array) -> Array:
        """Where the views are that lie this far `back` from the newest."""
        return (self.newest[rows] - back) % KEPT

    def towards(self, rows: Array, back: Array, points: Array, pose: Array) -> tuple[Array, Array]:
        """What the views this far `back` (N, K) measured towards each point (N,), and how far off it lay.

        The ranges (3, N, K) are those of its bin and the one to each side. The points are seen from `pose`.
        """
        rows = rows[:, None]
        slots = self.slots(rows, back)
        turn, shift = change_of_frame(pose[rows], self.poses[rows, slots])
        seen = points[:, None] * turn + shift
        return self.ranges[rows, slots, (bin_of(seen) + np.arange(-1, 2)[:, None, None]) % BINS], np.abs(seen)

    def saw_free(self, rows: Array, points: Array, pose: Array, robot: Robot) -> Array:
        """Whether some view looked past each point, or the body stood on it. They are seen from `pose`."""
        turn, shift = change_of_frame(pose[rows, None], self.poses[rows])
        seen = points[:, None] * turn + shift
        ranges = self.filled[rows[:, None], np.arange(KEPT), bin_of(seen)]
        # Slack for odometry's drift. Given where the robot stands, it would let it creep on for ever.
        slack = np.minimum(0.1 * np.abs(shift), 0.01)
        return ((ranges > np.abs(seen)) | (robot.clearance(seen.real, seen.imag) < slack)).any(axis=1)
