"""Where people have lately walked, more may be about: half seen, standing still, or round a corner.

Elsewhere the same signs are nearly always furniture.
"""

from dataclasses import dataclass, fields

import numpy as np

from scout_learn.core.rows import Rows
from scout_learn.core.sensing.legs import Legs
from scout_learn.core.sensing.odometry import change_of_frame
from scout_learn.core.sensing.pairing import Walkers
from scout_learn.core.sensing.scan import BIN_DIRECTIONS, BIN_WIDTH, BINS, Scan, round_from
from scout_learn.core.sensing.tracks import Tracks
from scout_learn.core.sensing.views import Views
from scout_learn.core.types import Array

MOVERS = 16  # the nearest, that a policy is told of
_WALKING, _ENOUGH, _FADING = 0.5, 1.0, 60.0  # m/s; s of it that make company; s in which they fade to 1/e
PRIOR = 1.5  # log-odds that company adds to any track
_SUSPECT = 0.5  # log-odds from which an unproven one is then heeded
_CLOSE, _STANCE = 2.0, 0.28  # m within which someone who stands is sought, and between their legs
_BODY, _ELBOW_ROOM = 0.22, 0.35  # m from their middle, between which nothing else is
_AT_REST = 0.05  # m/s
_EARLIER = np.array(3)  # views back
_PATIENCE, _MOVING_ON = 5.0, 1.0  # s of waiting that make them posts after all, and m in which those fade
_AHEAD = np.arange(-24, 25)  # bins in which a corner matters
_HIDING, _WIDE = 0.7, 0.35  # m of depth behind a thing, and of its width, that hide someone


@dataclass
class Company(Rows):
    walking: Array  # (N,) s for which people have been seen to walk
    waited: Array  # (N,) s for which it has stood beside someone who stands
    patient: Array  # (N,) it still takes a pair of posts for someone
    corner: Array  # (N,) m to the nearest edge ahead that may hide someone; infinite without company

    @classmethod
    def start(cls, robots: int) -> "Company":
        return cls(np.zeros(robots), np.zeros(robots), np.ones(robots, bool), np.full(robots, np.inf))

    @property
    def present(self) -> Array:
        return self.walking > _ENOUGH

    def notice(self, tracks: Tracks, ranges: Array, moving: Array, speed: Array, dt: float) -> None:
        """`moving` (N, BINS) are the hits on walkers, and `speed` (N,) is each robot's own."""
        robots, walks = len(speed), np.abs(tracks.velocity) > _WALKING
        seen = np.bincount(tracks.robot, tracks.sure & walks & (tracks.unseen == 0), robots)
        self.walking, self.corner = self.walking * np.exp(-dt / _FADING) + dt * seen, np.full(robots, np.inf)
        if not np.count_nonzero(present := self.present):
            return
        self.corner[present] = _nearest_corner(ranges[present], moving[present])
        speed = np.fmax(np.abs(speed), 0)
        beside = np.bincount(tracks.robot, tracks.sure & ~walks & (np.abs(tracks.place) < _CLOSE / 2), robots)
        waits = (beside > 0) & (speed < _AT_REST)
        self.waited = self.waited * np.exp(-speed * dt / _MOVING_ON) + dt * waits
        self.patient = self.waited < np.where(self.patient, _PATIENCE, _PATIENCE / 2)

    def heeded(self, tracks: Tracks) -> Walkers:
        """The movers, and in company those who are only suspected."""
        heeded = tracks.proven | ((tracks.evidence > _SUSPECT) & self.present[tracks.robot])
        return Walkers(*(getattr(tracks, field.name)[heeded] for field in fields(Walkers)))

    def bystanders(self, scan: Scan, narrow: Array, views: Views, pose: Array) -> tuple[Array, Array]:
        """The robots and the places of the pairs of legs that stand close by. `pose` is the scan's."""
        if not np.count_nonzero(heeding := self.present & self.patient):
            return np.zeros(0, np.intp), np.zeros(0, complex)
        legs = Legs.among(scan, narrow & heeding[:, None] & (np.abs(scan.hits) < _CLOSE))
        right = ((np.abs(np.diff(legs.place)) < _STANCE) & (np.diff(legs.robot) == 0)).nonzero()[0]
        robot, place = legs.robot[right], (legs.place[right] + legs.place[right + 1]) / 2
        if not len(robot):
            return robot, place
        # A wall that is seen end on looks the same, but did not from elsewhere.
        slots = robot, views.slots(robot, _EARLIER)
        turn, shift = change_of_frame(views.poses[slots], pose[robot])
        earlier = views.ranges[slots] * BIN_DIRECTIONS * turn[:, None] + shift[:, None]
        gaps = np.abs(np.hstack([scan.hits[robot], earlier]) - place[:, None].astype(np.complex64))
        alone = ~((gaps > _BODY) & (gaps < _ELBOW_ROOM)).any(axis=1)
        return robot[alone], place[alone]


def nearest_movers(people: Walkers, robots: int) -> Array:
    """The proven ones (N, MOVERS, 4), nearest first: x, y, vx and vy, or else NaN."""
    movers = np.full((robots, MOVERS, 2), complex(np.nan, np.nan), np.complex64)
    if len(which := people.proven.nonzero()[0]):
        which = which[np.lexsort((np.abs(people.place[which]), people.robot[which]))]
        row = people.robot[which]
        rank = np.arange(len(row)) - np.searchsorted(row, row)
        which, row, rank = which[rank < MOVERS], row[rank < MOVERS], rank[rank < MOVERS]
        movers[row, rank, 0], movers[row, rank, 1] = people.place[which], people.velocity[which]
    return movers.view(np.float32)


def _nearest_corner(ranges: Array, moving: Array) -> Array:
    """An edge with depth behind it, of something that stands and is too wide to see round."""
    rows, before = np.nonzero(np.abs(np.diff(np.fmin(ranges[:, _AHEAD], 1e3))) > _HIDING)
    sides = round_from(rows * BINS, _AHEAD[before] + np.array([[0], [1]]))
    inwards = np.where(ranges.take(sides[0]) < ranges.take(sides[1]), -1, 1)
    edge = np.where(inwards < 0, sides[0], sides[1])
    distance = ranges.take(edge)
    across = np.fmin(_WIDE / BIN_WIDTH / distance + 1, BINS // 8).astype(np.intp)
    hides = (ranges.take(round_from(edge, inwards * across)) < distance + 2 * _HIDING) & ~moving.take(edge)
    corner = np.full(len(ranges), np.inf)
    np.minimum.at(corner, rows[hides], distance[hides])
    return corner
