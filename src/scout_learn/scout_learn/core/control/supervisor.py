"""Who drives a live robot, and when it must stop: shadow mode, stale data, time jumps and takeover.

Like the `Pilot` that it wraps, it reads no clock and does no I/O. `now` is in seconds on a steady clock, and
each event returns the command to send, or None to stay quiet.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from scout_learn.core.control.pilot import Decision, Pilot, Reason
from scout_learn.core.control.route import Route
from scout_learn.core.frames import Frames
from scout_learn.core.models.policy import LearnedPolicy
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array

Command = tuple[float, float]
Driver = Literal["policy", "human", "none"]

STOP: Command = (0.0, 0.0)
STOPS_SENT = 5  # then silence, because a stream of zeros starves the lower inputs of a twist_mux
_TIMEOUT = 0.35  # s: room for the jitter of a 5 Hz lidar, and a stop within half a second
_RESTART_JUMP = 1.0  # m
_REASONS = tuple(Reason)


@dataclass(frozen=True, kw_only=True)
class SupervisorSettings(BaseSettings):
    enabled: bool = setting(False, "move the robot; until then, only show what the policy would do")
    timeout: float = setting(
        _TIMEOUT, "stop after this long without a scan or odometry", unit="s", low=0.05, high=10
    )
    teleop_timeout: float = setting(0.5, "how long a human's command wins", unit="s", low=0.05, high=10)


class Supervisor:
    def __init__(self, pilot: Pilot, settings: SupervisorSettings, frames: Frames) -> None:
        self.pilot, self.settings, self._frames = pilot, settings, frames
        self.driver: Driver = "none"
        self.decision: Decision | None = None  # for the latest scan, unless there is a fault
        self.fault = "waiting for a scan"  # why there is no decision
        self.goal: tuple[float, float] | None = None  # in the odom frame
        self.odom: Any = None
        self._route: Route | None = None
        self._scan_at = self._odom_at = self._teleop_at = -math.inf
        self._stamp = math.nan
        self._teleop = STOP
        self._stops_left = STOPS_SENT if settings.enabled else 0

    @property
    def needs_odometry(self) -> bool:
        policy = self.pilot.policy
        return self.pilot.needs_goal or (isinstance(policy, LearnedPolicy) and policy.features.velocity)

    @property
    def reason(self) -> Reason | None:
        return _REASONS[self.decision.reason[0]] if self.decision else None

    @property
    def explanation(self) -> str:
        """What the policy is doing, or why it is not."""
        if self.reason == Reason.NO_GOAL and self._route and self.odom and not self.goal:
            return f"no goal: no transform from {self._route.frame} to {self.odom.header.frame_id}"
        return self.fault or str(self.reason)

    def configure(self, settings: SupervisorSettings) -> None:
        """Takes effect with the next event."""
        if settings.enabled != self.settings.enabled:
            self._stops_left, self._teleop_at = STOPS_SENT, -math.inf
            self.pilot.reset()  # the robot has not been doing what the pilot asked: start from rest
        self.settings = settings

    def follow(self, frame: str, points: Array) -> None:
        """A goal (1, 2) or a plan (L, 2) replaces the last. An empty one cancels it."""
        self._route = Route(frame, points) if len(points) and np.isfinite(points).all() else None

    def hear_odometry(self, odom: Any, now: float) -> None:
        if self.odom and self._route and self._odometry_fault(now) and _restarted(self.odom, odom):
            self._route = None if self._route.is_in(odom) else self._route  # it would now mean another place
        self.odom, self._odom_at = odom, now

    def hear_teleop(self, command: Command, now: float) -> Command | None:
        self._teleop, self._teleop_at = command if math.isfinite(sum(command)) else STOP, now
        return self._send(now)

    def hear_scan(self, scan: Any, now: float) -> Command | None:
        stamp = scan.header.stamp.sec + 1e-9 * scan.header.stamp.nanosec
        dt, self._stamp, self._scan_at = stamp - self._stamp, stamp, now
        if dt < 0:
            self.odom, self._odom_at = None, -math.inf
            return self.halt("time jumped backwards", now)
        if fault := self._odometry_fault(now):
            return self.halt(fault, now)
        self._take_back(now)
        pilot = self.pilot
        if dt > max(self.settings.timeout, 3 * pilot.robot.period):
            pilot.reset()
            dt = 0
        self.goal = self._route.target(self.odom, self._frames) if self._route and self.odom else None
        self.decision = pilot.decide(pilot.observe(scan, self.odom, self.goal), dt if dt > 0 else None)
        self._set_fault("")
        return self._send(now)

    def tick(self, now: float) -> Command | None:
        """Call many times a second: silence raises no event of its own."""
        if self._scan_at > -math.inf and now - self._scan_at > self.settings.timeout:
            return self.halt("scans have stopped", now)
        if self.decision and (fault := self._odometry_fault(now)):
            return self.halt(fault, now)
        self._take_back(now)
        if self.settings.enabled and self.decision:  # only a new scan can set the policy moving
            return self._stop() if self.driver == "none" else None
        return self._send(now)

    def halt(self, fault: str, now: float) -> Command | None:
        """The policy stops until the next good scan. A human can still drive."""
        if self.decision:
            self.pilot.reset()
        self.decision = None
        self._set_fault(fault)
        return self._send(now)

    def _set_fault(self, fault: str) -> None:
        if fault != self.fault and self.settings.enabled:
            self._stops_left = STOPS_SENT
        self.fault = fault

    def _odometry_fault(self, now: float) -> str:
        if self.odom is None:
            return "waiting for odometry" if self.needs_odometry else ""
        return "odometry has stopped" if now - self._odom_at > self.settings.timeout else ""

    def _human_drives(self, now: float) -> bool:
        return now - self._teleop_at <= self.settings.teleop_timeout

    def _take_back(self, now: float) -> None:
        """Once the human lets go, the policy starts from rest."""
        if self.driver == "human" and not self._human_drives(now):
            self.driver = "none"
            self.pilot.reset()

    def _send(self, now: float) -> Command | None:
        self.driver, command = "none", STOP
        if self.settings.enabled and self._human_drives(now):
            self.driver, command = "human", self._teleop
        elif self.settings.enabled and self.decision and self.decision.reason[0] < Reason.ARRIVED:
            speed, turn_rate = self.decision.command[0].tolist()
            if math.isfinite(speed + turn_rate):
                self.driver, command = "policy", (speed, turn_rate)
        if command == STOP and self.driver != "human":
            return self._stop()
        self._stops_left = STOPS_SENT
        return command

    def _stop(self) -> Command | None:
        if not self._stops_left:
            return None
        self._stops_left -= 1
        return STOP


def _restarted(before: Any, after: Any) -> bool:
    """Whether odometry that was silent has come back somewhere else, as after a reboot of the base."""
    old, new = before.pose.pose.position, after.pose.pose.position
    return math.hypot(new.x - old.x, new.y - old.y) > _RESTART_JUMP
