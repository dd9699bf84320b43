"""Drives with the truth about their blockages, and the stops that a pilot would make on them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from scout_learn.core.models.detector import PRIOR, Weighing, verdict
from scout_learn.core.types import Array

IN_TIME = 1.0  # m between the body and a blockage, by which it has to be flagged


class Looks(NamedTuple):
    """A row for each look at the way ahead, in order of time within each drive."""

    standing: Array  # (N, GRADES, AHEAD)
    seconds: Array  # (N,) since the last look
    metres: Array  # (N,) driven since then
    drive: Array  # (N,) changes where the pilot starts afresh
    group: Array  # (N,) episode or time block; rows within one are not independent
    blocked: Array  # (N,) bool
    definite: Array  # (N,) the other answer would be wrong
    warranted: Array  # (N,) a stop that begins here is no false one
    heeded: Array  # (N,) an alarm here would stop the robot
    blockage: Array  # (N,) the number of the one that a stop here would flag in time, or else -1

    @classmethod
    def joined(cls, parts: Iterable["Looks"]) -> "Looks":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Array | slice) -> "Looks":
        return Looks(*(column[rows] for column in self))

    @property
    def clear_kilometres(self) -> float:
        return float(self.metres[~self.warranted].sum()) / 1000

    def evidence(self, log_odds: Array) -> Array:
        """What a pilot would make of these log-odds (N, contenders)."""
        weighing, evidence = Weighing(), np.empty(log_odds.shape)
        for step, rows in enumerate(self._side_by_side()):
            before = evidence[rows - 1] if step else np.array(PRIOR)
            evidence[rows] = weighing.added(
                before, log_odds[rows], self.seconds[rows, None], self.metres[rows, None]
            )
        return evidence

    def peaks(self, probability: Array) -> Array:
        """For each blockage, the highest threshold that flags it in time; in rising order."""
        rows = self.blockage >= 0
        rows = rows if rows.any() else self.blocked  # a split has left it only the end of one
        numbers, blockage = np.unique(self.blockage[rows], return_inverse=True)
        peaks = np.zeros(len(numbers))
        np.maximum.at(peaks, blockage, (probability * self.heeded)[rows])
        return np.sort(peaks)

    def false_stops(self, probability: Array, thresholds: Array) -> Array:
        """How many there would be (K,), for probabilities (N, K or 1) and their thresholds (K,)."""
        alarmed, stops = np.zeros((len(probability), len(thresholds)), bool), np.zeros(len(thresholds), int)
        for step, rows in enumerate(self._side_by_side()):
            before = alarmed[rows - 1] & bool(step)
            alarmed[rows] = verdict(probability[rows], thresholds, before)
            begins = alarmed[rows] & ~(before & self.heeded[rows - 1, None])
            stops += begins[self.heeded[rows] & ~self.warranted[rows]].sum(axis=0)
        return stops

    def _side_by_side(self) -> Iterator[Array]:
        """The first row of every drive, then the second of those that have one, and so on."""
        starts = np.flatnonzero(np.diff(self.drive, prepend=np.nan))
        lengths = np.diff(starts, append=len(self.drive))
        return (starts[lengths > step] + step for step in range(lengths.max()))
