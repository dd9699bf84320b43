"""The pilot's detector stage: weigh the evidence of a blockage, wait at one, and now and then look again."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.models.detector import PRIOR, Detector, verdict
from scout_learn.core.reasons import Reason
from scout_learn.core.rows import Rows
from scout_learn.core.sensing.hits import Hits
from scout_learn.core.sensing.memory import Memory
from scout_learn.core.sensing.senses import Senses
from scout_learn.core.sensing.standing import standing_ahead
from scout_learn.core.types import Array

LOOK_EVERY = 0.2  # s; scans closer together say little that is new
_FIRST_WAIT, _LONGER = 5.0, 3.0  # s until the first closer look, and how many times later the next one is
_CLOSER_LOOK = 1.0  # s
_CRAWL = np.array([0.3, 0.6])  # m/s and rad/s
_BEYOND_LEGS = 0.15  # m that a body may reach past what the lidar sees of it


@dataclass
class Lookout(Rows):
    evidence: Array  # (N,)
    probability: Array  # (N,) of a blockage, as of the last look
    since: Array  # (N,) s since then
    alarmed: Array  # (N,) the detector says blocked
    waited: Array  # (N,) s for which this alarm has been in the robot's way

    @classmethod
    def start(cls, robots: int) -> "Lookout":
        evidence, since = np.full(robots, PRIOR), np.full(robots, LOOK_EVERY)
        return cls(evidence, np.zeros(robots), since, np.zeros(robots, bool), np.zeros(robots))

    def look(self, detector: Detector, memory: Memory, senses: Senses) -> None:
        """Take in the scan that `memory` has just taken in."""
        self.since = self.since + senses.dt
        if not detector.weighing:
            self.probability = detector.probability(senses.scan.ranges)
        elif self.since[0] > 0.9 * LOOK_EVERY:
            log_odds = detector.log_odds(standing_ahead(memory))
            metres = np.fmax(np.abs(senses.velocity[:, 0]), 0) * self.since
            self.evidence = detector.weighing.added(self.evidence, log_odds, self.since, metres)
            self.probability, self.since = detector.weighing.probability(self.evidence), np.zeros(len(metres))
        self.alarmed = verdict(self.probability, detector.threshold, self.alarmed)

    def heed(self, hits: Hits, goal: Array, half_width: float, dt: float) -> Array:
        """The reasons (N,). A robot that only waited would never get the view that clears a false alarm."""
        reason = np.zeros(len(goal), np.uint8)
        self.waited = self.waited * self.alarmed
        if np.count_nonzero(self.alarmed):
            held = self.alarmed & is_cut_off(goal, hits, half_width)
            self.waited += dt * held
            looks = np.floor(np.log(np.maximum(self.waited / _FIRST_WAIT, 1)) / np.log(_LONGER))
            overdue = self.waited - _FIRST_WAIT * _LONGER**looks
            reason[held] = Reason.CORRIDOR_BLOCKED
            reason[held & (overdue > 0) & (overdue < _CLOSER_LOOK)] = Reason.SLOWED_FOR_POSSIBLE_BLOCKAGE
        return reason


def crawling(commands: Array, reasons: Array) -> Array:
    """The commands (N, 2), slowed along the same arcs wherever `heed` gave a reason."""
    if not np.count_nonzero(reasons):
        return commands
    return commands / np.maximum(np.abs(commands / _CRAWL).max(axis=1) * (reasons > 0), 1)[:, None]


def is_cut_off(goal: Array, hits: Hits, half_width: float) -> Array:
    """Whether a blockage would matter (N,): not if the goal is behind the robot, or in plain sight."""
    place = goal[:, 0] + 1j * goal[:, 1]
    distance = np.abs(place)
    seen = hits.place * np.exp(-1j * np.angle(place)).take(hits.robot)
    # The lane tapers, so that what stands beside the goal is not in the way to it.
    lane = np.minimum(half_width + _BEYOND_LEGS, distance.take(hits.robot) - seen.real)
    between = (seen.real > 0) & (np.abs(seen.imag) < lane) & ~hits.moves
    return np.isnan(distance) | ((goal[:, 0] >= 0) & (np.bincount(hits.robot, between, len(goal)) > 0))
