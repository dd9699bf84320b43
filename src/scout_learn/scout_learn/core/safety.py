"""The last stage: limit a command, then slow it until the body's swept path is clear."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.scan import BIN_ANGLES, BINS
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array

_POSES = 6  # checked along each arc
_FRACTIONS = (np.arange(_POSES + 1, dtype=np.float32) / _POSES)[:, None]
_COS, _SIN = np.cos(BIN_ANGLES).astype(np.float32), np.sin(BIN_ANGLES).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class SafetySettings(BaseSettings):
    max_speed: float | None = setting(None, "speed limit, if below the robot's", unit="m/s", low=0)
    max_turn_rate: float | None = setting(None, "turn limit, if below the robot's", unit="rad/s", low=0)
    margin: float = setting(0.03, "room kept round the body", unit="m", low=0.005, high=1)


class Safety:
    def __init__(self, robot: Robot, settings: SafetySettings) -> None:
        self._robot = robot
        self._margin = settings.margin
        asked = np.array([settings.max_speed, settings.max_turn_rate], float)  # None becomes NaN
        self._limits = np.maximum(np.fmin(robot.limits, asked), 1e-12)
        self._accelerations = np.array([robot.max_acceleration, robot.max_turn_acceleration])
        self._reaction = robot.delay + robot.lag + robot.period

    def limit(self, command: Array, previous: Array, dt: float) -> Array:
        """Within the speed limits on the same arc, and within reach of the previous command."""
        command = command / np.maximum((np.abs(command) / self._limits).max(axis=1, keepdims=True), 1)
        change = self._accelerations * dt
        command = np.minimum(np.maximum(command, previous - change), previous + change)
        return np.minimum(np.maximum(command, -self._limits), self._limits)

    def avoid(self, command: Array, ranges: Array) -> tuple[Array, Array]:
        """The command slowed on its arc or, if it may not advance, its turn alone; and the share allowed."""
        share = self.free_share(command, ranges)
        safe = command * share[:, None]
        if not share.all():
            stopped = np.flatnonzero(share == 0)
            turn = command[stopped] * (0, 1)
            safe[stopped] = turn * self.free_share(turn, ranges[stopped])[:, None]
        return safe, share

    def free_share(self, command: Array, ranges: Array) -> Array:
        """How much (N,) of each command's path to a standstill is free, from 0 to 1."""
        robot = self._robot
        horizon = self._reaction + (np.abs(command) / (2 * self._accelerations)).max(axis=1, keepdims=True)
        travel, turn = (command * horizon).astype(np.float32).T
        share = np.ones(len(command))
        # Only points near the middle of the path can be hit.
        half = travel[:, None] / 2
        reach = np.abs(half) * (1 + np.minimum(np.abs(turn), 1))[:, None] + (robot.radius + self._margin)
        rows, bins = np.nonzero(ranges * (ranges - 2 * half * _COS) < reach * reach - half * half)
        if len(rows):
            gaps = self._swept_gaps(travel, turn, rows, ranges[rows, bins], bins)
            # A robot already inside the margin may hold its distance or move away, but get no closer.
            floor = np.full(len(command), self._margin, np.float32)
            np.minimum.at(floor, rows, np.maximum(gaps[0], self._margin / 2))
            hit = gaps[1:] < np.minimum(gaps[0], floor[rows]) - 1e-5
            if hit.any():
                pose, point = np.nonzero(hit)
                np.minimum.at(share, rows[point], pose / _POSES)
        if np.isnan(ranges[:, :: BINS // 2]).any():  # unknown is not free: never drive towards it
            share[np.isnan(np.where(travel > 0, ranges[:, 0], ranges[:, BINS // 2])) & (travel != 0)] = 0
        return share

    def _swept_gaps(self, travel: Array, turn: Array, rows: Array, distance: Array, bins: Array) -> Array:
        """Clearance (poses + 1, points) between each point and its robot's body along the arc."""
        half_turn = _FRACTIONS * (turn / 2) + np.float32(1e-9)
        cos, sin = np.cos(half_turn), np.sin(half_turn)
        chord = _FRACTIONS * travel * sin / half_turn
        # Seen from a pose on the arc, the start lies one chord behind, at minus half the turn.
        poses = np.stack([cos * cos - sin * sin, 2 * sin * cos, chord * cos, chord * sin])
        cos_turn, sin_turn, behind, beside = poses[:, :, rows]
        x, y = distance * _COS[bins], distance * _SIN[bins]
        return self._robot.clearance(
            cos_turn * x + sin_turn * y - behind, cos_turn * y - sin_turn * x + beside
        )
