"""What each robot remembers of its surroundings, and whether its senses still agree with that."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.geometry import arc, compose
from scout_learn.core.reasons import Reason
from scout_learn.core.rows import Rows
from scout_learn.core.sensing.agreement import Reading, ScanCheck
from scout_learn.core.sensing.company import PRIOR, Company, nearest_movers
from scout_learn.core.sensing.forgetting import thinned
from scout_learn.core.sensing.hits import Hits
from scout_learn.core.sensing.loose import loose_hits
from scout_learn.core.sensing.odometer import Odometer
from scout_learn.core.sensing.odometry import MAX_AGE, Trail, change_of_frame
from scout_learn.core.sensing.pairing import Walkers
from scout_learn.core.sensing.past import PAST_SHAPE, moved_on
from scout_learn.core.sensing.scan import BINS
from scout_learn.core.sensing.senses import Senses
from scout_learn.core.sensing.tracks import Tracks
from scout_learn.core.sensing.views import Views
from scout_learn.core.types import Array


@dataclass
class Memory(Rows):
    pose: Array  # (N, 3) now, by odometry or else by the commands
    hits: Hits  # seen from `pose`
    people: Walkers  # seen from `pose`, with those who are only suspected
    ranges: Array  # (N, BINS) the last scan, with the remembered hits filled in
    past: Array  # (N, ·, 3) where it came from, seen from `pose`; see `sensing.past`
    leapt: Array  # (N,) odometry jumped at the last scan
    tracks: Tracks  # seen from where the last scan was taken
    company: Company
    scan_age: Array  # (N,) of the last scan
    views: Views
    trail: Trail
    odometer: Odometer
    scan_check: ScanCheck

    @classmethod
    def start(cls, robots: int) -> "Memory":
        ranges = np.full((robots, BINS), np.nan, np.float32)
        checks = Odometer.start(robots), ScanCheck.start(robots)
        return cls(
            np.full((robots, 3), np.nan),
            Hits.of_bins(ranges),
            Tracks.none(),
            ranges,
            np.zeros((robots, *PAST_SHAPE)),
            np.zeros(robots, bool),
            Tracks.none(),
            Company.start(robots),
            np.zeros(robots),
            Views.start(robots),
            Trail.start(robots),
            *checks,
        )

    @property
    def movers(self) -> Array:
        return nearest_movers(self.people, len(self.pose))

    def update(self, senses: Senses, command: Array, in_control: bool) -> Array:
        """Take in one scan, and give what is wrong (N,) with the senses. `command` is the last one sent."""
        dt, scan = np.full(len(command), senses.dt), senses.scan
        measured, ends = ~np.isnan(senses.pose[:, 0]), self.scan_check.ends(scan.ranges)
        begins = measured & np.isnan(self.odometer.pose[:, 0])
        fault = self.odometer.check(senses.pose, senses.velocity, dt, command * in_control, ends)
        self.leapt = fault == Reason.ODOMETRY_JUMPED
        pose, scan_pose, lost = self._locate(senses, command, in_control, self.leapt | begins)
        if np.count_nonzero(lost):
            self.hits = self.hits.only(~lost[self.hits.robot])
            self.tracks = self.tracks.only(~lost[self.tracks.robot])
            self.views.clear(lost)

        due, last_scan_pose = self.views.due(senses.dt), self.scan_check.scan_pose
        reading = Reading(scan.ranges, scan_pose, senses.velocity, senses.scan_age, dt, measured)
        fault = np.maximum(fault, self.scan_check.check(reading, self.views, due, in_control))
        # A repeated scan still shows the place where it was first taken.
        scan_pose = self.scan_check.scan_pose = np.where(lost[:, None], scan_pose, self.scan_check.scan_pose)

        old = self.hits.carried(*change_of_frame(self.pose, scan_pose)).unanswered(scan, senses.dt)
        if len(due):
            old = thinned(old, due, scan, self.views, scan_pose)
        self.past = moved_on(self.past, self.pose, pose, senses.dt)
        self.past[lost] = 0
        self.pose, self.ranges = pose, old.filled_in(scan.ranges)
        moving = self._follow(senses, last_scan_pose, scan_pose)
        if len(due):
            self.views.add(due, scan.ranges, self.ranges, scan_pose, senses.velocity[:, 1])
        onwards = change_of_frame(scan_pose, pose)
        self.people = self.people.carried(*onwards, np.maximum(senses.scan_age, 0))
        hits = old.joined(Hits.of(scan.hits, moving))
        self.hits = hits.carried(*onwards) if (scan_pose != pose).any() else hits
        return np.maximum(fault, np.uint8(senses.fault))

    def trust_again(self) -> None:
        """Drop the faults that only a moving robot could show to be gone."""
        self.odometer.fault[:] = self.scan_check.disagreement[:] = 0

    def forget_unseen(self) -> None:
        """Drop the hits that are only remembered."""
        self.hits = self.hits.only(self.hits.age == 0)

    def _follow(self, senses: Senses, last_scan_pose: Array, scan_pose: Array) -> Array:
        """Bring the tracks up to this scan, and give which of its hits (N, BINS) move."""
        if len(self.tracks.robot):
            elapsed = senses.dt + self.scan_age - senses.scan_age
            self.tracks.carry(*change_of_frame(last_scan_pose, scan_pose), elapsed)
        scan, company, self.scan_age = senses.scan, self.company, senses.scan_age
        loose = loose_hits(scan, self.ranges, self.views, scan_pose)
        tracks, moving = self.tracks.updated(scan, loose, PRIOR * company.present, senses.dt)
        self.tracks = tracks.with_standing(
            *company.bystanders(scan, loose.narrow & ~moving, self.views, scan_pose)
        )
        company.notice(self.tracks, self.ranges, moving, senses.velocity[:, 0], senses.dt)
        self.people = company.heeded(self.tracks)
        return moving

    def _locate(
        self, senses: Senses, command: Array, in_control: bool, lost: Array
    ) -> tuple[Array, Array, Array]:
        """The poses now and when the scan was taken, and the rows whose past cannot be joined to them."""
        pose, lost = (
            senses.pose,
            lost | np.isnan(self.pose[:, 0]) | (senses.fault >= Reason.TIME_JUMPED_BACKWARDS),
        )
        if np.count_nonzero(unknown := ~np.isfinite(pose.sum(axis=1))):
            reckoned = compose(np.nan_to_num(self.pose), arc(command * in_control, senses.dt))
            pose, lost = np.where(unknown[:, None], reckoned, pose), lost | (unknown & (not in_control))
        self.trail.add(pose, np.minimum(np.maximum(-senses.scan_age, 0), MAX_AGE), senses.dt, lost)
        if not np.count_nonzero(senses.scan_age):
            return pose, pose, lost
        scan_pose = self.trail.at(np.maximum(senses.scan_age, 0))
        return np.where(senses.scan_age[:, None] < 0, scan_pose, pose), scan_pose, lost
