"""What moves round each robot, and how: a Kalman filter for each cluster of loose hits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scout_learn.core.rows import Items
from scout_learn.core.sensing.loose import Loose, is_narrow
from scout_learn.core.sensing.scan import BINS, Scan
from scout_learn.core.types import Array

MOVERS = 16  # the nearest, that a policy is told of
MOVER_RADIUS = 0.24  # m round a mover's middle; a body reaches beyond its legs
_GATE = 0.45  # m from a track, and more while it is unsure, within which a hit is its own
_TWINS = 0.36  # m between two tracks that follow the legs of one person
_SWING = 0.2  # s of walking by which one of those may be farther ahead
_LEG_DEPTH = 0.04  # m from the hits on a leg to its middle
_LEG_NOISE = 0.1  # m by which the middle of a person's hits strays, for a tenth of a second at a time
_AGILITY = 0.1  # (m/s)² by which the variance of a walker's velocity grows each second
_CLOSE_BY, _AGILITY_CLOSE_BY = 2.5, 2.5  # m within which it matters more to notice a turn than to foresee far
_UNKNOWN_SPEED = 1.2  # m/s, the deviation of a new track's velocity
_PROOF = 0.15  # s of evidence of motion
_STRIDE = 0.2  # m from where a track began, before it can count as moving
_SLOWEST = 0.2  # m/s, beyond the speed's own deviation
_TURN_DOUBT = 0.3  # share of a turn by which odometry, or a scan's timing, may be out
_COASTING, _UNPROVEN_COASTING = 0.9, 0.3  # s for which a track outlives its last hit
_WALKER, _LINGERING = 0.8, 2.5  # m walked, after which someone who stops is still followed for so many s


class _Claims(NamedTuple):
    track: Array  # (K,) for each hit that has one
    bins: Array  # (K,) that hit's, among all bins
    alone: Array  # (M,) nothing fixed is close to the track
    twins: Array  # the tracks that double an older one


@dataclass
class Tracks(Items):
    """All robots' tracks, oldest first, each in its own robot's frame. Places and velocities are x + iy."""

    place: Array
    velocity: Array  # over the ground
    origin: Array  # a hit of its first scan
    place_variance: Array
    covariance: Array
    velocity_variance: Array
    proof: Array  # s for which it has been seen to move; infinite once that is settled
    roamed: Array  # m from `origin` that it has been, at most
    swept: Array  # rad by which the robot's turning may have made it seem to move
    unseen: Array  # s since its last hit
    still: Array  # s since its last loose hit

    @classmethod
    def born(cls, robot: Array, place: Array, origin: Array) -> "Tracks":
        numbers = np.zeros((8, len(robot)))
        numbers[0], numbers[2] = 2 * _LEG_NOISE**2, _UNKNOWN_SPEED**2
        return cls(robot, place, np.zeros(len(robot), complex), origin, *numbers)

    @classmethod
    def none(cls) -> "Tracks":
        return cls.born(np.zeros(0, np.intp), *np.zeros((2, 0), complex))

    @property
    def proven(self) -> Array:
        return self.proof == np.inf

    def carry(self, turn: Array, shift: Array, dt: Array) -> None:
        """To other poses (see `change_of_frame`), and on in time by each robot's `dt`."""
        turn, shift, dt = turn.take(self.robot), shift.take(self.robot), dt.take(self.robot)
        self.velocity, self.origin = self.velocity * turn, self.origin * turn + shift
        self.place = self.place * turn + shift + self.velocity * dt
        self.place_variance += dt * (2 * self.covariance + dt * self.velocity_variance)
        self.covariance += dt * self.velocity_variance
        self.velocity_variance += dt * (
            np.where(self.proven & (np.abs(self.place) < _CLOSE_BY), _AGILITY_CLOSE_BY, _AGILITY)
        )
        self.swept += np.abs(turn.imag) * _TURN_DOUBT
        self.unseen += dt
        self.still += dt

    def updated(self, scan: Scan, filled: Array, loose: Loose, dt: float) -> tuple["Tracks", Array]:
        """The tracks after this scan, and which of its hits (N, BINS) are on something that moves."""
        kept, unclaimed, moving = self, loose.new.copy(), np.zeros(loose.new.shape, bool)
        if len(self.robot):
            claims = self._claim(scan, filled, loose)
            self._correct(claims.track, scan.hits.take(claims.bins), dt)
            self.unseen[claims.track] = self.still[claims.track[loose.new.take(claims.bins)]] = 0
            self._weigh_proof(scan, loose, claims, dt)
            unclaimed.put(claims.bins, False)
            moving.put(claims.bins, self.proven[claims.track])
            lost = self.unseen >= np.where(self.proven, _COASTING, _UNPROVEN_COASTING + dt)
            lost[claims.twins] = True
            if np.count_nonzero(lost := lost | (self.still >= _LINGERING)):
                kept = self.only(np.flatnonzero(~lost))
        newcomers = unclaimed.ravel().nonzero()[0]
        return kept.joined(_newcomers(scan, newcomers)) if len(newcomers) else kept, moving

    def nearest(self, turn: Array, shift: Array, age: Array) -> Array:
        """The movers (N, MOVERS, 4) from other poses, `age` later: x, y, vx and vy, or else NaN."""
        movers = np.full((len(turn), MOVERS, 2), complex(np.nan, np.nan), np.complex64)
        if len(which := self.proven.nonzero()[0]):
            which = which[np.lexsort((np.abs(self.place[which]), self.robot[which]))]
            row = self.robot[which]
            rank = np.arange(len(row)) - np.searchsorted(row, row)
            which, row, rank = which[rank < MOVERS], row[rank < MOVERS], rank[rank < MOVERS]
            movers[row, rank, 1] = velocity = self.velocity[which] * turn[row]
            movers[row, rank, 0] = self.place[which] * turn[row] + shift[row] + velocity * age[row]
        return movers.view(np.float32)

    def _claim(self, scan: Scan, filled: Array, loose: Loose) -> _Claims:
        """Each loose hit goes to the nearest track, if any is near enough."""
        gaps = np.abs(scan.hits[self.robot] - self.place.astype(np.complex64)[:, None])
        pairs = np.flatnonzero(gaps < (_GATE + np.sqrt(self.place_variance) / 2).astype(np.float32)[:, None])
        track = pairs // BINS
        bins = pairs + (self.robot[track] - track) * BINS
        wanted, alone = loose.new.take(bins), np.ones(len(self.robot), bool)
        alone[track[~wanted]] = False
        stopped = self.proven & (self.roamed > _WALKER) & (np.abs(self.velocity) < 2 * _SLOWEST)
        if len(again := np.flatnonzero(~wanted & stopped[track])):
            wanted[again] = is_narrow(filled, bins[again])
        own = wanted.nonzero()[0]
        own = own[np.lexsort((gaps.take(pairs[own]), bins[own]))]
        track, bins, first = track[own], bins[own], np.ones(len(own), bool)
        first[1:] = bins[1:] != bins[:-1]
        beaten = np.flatnonzero(~first)
        twins = self._twins(track[beaten - 1], track[beaten]) if len(beaten) else beaten
        return _Claims(track[first], bins[first], alone, twins)

    def _twins(self, ones: Array, others: Array) -> Array:
        """The younger of each pair that is no farther apart than one person's legs."""
        apart = self.place[ones] - self.place[others]
        swing = _SWING * (self.velocity[ones] + self.velocity[others]) / 2
        return np.maximum(ones, others)[np.abs([apart - swing, apart, apart + swing]).min(axis=0) < _TWINS]

    def _correct(self, track: Array, places: Array, dt: float) -> None:
        counts, total = np.bincount(track, minlength=len(self.robot)), np.zeros(len(self.robot), complex)
        np.add.at(total, track, places * (1 + _LEG_DEPTH / np.abs(places)).astype(float))
        surprise = total / np.maximum(counts, 1) - self.place
        # Scans closer together than a tenth of a second see the legs in the same stance.
        weight = (counts > 0) / (self.place_variance + _LEG_NOISE**2 * max(0.1 / dt, 1))
        self.place = self.place + self.place_variance * weight * surprise
        self.velocity = self.velocity + self.covariance * weight * surprise
        left = 1 - self.place_variance * weight
        self.velocity_variance -= self.covariance**2 * weight
        self.place_variance *= left
        self.covariance *= left

    def _weigh_proof(self, scan: Scan, loose: Loose, claims: _Claims, dt: float) -> None:
        """A thing moves if it is where there was nothing, or if it stands alone and has left its first place.

        The edge of a shadow, or of a dark patch, slides along a wall and does neither.
        """
        distance, beams = scan.towards(self.robot, self.origin)
        evidence: Array = np.logical_and.reduce(beams > distance + _STRIDE / 2)
        evidence[claims.track[loose.passed.take(claims.bins)]] = True
        evidence &= claims.alone & (self.unseen == 0)
        came = np.bincount(claims.track[loose.came.take(claims.bins)], minlength=len(evidence)) > 0
        self.proof += dt * (evidence | came)
        # Away from the robot, and round it.
        walked = (self.place - self.origin) * self.origin.conj() / np.maximum(np.abs(self.origin), 1e-6)
        surely = np.hypot(walked.real, np.maximum(np.abs(walked.imag) - self.swept * distance, 0))
        speed, self.roamed = np.abs(self.velocity), np.maximum(self.roamed, surely)
        self.proof[self.proven & (speed < _SLOWEST) & (self.roamed < _WALKER)] = 0
        shown = (self.proof > _PROOF) & (surely > _STRIDE)
        # Close by, there is no time to wait for a steady speed, nor for a longer walk.
        urgent = shown & came & (claims.alone | (speed > 2 * _SLOWEST)) & (np.abs(self.place) < _CLOSE_BY)
        self.roamed[urgent] = np.inf
        self.proof[urgent | (shown & (speed > _SLOWEST + np.sqrt(self.velocity_variance)))] = np.inf


def _newcomers(scan: Scan, bins: Array) -> Tracks:
    """A track for each run of the hits in these bins that lie within a stride of the one before."""
    robot, places = bins // BINS, scan.hits.take(bins).astype(complex)
    edges = np.ones(len(bins) + 1, bool)
    edges[1:-1] = (robot[1:] != robot[:-1]) | (np.abs(places[1:] - places[:-1]) > _GATE)
    bounds = edges.nonzero()[0]
    first = bounds[:-1]
    return Tracks.born(robot[first], np.add.reduceat(places, first) / (bounds[1:] - first), places[first])
