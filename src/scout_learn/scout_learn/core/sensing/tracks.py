"""What moves round each robot, and how: a Kalman filter for each cluster of loose hits."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.rows import Items
from scout_learn.core.sensing.loose import Loose, stands_out
from scout_learn.core.sensing.scan import BINS, Scan
from scout_learn.core.types import Array

MOVERS = 16  # the nearest, that a policy is told of
MOVER_RADIUS = 0.24  # m round a mover's middle; a body reaches beyond its legs
_GATE = 0.5  # m from a track within which a hit is its own
_TWINS = 0.36  # m between two tracks that follow the legs of one person
_LEG_NOISE = 0.1  # m by which the middle of a person's hits strays, for a tenth of a second at a time
_AGILITY = 0.2  # (m/s)² by which the variance of a walker's velocity grows each second
_UNKNOWN_SPEED = 1.2  # m/s, the deviation of a new track's velocity
_PROOF = 0.15  # s of evidence of motion
_STRIDE = 0.25  # m from where a track began, before it can count as moving
_SIGNIFICANT = 1.5  # deviations of speed
_TURN_DOUBT = 0.2  # share of a turn by which odometry, or a scan's timing, may be out
_COASTING, _UNPROVEN_COASTING = 0.9, 0.25  # s for which a track outlives its last hit
_STANDING, _LINGERING = 0.4, 8.0  # m/s, and the s for which someone who has stopped is still followed


@dataclass
class Tracks(Items):
    """All robots' tracks, each in its own robot's frame. Places and velocities are x + iy."""

    place: Array
    velocity: Array  # over the ground
    origin: Array  # a hit of its first scan
    place_variance: Array
    covariance: Array
    velocity_variance: Array
    proof: Array  # s for which it has been seen to move; infinite once that is settled
    swept: Array  # rad by which the robot's turning may have made it seem to move
    unseen: Array  # s since its last hit
    still: Array  # s since its last loose hit

    @classmethod
    def born(cls, robot: Array, place: Array, origin: Array) -> "Tracks":
        numbers = np.zeros((7, len(robot)))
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
        self.velocity_variance += dt * _AGILITY
        self.swept += np.abs(turn.imag) * _TURN_DOUBT
        self.unseen += dt
        self.still += dt

    def updated(self, scan: Scan, filled: Array, loose: Loose, dt: float) -> tuple["Tracks", Array]:
        """The tracks after this scan, and which of its hits (N, BINS) are on something that moves."""
        track, which, alone, twins = self._claims(scan, filled, loose)
        counts = np.bincount(track, minlength=len(self.robot))
        places, found = scan.hits.take(which), counts > 0
        middle = np.bincount(track, places.real, len(counts)) + 1j * np.bincount(
            track, places.imag, len(counts)
        )
        self._correct(np.where(found, middle / np.maximum(counts, 1) - self.place, 0), found, dt)
        self.unseen[found] = self.still[track[loose.new.take(which)]] = 0
        self._weigh_proof(scan, track[loose.came.take(which)], found & alone, dt)
        proven, unclaimed, moving = self.proven, loose.new.copy(), np.zeros_like(loose.new)
        unclaimed.put(which, False)
        kept = (self.unseen < np.where(proven, _COASTING, _UNPROVEN_COASTING + dt)) & (
            self.still < _LINGERING
        )
        kept[twins] = False
        moving.put(which, proven[track])
        return self.only(kept).joined(_newcomers(scan, unclaimed)), moving

    def nearest(self, robots: int, turn: Array, shift: Array, age: Array) -> Array:
        """The movers (robots, MOVERS, 4) from other poses, `age` later: x, y, vx and vy, or else NaN."""
        movers = np.full((robots, MOVERS, 2), complex(np.nan, np.nan), np.complex64)
        if len(which := np.flatnonzero(self.proven)):
            which = which[np.lexsort((np.abs(self.place[which]), self.robot[which]))]
            row = self.robot[which]
            rank = np.arange(len(row)) - np.searchsorted(row, row)
            which, row, rank = which[rank < MOVERS], row[rank < MOVERS], rank[rank < MOVERS]
            movers[row, rank, 1] = velocity = self.velocity[which] * turn[row]
            movers[row, rank, 0] = self.place[which] * turn[row] + shift[row] + velocity * age[row]
        return movers.view(np.float32)

    def _claims(self, scan: Scan, filled: Array, loose: Loose) -> tuple[Array, Array, Array, Array]:
        """Pairs of a track and a bin whose hit is nearest to it, the tracks (M,) with nothing fixed close by,
        and those that double an older one.
        """
        gaps = np.abs(scan.hits[self.robot] - self.place.astype(np.complex64)[:, None]).ravel()
        pairs = np.flatnonzero(gaps < _GATE)
        track = pairs // BINS
        which = self.robot[track] * BINS + pairs % BINS
        stands = (self.proven & (np.abs(self.velocity) < _STANDING) & (np.abs(self.place - self.origin) > 1))[
            track
        ]
        new, alone = loose.new.take(which), np.ones(len(self.robot), bool)
        alone[track[~new]] = False
        own = np.flatnonzero(new | (stands & stands_out(filled, which)))
        own = own[np.lexsort((gaps[pairs[own]], which[own]))]
        track, which = track[own], which[own]
        rival = np.flatnonzero(which[1:] == which[:-1])
        first, second = track[rival], track[rival + 1]
        twins = np.maximum(first, second)[np.abs(self.place[first] - self.place[second]) < _TWINS]
        return np.delete(track, rival + 1), np.delete(which, rival + 1), alone, twins

    def _correct(self, surprise: Array, found: Array, dt: float) -> None:
        # Scans closer together than a tenth of a second see the legs in the same stance.
        weight = found / (self.place_variance + _LEG_NOISE**2 * max(0.1 / dt, 1))
        self.place = self.place + self.place_variance * weight * surprise
        self.velocity = self.velocity + self.covariance * weight * surprise
        left = 1 - self.place_variance * weight
        self.velocity_variance -= self.covariance**2 * weight
        self.place_variance *= left
        self.covariance *= left

    def _weigh_proof(self, scan: Scan, came: Array, alone: Array, dt: float) -> None:
        """A thing moves if it is where there was nothing, or if it stands alone and has left its first place.

        The edge of a shadow, or of a dark patch, slides along a wall and does neither.
        """
        distance, beams = scan.towards(self.robot, self.origin)
        evidence = alone & (beams > distance + _STRIDE / 2).all(axis=0)
        evidence[came] = True
        self.proof += dt * evidence
        walked = (self.place - self.origin) * self.origin.conj() / np.maximum(np.abs(self.origin), 1e-6)
        far = np.hypot(walked.real, np.maximum(np.abs(walked.imag) - self.swept * distance, 0)) > _STRIDE
        clear = np.abs(self.velocity) ** 2 > _SIGNIFICANT**2 * self.velocity_variance
        self.proof[(self.proof > _PROOF) & far & clear] = np.inf


def _newcomers(scan: Scan, unclaimed: Array) -> Tracks:
    """A track for each run of hits, in the order of their bins, that lie within a stride of the last."""
    which = unclaimed.ravel().nonzero()[0]
    robot, places = which // BINS, scan.hits.take(which).astype(complex)
    begins = np.ones(len(which), bool)
    begins[1:] = (robot[1:] != robot[:-1]) | (np.abs(places[1:] - places[:-1]) > _GATE)
    first = np.flatnonzero(begins)
    middle = np.add.reduceat(places, first) / np.diff(first, append=len(which))
    return Tracks.born(robot[first], middle, places[first])
