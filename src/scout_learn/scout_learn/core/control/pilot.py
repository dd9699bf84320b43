"""The one control path: scan → features → policy → detector → safety → decision.

It takes a batch, reads no clock and does no I/O. The simulator calls it with thousands of robots, and a
node with one.
"""

import math
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scout_learn.core.control.detour import Detour
from scout_learn.core.control.safety import Safety, SafetySettings
from scout_learn.core.models.detector import Detector, load_detector
from scout_learn.core.models.features import Observation
from scout_learn.core.models.policy import LearnedPolicy, Policy, load_policy
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.sensing.scan import BIN_ANGLES, BIN_WIDTH, BINS, read_message
from scout_learn.core.types import Array

ARRIVAL_RADIUS = 0.3  # m
_SURE = 0.8  # probability of a blockage from which the robot waits, and does not just slow down
_OPEN_FIELD_GRACE = 1.0  # s of empty scans allowed once the last hits have passed behind the robot
_DEFAULT_SAFETY = SafetySettings()


class Reason(IntEnum):
    """Why the command is what it is. From ARRIVED on, the command is zero."""

    DRIVING = 0
    SLOWED_FOR_POSSIBLE_BLOCKAGE = 1
    SLOWED_FOR_OBSTACLE = 2
    OBSTACLE_IN_THE_WAY = 3
    ARRIVED = 4
    CORRIDOR_BLOCKED = 5
    NO_GOAL = 6
    LIDAR_BLIND = 7
    LIDAR_COVERS_TOO_LITTLE = 8
    INVALID_DATA = 9

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


class Decision(NamedTuple):
    command: Array  # (N, 2) to send
    proposal: Array  # (N, 2) as the policy asked; may be non-finite
    reason: Array  # (N,) values of `Reason`
    blocked_probability: Array | None  # (N,), if there is a detector


class Pilot:
    """`safety=None` removes the safety stage, to measure what it contributes."""

    def __init__(
        self,
        policy: Policy,
        robot: Robot,
        detector: Detector | None = None,
        safety: SafetySettings | None = _DEFAULT_SAFETY,
    ) -> None:
        self.policy, self.robot, self.detector = policy, robot, detector
        self.safety = Safety(robot, safety) if safety else None
        learned = [part.features for part in (policy, detector) if isinstance(part, LearnedPolicy | Detector)]
        self.needs_goal = policy.features.goal if isinstance(policy, LearnedPolicy) else True
        self._needed = np.zeros(BINS, bool)
        for features in learned:
            self._needed |= ~np.isin(np.arange(BINS), features.unseen)
        self.reset()

    def reset(self, robots: int = 1) -> None:
        """Forget the past, as between episodes."""
        self._previous = np.zeros((robots, 2))
        self._alarmed = self._sure = np.zeros(robots, bool)
        self._last_sight = np.full((robots, BINS), np.nan, np.float32)
        self._blind_for = np.zeros(robots)
        self._stamp = math.nan
        self._detour = Detour(robots) if isinstance(self.policy, LearnedPolicy) and self.needs_goal else None

    def keep(self, rows: Array) -> None:
        """Go on with only these robots of the batch."""
        self._previous = self._previous[rows]
        self._alarmed, self._sure = self._alarmed[rows], self._sure[rows]
        self._last_sight, self._blind_for = self._last_sight[rows], self._blind_for[rows]
        if self._detour:
            self._detour.keep(rows)

    def drive(
        self, scan: Any, odom: Any = None, goal: tuple[float, float] | None = None
    ) -> tuple[float, float]:
        """The (v, ω) that answers one LaserScan, given Odometry and a goal in the odom frame."""
        stamp = getattr(getattr(scan, "header", None), "stamp", None)
        now = getattr(stamp, "sec", math.nan) + 1e-9 * getattr(stamp, "nanosec", math.nan)
        elapsed, self._stamp = now - self._stamp, now
        dt = elapsed if 0 < elapsed < 2 * self.robot.period else None
        speed, turn_rate = self.decide(self.observe(scan, odom, goal), dt).command[0].tolist()
        return speed, turn_rate

    def observe(self, scan: Any, odom: Any = None, goal: tuple[float, float] | None = None) -> Observation:
        """Messages → a batch of one."""
        motion = [math.nan, math.nan, 0.0, 0.0]
        if odom is not None:
            pose, twist = odom.pose.pose, odom.twist.twist
            motion[2:] = twist.linear.x, twist.angular.z
            if goal is not None:
                q = pose.orientation
                heading = complex(q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z, 2 * (q.w * q.z + q.x * q.y))
                offset = complex(goal[0] - pose.position.x, goal[1] - pose.position.y)
                local = offset * heading.conjugate() / (abs(heading) or math.nan)
                motion[:2] = local.real, local.imag
        row = np.array([motion])
        ranges, nearest = read_message(scan, self.robot)
        return Observation(ranges, row[:, :2], row[:, 2:], nearest)

    def decide(self, observation: Observation, dt: float | None = None) -> Decision:
        """`dt` is the time since the last decision; by default, one period of the lidar."""
        dt = self.robot.period if dt is None else dt
        ranges, goal, velocity, nearest = observation
        distance = np.hypot(goal[:, 0], goal[:, 1])
        reason = np.zeros(len(ranges), np.uint8)  # each later line overrules the earlier ones
        with np.errstate(invalid="ignore", over="ignore"):
            aim = self._detour.aim(goal, distance, velocity, dt) if self._detour else goal
            proposal = self.policy(Observation(ranges, aim, velocity, nearest))
            command, probability = proposal.astype(float), None
            if self.detector:
                probability = self.detector.probability(ranges)
                self._alarmed = self.detector.verdict(probability, self._alarmed)
                if np.count_nonzero(self._alarmed):
                    self._heed_alarm(self.detector, probability, observation, command, reason)
                else:
                    self._sure = self._alarmed
            valid = np.isfinite(np.add.reduce(command + velocity, axis=1))
            if np.count_nonzero(valid & (distance >= ARRIVAL_RADIUS) & (distance < np.inf)) < len(valid):
                reason[distance < ARRIVAL_RADIUS] = Reason.ARRIVED
                reason[~valid] = Reason.INVALID_DATA
                reason[~np.isfinite(distance) & self.needs_goal] = Reason.NO_GOAL
            self._check_sight(ranges, dt, reason)
            if self.safety:
                command = self.safety.limit(command, self._previous, dt)
            if np.count_nonzero(reason):  # a stop is never ramped
                command[reason >= Reason.ARRIVED] = 0
            if self.safety:
                command, share = self.safety.avoid(command, ranges)
                if np.count_nonzero(share < 1):
                    reason[share < 1] = Reason.SLOWED_FOR_OBSTACLE
                    reason[share == 0] = Reason.OBSTACLE_IN_THE_WAY
        self._previous = command
        return Decision(command, proposal, reason, probability)

    def _heed_alarm(
        self, detector: Detector, probability: Array, observation: Observation, command: Array, reason: Array
    ) -> None:
        """A robot that stopped for every alarm would never get the closer look that clears a false one."""
        self._sure = detector.verdict(probability, self._sure, at_least=_SURE)
        matters = ~_goal_on_this_side(observation)
        command[self._alarmed & matters] *= 0.5
        reason[self._alarmed & matters] = Reason.SLOWED_FOR_POSSIBLE_BLOCKAGE
        reason[self._sure & matters] = Reason.CORRIDOR_BLOCKED

    def _check_sight(self, ranges: Array, dt: float, reason: Array) -> None:
        unknown, sees = np.isnan(ranges), np.logical_or.reduce(np.isfinite(ranges), axis=1)
        if np.count_nonzero(unknown):
            reason[(unknown & self._needed).sum(axis=1) > BINS // 10] = Reason.LIDAR_COVERS_TOO_LITTLE
        if np.count_nonzero(sees) == len(sees):
            self._last_sight, self._blind_for = ranges, np.zeros(len(ranges))
        else:
            self._last_sight = np.where(sees[:, None], ranges, self._last_sight)
            self._blind_for = np.where(sees, 0, self._blind_for + dt)
            # An empty scan is a fault, unless the robot has just driven out past the last thing in view.
            seen = np.isfinite(self._last_sight)
            drove_out = seen.any(axis=1) & ~seen[:, np.abs(BIN_ANGLES) < 2].any(axis=1)
            excused = drove_out & (self._blind_for <= _OPEN_FIELD_GRACE) & ~unknown.all(axis=1)
            reason[~sees & ~excused] = Reason.LIDAR_BLIND


def _goal_on_this_side(observation: Observation) -> Array:
    """A blockage does not matter to a robot whose goal is behind it, or in plain sight."""
    ranges, goal, *_ = observation
    bearing = np.nan_to_num(np.arctan2(goal[:, 1], goal[:, 0]))
    free = ranges[np.arange(len(goal)), np.rint(bearing / BIN_WIDTH).astype(int)]
    return (goal[:, 0] < 0) | (np.isfinite(free) & (free > np.hypot(*goal.T)))


def load_pilot(
    policy: str | Path,
    detector: str | Path | None = None,
    robot: str | Path | Robot | None = None,
    safety: SafetySettings | None = _DEFAULT_SAFETY,
) -> Pilot:
    """A pilot from model files. `robot` replaces the profile that the policy was fitted for."""
    learned = load_policy(policy)
    profile = load_robot(robot) if robot else learned.robot
    if profile.name == learned.robot.name and not profile.lidar.self_hits:  # keep what its bags showed
        profile = replace(profile, lidar=replace(profile.lidar, self_hits=learned.robot.lidar.self_hits))
    return Pilot(learned, profile, load_detector(detector) if detector else None, safety)
