"""The last stage: limit a command, then slow it until the body's swept path is clear."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import BIN_ANGLES, BINS
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array

_POSES = 6  # checked along each arc
_FRACTIONS = (np.arange(_POSES + 1, dtype=np.float32) / _POSES)[:, None]
_DIRECTIONS = np.exp(1j * BIN_ANGLES).astype(np.complex64)
_COS = _DIRECTIONS.real.copy()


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
        self._braking = 0.5 / self._accelerations  # seconds at full speed that braking from it is worth
        self._reaction = robot.delay + robot.lag + robot.period

    def limit(self, command: Array, previous: Array, dt: float) -> Array:
        """Within the speed limits on the same arc, and within reach of the previous command."""
        command = command / np.maximum.reduce(
            np.abs(command) / self._limits, axis=1, keepdims=True, initial=1
        )
        change, limits = self._accelerations * dt, self._limits
        command = np.minimum(np.maximum(command, previous - change), previous + change)
        return np.minimum(np.maximum(command, -limits), limits)

    def avoid(self, command: Array, ranges: Array) -> tuple[Array, Array]:
        """The command slowed on its arc, and the share allowed.

        Where none is, its turn alone is tried, and then its advance alone.
        """
        share = self.free_share(command, ranges)
        safe = command * share[:, None]
        if np.count_nonzero(share) < len(share):
            stopped = np.flatnonzero(share == 0)
            for part in (0, 1), (0.5, 0):
                simpler = command[stopped] * part
                allowed = self.free_share(simpler, ranges[stopped])
                safe[stopped] = simpler * allowed[:, None]
                stopped = stopped[allowed == 0]
        return safe, share

    def free_share(self, command: Array, ranges: Array) -> Array:
        """How much (N,) of each command's path to a standstill is free, from 0 to 1."""
        horizon = np.maximum.reduce(np.abs(command) * self._braking, axis=1) + self._reaction
        travel, turn = (command.T * horizon).astype(np.float32)
        share = np.ones(len(command))
        # Only points near the middle of the path can be hit.
        reach = np.abs(travel) * (np.abs(turn) + 1) * 0.5 + (self._robot.radius + self._margin)
        near = ranges * (ranges - travel[:, None] * _COS) < (reach * reach - travel * travel * 0.25)[:, None]
        if np.count_nonzero(near):
            rows, bins = np.divmod(near.ravel().nonzero()[0], BINS)
            gaps = self._swept_gaps(travel, turn, rows, ranges[near] * _DIRECTIONS[bins])
            if np.count_nonzero(gaps < self._margin):
                # A robot already inside the margin may hold its distance or move away, but get no closer.
                floor = np.full(len(command), self._margin, np.float32)
                np.minimum.at(floor, rows, np.maximum(gaps[0], self._margin / 2))
                hits = (gaps[1:] < np.minimum(gaps[0], floor[rows]) - 1e-5).ravel().nonzero()[0]
                pose, point = np.divmod(hits, len(rows))
                np.minimum.at(share, rows[point], pose / _POSES)
        unknown = np.isnan(ranges[:, :: BINS // 2])  # straight ahead, and straight behind
        if np.count_nonzero(unknown):  # unknown is not free: never drive towards it
            share[(unknown[:, 0] & (travel > 0)) | (unknown[:, 1] & (travel < 0))] = 0
        return share

    def _swept_gaps(self, travel: Array, turn: Array, rows: Array, points: Array) -> Array:
        """Clearance (poses + 1, points) between each point, as x + iy, and its robot's body along the arc."""
        half_turn = _FRACTIONS * (turn * 0.5) + np.float32(1e-9)
        sin = np.sin(half_turn)
        back = np.cos(half_turn) - sin * np.complex64(1j)  # rotates by minus half the turn
        chord = _FRACTIONS * travel * sin / half_turn
        back = back.take(rows, axis=1)
        seen = (points * back - chord.take(rows, axis=1)) * back
        return self._robot.clearance(seen.real, seen.imag)
