"""Who drives a live robot, and to what goal: shadow mode, silent sensors, takeover and other drivers.

Like the `Pilot` that it wraps, it reads no clock and does no I/O. `now` is in seconds on a steady clock, and
each event returns the command to send, or None to stay quiet.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from scout_learn.core.control.pilot import PATIENCE, Decision, Pilot
from scout_learn.core.control.request import Request
from scout_learn.core.control.route import Aim
from scout_learn.core.errors import ScoutError
from scout_learn.core.frames import Frames
from scout_learn.core.geometry import to_local
from scout_learn.core.reasons import Reason
from scout_learn.core.sensing.senses import seconds_of
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array

Command = tuple[float, float]
Driver = Literal["policy", "human", "none"]

STOP: Command = (0.0, 0.0)
STOPS_SENT = 5  # then silence, because a stream of zeros starves the lower inputs of a twist_mux
TAKEN_OVER = "stopped: a human took over; enable it again"
SHARED_TOPIC = "stopped: another node drives on cmd_vel; stop that one, and enable this again"
_TIMEOUT = 0.35  # s: room for the jitter of a 5 Hz lidar, and a stop within half a second
_RIVAL_GONE = 1.0  # s of silence
_REASONS = tuple(Reason)
_NO_AIM = Aim(np.full((1, 2), np.nan), np.full(1, np.nan))


@dataclass(frozen=True, kw_only=True)
class SupervisorSettings(BaseSettings):
    enabled: bool = setting(False, "move the robot; until then, only show what the policy would do")
    timeout: float = setting(
        _TIMEOUT, "stop after this long without a scan or odometry", unit="s", low=0.05, high=10
    )
    teleop_timeout: float = setting(0.5, "how long a human's command wins", unit="s", low=0.05, high=10)
    resume: bool = setting(False, "drive on by itself when a human lets go, for correction drives")
    patience: float = setting(PATIENCE, "give up after this long without progress", unit="s", low=1)
    simulated: bool = setting(False, "the robot is scout_sim's, so that even an assumed body is its true one")


class Supervisor:
    def __init__(self, pilot: Pilot, settings: SupervisorSettings, frames: Frames) -> None:
        self.pilot, self.settings, self._frames = pilot, settings, frames
        self._check_body(settings)
        pilot.patience = settings.patience
        self.driver: Driver = "none"
        self.decision: Decision | None = None  # for the latest scan, unless a sensor is silent
        self.fault = "waiting for a scan"  # why there is no decision
        self.paused = ""  # why the policy is off until it is enabled again
        self.goal: tuple[float, float] | None = None  # in the odom frame
        self.goals_taken = 0
        self.odom: Any = None
        self._request: Request | None = None  # the latest
        self._first: Request | None = None  # the one that began the pilot's errand
        self._scan_at = self._odom_at = self._teleop_at = self._rival_at = -math.inf
        self._odom_stamp = math.nan  # at the last decision
        self._teleop = STOP
        self._stops_left = STOPS_SENT if settings.enabled else 0

    @property
    def reason(self) -> Reason | None:
        return _REASONS[self.decision.reason[0]] if self.decision else None

    @property
    def explanation(self) -> str:
        """What the policy is doing, or why it is not."""
        if self.reason is None:
            return self.fault
        if self.paused and not self.reason.is_fault:
            return self.paused
        if self.reason == Reason.NO_GOAL and self._request and self.odom:
            missing = f"no transform from {self._request.frame} to {self.odom.header.frame_id}"
            return f"no goal: {'it was dropped when odometry jumped' if self.goal else missing}"
        return self.reason.explanation

    def configure(self, settings: SupervisorSettings, now: float) -> None:
        """`enabled` has been set, perhaps to what it was. It takes effect with the next event."""
        self._check_body(settings)
        pilot, spent = self.pilot, self.pilot.state.errand.spent[0]
        revocable = spent not in (Reason.ARRIVED, Reason.NO_GOAL)
        if settings.enabled != self.settings.enabled or (settings.enabled and self.paused):
            self._stops_left, self._teleop_at = STOPS_SENT, -math.inf
        if self.settings.enabled and not settings.enabled and revocable:
            self._request = self._first = None
        self.settings, self.paused = settings, ""
        if settings.enabled:
            self._hand_over(now)
            if now - self._rival_at < _RIVAL_GONE:
                self.paused, self._stops_left = SHARED_TOPIC, 0
            if spent == Reason.GAVE_UP:  # whoever enables it has seen that the way is clear
                pilot.state.memory.forget_unseen()
            if revocable:
                pilot.begin_errand()

    def follow(self, frame: str, points: Array, now: float, stamp: float = math.nan) -> None:
        """A goal (1, 2) or a plan (L, 2) replaces the last. An empty one cancels it."""
        last, usable = self._request, len(points) and np.isfinite(points).all()
        self._request = request = Request(frame.lstrip("/"), points, stamp, now) if usable else None
        if not (request and last and request.follows_closely(last)):
            self._first = None
        elif request.frame == last.frame and np.array_equal(points, last.points):
            request.route = last.route

    def hear_odometry(self, odom: Any, now: float, serial: int | None = None) -> None:
        self.pilot.reader.hear_odometry(odom, serial)
        self.odom, self._odom_at = odom, now

    def hear_teleop(self, command: Command, now: float) -> Command | None:
        self._teleop, self._teleop_at = command if math.isfinite(sum(command)) else STOP, now
        if self.settings.enabled and not self.settings.resume:
            self.paused = self.paused or TAKEN_OVER
        return self._send(now)

    def hear_rival(self, command: Command, now: float) -> Command | None:
        """Another node has sent this on the policy's topic. A zero matters only while the policy drives."""
        if command != STOP:
            self._rival_at = now
        if (
            not self.settings.enabled
            or self.paused == SHARED_TOPIC
            or (command == STOP and self.driver != "policy")
        ):
            return None
        # One zero undoes the policy's last command. More would fight the other driver.
        self.paused, self._stops_left = SHARED_TOPIC, int(self.driver == "policy")
        return self._send(now)

    def hear_scan(
        self, scan: Any, now: float, clock: float = math.nan, serial: int | None = None
    ) -> Command | None:
        """`clock` is the time by ROS's clock, and `serial` the publisher's count of its messages."""
        pilot, self._scan_at = self.pilot, now
        if fault := self._odometry_fault(now):
            return self.halt(fault, now)
        self._hand_over(now)
        senses = pilot.reader.read(scan, self.odom, pilot.robot, clock, serial)
        goal, remaining = self._aim()
        self.decision = pilot.decide(senses, Aim(to_local(senses.pose, goal), remaining))
        if pilot.state.memory.leapt[0]:
            self._drop_goal()
        if senses.fault == Reason.TIME_JUMPED_BACKWARDS:  # the odometry at hand is from before the jump
            self.odom, self._odom_at = None, -math.inf
        self._odom_stamp = seconds_of(self.odom)
        self._set_fault("")
        return self._send(now)

    def tick(self, now: float) -> Command | None:
        """Call many times a second: silence raises no event of its own."""
        if self._scan_at > -math.inf and now - self._scan_at > self.settings.timeout:
            return self.halt("scans have stopped", now)
        if self.decision and (fault := self._odometry_fault(now)):
            return self.halt(fault, now)
        self._hand_over(now)
        if self.settings.enabled and self.decision:  # only a new scan can set the policy moving
            return self._stop() if self.driver == "none" else None
        return self._send(now)

    def halt(self, fault: str, now: float) -> Command | None:
        """The policy stops until the next good scan. A human can still drive."""
        self.decision = None
        self.pilot.come_to_rest()
        self._set_fault(fault)
        return self._send(now)

    def _check_body(self, settings: SupervisorSettings) -> None:
        if settings.enabled and self.pilot.robot.assumed_body and not settings.simulated:
            raise ScoutError(
                "the robot's body was only assumed, so the policy can run only in shadow; "
                "give a profile that states its length and width as robot"
            )

    def _aim(self) -> Aim:
        """In the odom frame. A stream of messages that keep to one place is one errand."""
        request = self._request
        aim = request.aim(self.odom, self._frames) if request and self.odom else None
        if request and aim and not (self._first and request.ends_where(self._first)):
            self._first, self.goals_taken = request, self.goals_taken + 1
            self.pilot.begin_errand()
        self.goal = (float(aim.goal[0, 0]), float(aim.goal[0, 1])) if aim else None
        return aim or _NO_AIM

    def _drop_goal(self) -> None:
        """Odometry has jumped, so a goal in its frame means another place, unless it came with the jump."""
        if self._first and self._first.is_in(self.odom):
            given = self._first.stamp
            if not (given > self._odom_stamp and abs(given - seconds_of(self.odom)) < 0.5):
                self.pilot.state.errand.spent[:] = Reason.NO_GOAL

    def _set_fault(self, fault: str) -> None:
        if fault != self.fault and self.settings.enabled and not self.paused:
            self._stops_left = STOPS_SENT
        self.fault = fault

    def _odometry_fault(self, now: float) -> str:
        if self.odom is None:
            return "waiting for odometry" if self.pilot.needs_odometry else ""
        return "odometry has stopped" if now - self._odom_at > self.settings.timeout else ""

    def _human_drives(self, now: float) -> bool:
        return now - self._teleop_at <= self.settings.teleop_timeout

    def _hand_over(self, now: float) -> None:
        """A pilot that gets control starts from rest, since the robot has not been obeying it."""
        if self.driver == "human" and not self._human_drives(now):
            self.driver = "none"
        in_control = self.settings.enabled and not self.paused and not self._human_drives(now)
        if in_control and not self.pilot.in_control:
            self.pilot.come_to_rest()
        self.pilot.in_control = in_control

    def _send(self, now: float) -> Command | None:
        self.driver, command = "none", STOP
        if self.settings.enabled and self._human_drives(now):
            self.driver, command = "human", self._teleop
        elif (
            self.settings.enabled
            and not self.paused
            and self.decision
            and self.decision.reason[0] < Reason.ARRIVED
        ):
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
