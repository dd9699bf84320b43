"""What moves round each robot, and how: a Kalman filter for each pair of loose legs."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.sensing.legs import Legs
from scout_learn.core.sensing.loose import Loose
from scout_learn.core.sensing.pairing import Sightings, Walkers, find
from scout_learn.core.sensing.scan import BINS, Scan
from scout_learn.core.types import Array

MOVER_RADIUS = 0.24  # m round a mover's middle; a body reaches beyond its legs
_AGILITY = 0.3  # (m/s)² by which the variance of a walker's velocity grows each second
_CLOSE_BY, _AGILITY_CLOSE_BY = 2.5, 0.9  # m within which it matters more to notice a turn than to foresee far
_UNKNOWN_PLACE, _UNKNOWN_SPEED = 0.2, 1.2  # m and m/s, the deviations of a new track
_STANDING_DOUBT = 0.05**2, 0.3**2  # the variances of someone who stands, and may set off
_TWINS = 0.32  # m between two tracks that follow the legs of one person
_COASTING, _UNPROVEN_COASTING = 0.9, 0.3  # s for which a track outlives its last hit
_STOPPED, _LINGERING = 0.55, 6.0  # m/s, below which a walker's fixed legs count too, and for how many s
_SLOWEST = 0.15  # m/s, beyond the deviation of its speed
_REACH = 0.4  # m from someone's middle, within which their legs then are

# Log-odds that a track is someone, from a logistic regression on made-up people and furniture. The first are
# for a second of each sign, and fade. The last is for walking at 1 m/s or more.
_CAME, _STEADY, _PAIRED, _ATTACHED, _UNSEEN, _VACANT, _BRISK = 11.0, 6.0, 5.5, -6.0, -3.5, -10.5, 2.2
_FADING = 0.6  # s
_PROVEN, _SURE = (3.2, 1.0), (5.5, -1.0)  # log-odds from which a track is so, and down to which it stays so


@dataclass
class Tracks(Walkers):
    """All robots' tracks. The edge of a shadow, or of a dark patch, gets one too, but is never proven."""

    sure: Array  # it stays a mover when it stops
    covariance: Array  # of place and velocity
    evidence: Array  # log-odds that it is someone
    unseen: Array  # s since its last hit
    still: Array  # s since it last came where there was nothing

    @classmethod
    def born(cls, robot: Array, place: Array, evidence: Array) -> "Tracks":
        (proven, sure), (covariance, unseen, still) = (
            np.zeros((2, len(robot)), bool),
            np.zeros((3, len(robot))),
        )
        doubt, speed_doubt = covariance + _UNKNOWN_PLACE**2, covariance + _UNKNOWN_SPEED**2
        return cls(
            robot, place, 0 * place, doubt, speed_doubt, proven, sure, covariance, evidence, unseen, still
        )

    @classmethod
    def none(cls) -> "Tracks":
        return cls.born(np.zeros(0, np.intp), np.zeros(0, complex), np.zeros(0))

    def carry(self, turn: Array, shift: Array, dt: Array) -> None:
        """To other poses (see `change_of_frame`), and on in time by each robot's `dt`."""
        moved, dt = self.carried(turn, shift, dt), dt.take(self.robot)
        self.place, self.velocity = moved.place, moved.velocity
        self.place_variance += dt * (2 * self.covariance + dt * self.velocity_variance)
        self.covariance += dt * self.velocity_variance
        self.velocity_variance += dt * np.where(np.abs(self.place) < _CLOSE_BY, _AGILITY_CLOSE_BY, _AGILITY)
        self.evidence *= np.exp(dt / -_FADING)
        self.unseen += dt
        self.still += dt

    def updated(self, scan: Scan, loose: Loose, prior: Array, dt: float) -> tuple["Tracks", Array]:
        """The tracks after this scan, and which of its hits (N, BINS) are on something that moves.

        `prior` (N,) are log-odds, added for each robot.
        """
        watched, moving = self._watched(scan, loose), np.zeros(loose.new.shape, bool)
        if not np.count_nonzero(watched):
            return self._without(False, dt), moving
        legs, twins = Legs.among(scan, watched), np.zeros(len(self.robot), bool)
        unclaimed, trust = legs.having(loose.new), loose.trust[legs.robot]
        came = legs.having(loose.came)
        signs = _CAME * came * trust + _ATTACHED * legs.attached
        if len(self.robot):
            seen = find(self, legs)
            self._correct(seen, dt)
            # Against a background out of range, only a steady walk tells someone from a dark thing.
            steady = (np.abs(self.velocity) > _SLOWEST + np.sqrt(self.velocity_variance))[seen.walker]
            steady = steady & legs.having(loose.free)[seen.legs]
            self.unseen[seen.walker] = self.still[seen.walker[(steady | came[seen.legs]).any(axis=0)]] = 0
            own = np.where(steady, np.maximum(signs, _STEADY * trust)[seen.legs], signs[seen.legs])
            self._weigh(seen, own.max(axis=0), scan, prior, dt)
            # A post that is taken for someone who stands must still be remembered.
            walks = self.proven & (np.abs(self.velocity) > 2 * _SLOWEST)
            moving.put(legs.bins_of(seen.legs[:, walks[seen.walker]]), True)
            unclaimed[seen.legs] = False
            twins = (seen.rival >= 0) & (np.abs(self.place - self.place[seen.rival]) < _TWINS)
            twins &= self.proven <= self.proven[seen.rival]
        kept = self._without(twins, dt)
        if len(new := unclaimed.nonzero()[0]):
            kept = kept.joined(Tracks.born(legs.robot[new], legs.place[new], dt * signs[new]))
        return kept, moving

    def with_standing(self, robot: Array, place: Array) -> "Tracks":
        """With a track for each of these people who has none."""
        if not len(robot):
            return self
        own = self.proven.nonzero()[0]
        known = (np.abs(place[:, None] - self.place[own]) < _TWINS) & (robot[:, None] == self.robot[own])
        if not len(new := (~known.any(axis=1)).nonzero()[0]):
            return self
        standing = Tracks.born(robot[new], place[new], np.zeros(len(new)))
        standing.proven[:] = standing.sure[:] = True
        standing.place_variance[:], standing.velocity_variance[:] = _STANDING_DOUBT
        return self.joined(standing)

    def _watched(self, scan: Scan, loose: Loose) -> Array:
        """The hits (N, BINS) that are loose, or may be the legs of a walker who has stopped."""
        stopped = np.flatnonzero(self.sure & (np.abs(self.velocity) < _STOPPED))
        if not len(stopped):
            return loose.new
        track, bins = (np.abs(scan.hits[self.robot[stopped]] - self.place[stopped, None]) < _REACH).nonzero()
        bins += BINS * self.robot[stopped[track]]
        watched = loose.new.copy()
        watched.put(bins[loose.narrow.take(bins)], True)
        return watched

    def _correct(self, seen: Sightings, dt: float) -> None:
        surprise, weight = np.zeros(len(self.robot), complex), np.zeros(len(self.robot))
        surprise[seen.walker] = seen.surprise
        # Scans closer together than a tenth of a second see the legs in the same stance.
        weight[seen.walker] = 1 / (self.place_variance[seen.walker] + seen.variance * max(0.1 / dt, 1))
        self.place = self.place + self.place_variance * weight * surprise
        self.velocity = self.velocity + self.covariance * weight * surprise
        left = 1 - self.place_variance * weight
        self.velocity_variance -= self.covariance**2 * weight
        self.place_variance *= left
        self.covariance *= left

    def _weigh(self, seen: Sightings, signs: Array, scan: Scan, prior: Array, dt: float) -> None:
        distance, beams = scan.towards(self.robot, self.place)
        rates = np.where((beams > distance + MOVER_RADIUS).all(axis=0), _VACANT, _UNSEEN)
        rates[seen.walker] = signs + _PAIRED * (seen.legs[0] != seen.legs[1])
        self.evidence += dt * rates
        odds = self.evidence + _BRISK * np.minimum(np.abs(self.velocity), 1)
        self.sure = odds > np.take(_SURE, self.sure)
        self.proven = self.sure | (odds > np.where(self.proven, _PROVEN[1], _PROVEN[0] - prior[self.robot]))

    def _without(self, twins: Array | bool, dt: float) -> "Tracks":
        """Nor those that have long been unseen, or still."""
        lost = self.unseen >= np.where(self.proven, _COASTING, _UNPROVEN_COASTING + dt)
        lost |= twins | (self.still >= _LINGERING)
        return self.only(np.flatnonzero(~lost)) if np.count_nonzero(lost) else self
