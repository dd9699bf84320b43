"""The last stage: limit a command, then slow it until the body's swept path is known to be clear."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.sensing.hits import Hits
from scout_learn.core.sensing.memory import Memory
from scout_learn.core.sensing.scan import bin_of
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array

_POSES = 6  # checked along each arc
_FRACTIONS = (np.arange(_POSES + 1, dtype=np.float32) / _POSES)[:, None]
_RIM_POINTS = 32
_JITTER = 0.004  # m by which a body that slides past something may seem to get closer


@dataclass(frozen=True, kw_only=True)
class SafetySettings(BaseSettings):
    max_speed: float | None = setting(None, "speed limit, if below the robot's", unit="m/s", low=0)
    max_turn_rate: float | None = setting(None, "turn limit, if below the robot's", unit="rad/s", low=0)
    margin: float = setting(0.03, "room kept round the body", unit="m", low=0.005, high=1)


class Safety:
    """A path (N, 2) is the distance driven and the angle turned along one arc, by the robot's pivot."""

    def __init__(self, robot: Robot, settings: SafetySettings) -> None:
        self.robot, self.margin = robot, settings.margin
        asked = np.array([settings.max_speed, settings.max_turn_rate], float)  # None becomes NaN
        self._limits = np.maximum(np.fmin(robot.limits, asked), 1e-12)
        self.gains = robot.gains / min(robot.gain, 1)  # it does not count on a robot being slow
        # For how long each of the last commands, oldest first, has yet to act.
        ages = robot.period * np.arange(1 + int(robot.delay / robot.period))[::-1]
        self._unheard = np.clip(robot.delay - ages, 0, robot.period)
        outline = robot.outline() @ np.array([1, 1j])
        along = np.append(0, np.abs(np.diff(outline)).cumsum())
        self._rim = np.interp(np.linspace(0, along[-1], _RIM_POINTS), along, outline).astype(np.complex64)

    def limit(self, command: Array, previous: Array, dt: float) -> Array:
        """Within the limits of speed and grip on the same arc, and within reach of the previous command."""
        limits, change = self._limits, self.robot.accelerations * dt
        command = command / np.maximum.reduce(np.abs(command) / limits, axis=1, keepdims=True, initial=1)
        cornering = np.abs(self.gains.prod() / self.robot.max_cornering * command[:, :1] * command[:, 1:])
        command = command / np.sqrt(np.maximum(cornering, 1))
        command = np.minimum(np.maximum(command, previous - change), previous + change)
        return np.minimum(np.maximum(command, -limits), limits)

    def under_way(self, velocity: Array, sent: Array, delay: float) -> Array:
        """The paths (N, steps, 2) that no new command can change, one after the other.

        `sent` (N, scans, 2) are the last commands, oldest first, and `delay` the time that the policy took.
        """
        rolling = np.where(np.isfinite(velocity), velocity, 0)[:, None] * (self.robot.lag + delay)
        return np.concatenate([rolling, sent * self.gains * self._unheard[:, None]], axis=1)

    def avoid(
        self, command: Array, under_way: Array, memory: Memory, edging: Array, delay: float
    ) -> tuple[Array, Array]:
        """The command slowed on its arc, and the share (N,) allowed.

        Where none is, its turn alone is tried, and then its advance alone.
        """
        later = self._seen_after(under_way, memory.hits)

        def allowed_share(command: Array) -> Array:
            # Two paths must be free. On the first it obeys at once, and keeps to its arc while it brakes.
            # The second begins where `under_way` ends, and its turn may stop sooner than its advance.
            path, velocity = self.stopping_path(command, delay), command * self.gains
            rest = velocity * (self.robot.period + np.abs(velocity) / (2 * self.robot.accelerations))
            share = np.minimum(
                self.free_share(path, memory.hits, edging), self.free_share(rest, later, edging)
            )
            if np.count_nonzero(blind := np.isnan(memory.ranges)):
                rows = np.flatnonzero(blind.any(axis=1) & (path[:, 0] != 0))
                share[rows] = np.minimum(share[rows], self.known_share(path[rows], rows, memory))
            return share

        share = allowed_share(command)
        safe, stopped = command * share[:, None], share == 0
        for part in (0, 1), (0.5, 0):
            if np.count_nonzero(stopped):
                simpler = command * part * stopped[:, None]
                allowed = allowed_share(simpler)
                safe += simpler * allowed[:, None]
                stopped &= allowed == 0
        return safe, share

    def stopping_path(self, command: Array, delay: float = 0.0) -> Array:
        """What the robot covers if it obeys each command and then brakes."""
        velocity = command * self.gains
        braking = np.maximum.reduce(np.abs(velocity) / self.robot.accelerations, axis=1, keepdims=True)
        return velocity * (self.robot.reaction_time + delay + braking / 2)

    def _seen_after(self, paths: Array, hits: Hits) -> Hits:
        travel, turn = paths.T
        heading, pivot = turn.cumsum(axis=0), self.robot.pivot
        moved, back = (travel * np.exp(1j * (heading - turn / 2))).sum(axis=0), np.exp(-1j * heading[-1])
        return hits.carried(*np.array([back, pivot - (pivot + moved) * back], np.complex64))

    def free_share(self, path: Array, hits: Hits, edging: Array | bool = False) -> Array:
        """How much of each path keeps the margin from every hit.

        A robot already inside the margin may get no closer to any hit. One that is `edging` out of such a
        place may slide past those hits, but no closer than the closest is.
        """
        travel, turn = path.T.astype(np.float32)
        share, halfway = np.ones(len(path)), travel * np.float32(0.5)
        # Only points near the middle of the path can be hit.
        reach = np.abs(halfway) * (np.abs(turn) + 1) + np.float32(self.robot.radius + self.margin + 0.06)
        reach += np.abs(turn * np.float32(self.robot.pivot))
        reach[(travel == 0) & (turn == 0)] = 0
        near = np.flatnonzero(np.abs(hits.place - halfway.take(hits.robot)) < reach.take(hits.robot))
        if not len(near):
            return share
        hits = hits.only(near)
        back, chord = (part.take(hits.robot, axis=1) for part in self._along(travel, turn))
        seen = (hits.place * back - chord) * back
        gaps = self.robot.clearance(seen.real, seen.imag) - hits.blur
        if np.count_nonzero(gaps < self.margin):
            closest = np.full(len(path), self.margin, np.float32)
            np.minimum.at(closest, hits.robot, gaps[0])
            floor = np.minimum(gaps[0], np.maximum(closest, self.margin / 2)[hits.robot]) - 1e-5
            sliding = np.broadcast_to(edging, len(path))[hits.robot] & (gaps[0] < self.margin)
            floor[sliding] = closest[hits.robot[sliding]] - _JITTER
            pose, point = np.divmod((gaps[1:] < floor).ravel().nonzero()[0], len(near))
            np.minimum.at(share, hits.robot[point], pose / _POSES)
        return share

    def known_share(self, path: Array, rows: Array, memory: Memory) -> Array:
        """How much of these robots' paths stays on ground that the lidar covers, or has lately seen free.

        Swinging round the pivot is exempt: without that, a robot with a blind side could never turn.
        """
        back, chord = (part.T[:, 1:, None] for part in self._along(*path.T.astype(np.float32)))
        swept = (self._rim * back.conj() + chord) * back.conj()  # (rows, poses, rim)
        unseen = np.isnan(memory.ranges[rows[:, None, None], bin_of(swept)])
        outwards = np.abs(swept - self.robot.pivot) > np.abs(self._rim - self.robot.pivot) + 0.002
        row, pose, point = np.nonzero(unseen & outwards)
        share, places = np.ones(len(path)), swept[row, pose, point]
        new = self.robot.clearance(places.real, places.imag) > 0.002
        if np.count_nonzero(new):
            row, pose = row[new], pose[new]
            unknown = ~memory.views.saw_free(rows[row], places[new], memory.pose, self.robot)
            np.minimum.at(share, row[unknown], pose[unknown] / _POSES)
        return share

    def _along(self, travel: Array, turn: Array) -> tuple[Array, Array]:
        """At each pose (poses + 1, N): the rotation by minus half the turn so far, and the base's chord."""
        half_turn = _FRACTIONS * (turn * 0.5) + np.float32(1e-9)
        sin = np.sin(half_turn)
        chord = _FRACTIONS * travel * sin / half_turn - np.complex64(2j * self.robot.pivot) * sin
        return np.cos(half_turn) - sin * np.complex64(1j), chord
