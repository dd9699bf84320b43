"""Who drives a live robot: shadow mode, silent sensors, takeover and other drivers.

Like the `Pilot` that it wraps, it reads no clock and does no I/O. `now` is in seconds on a steady clock, and
each event returns the command to send, or None to stay quiet.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from scout_learn.core.control.differences import Differences
from scout_learn.core.control.goals import Goals
from scout_learn.core.control.mission import Ending, Mission
from scout_learn.core.control.pilot import PATIENCE, Decision, Pilot
from scout_learn.core.control.request import STREAM, Request
from scout_learn.core.errors import ScoutError
from scout_learn.core.frames import Frames
from scout_learn.core.reasons import Reason
from scout_learn.core.settings import BaseSettings, setting

Command = tuple[float, float]
Driver = Literal["policy", "human", "none"]

STOP: Command = (0.0, 0.0)
STOPS_SENT = 5  # then silence, because a stream of zeros starves the lower inputs of a twist_mux
TAKEN_OVER = "stopped: a human took over; enable it again"
SHARED_TOPIC = "stopped: another node drives on cmd_vel; stop that one, and enable this again"
_TIMEOUT = 0.35  # s: room for the jitter of a 5 Hz lidar, and a stop within half a second
_RIVAL_GONE = 1.0  # s of silence
_REASONS = tuple(Reason)


@dataclass(frozen=True, kw_only=True)
class SupervisorSettings(BaseSettings):
    enabled: bool = setting(False, "move the robot; until then, only show what the policy would do")
    timeout: float = setting(
        _TIMEOUT, "stop after this long without a scan or odometry", unit="s", low=0.05, high=10
    )
    teleop_timeout: float = setting(0.5, "how long a human's command wins", unit="s", low=0.05, high=10)
    resume: bool = setting(False, "drive on by itself when a human lets go, for correction drives")
    patience: float = setting(PATIENCE, "give up after this long without progress", unit="s", low=1)
    plan_timeout: float = setting(
        3.0, "drop a plan whose planner has left or fallen silent for this long; 0 is never", unit="s", low=0
    )
    nav2: bool = setting(False, "drive only for the action, even while it has no client")
    simulated: bool = setting(False, "the robot is scout_sim's, so that even an assumed body is its true one")


class Supervisor:
    def __init__(self, pilot: Pilot, settings: SupervisorSettings, frames: Frames) -> None:
        self.pilot, self.settings = pilot, settings
        self.goals, self.differences = Goals(pilot, frames), Differences()
        self._check_body(settings)
        pilot.patience = settings.patience
        self.driver: Driver = "none"
        self.decision: Decision | None = None  # for the latest scan, unless a sensor is silent
        self.fault = "waiting for a scan"  # why there is no decision
        self.paused = ""  # why the policy is off until it is enabled again
        self.has_planner, self.has_client = True, False  # someone is there to send plans, and missions
        self.odom: Any = None
        self._scan_at = self._odom_at = self._teleop_at = self._rival_at = -math.inf
        self._rival_heard_at = self._taken_over_at = -math.inf
        self._teleop = self._rival = STOP
        self._stops_left = STOPS_SENT if self._may_drive else 0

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
        goals = self.goals
        if self.reason == Reason.NO_GOAL and goals.request and not goals.is_new and self.odom:
            missing = f"no transform from {goals.request.frame} to {self.odom.header.frame_id}"
            return f"no goal: {'it was dropped when odometry jumped' if goals.point else missing}"
        if goals.lapse and not self.reason.is_fault:
            return f"no goal ({goals.lapse})"
        if self.reason == Reason.POLICY_FAILED:
            return f"{self.reason}: {self.pilot.failure}"
        return self.reason.explanation

    @property
    def heeds_topics(self) -> bool:
        """Under Nav2 a plan may be only a preview, or outlive its goal. It is then good for shadow alone."""
        return not (self.settings.enabled and self._is_under_nav2)

    @property
    def _is_under_nav2(self) -> bool:
        orphaned = self.goals.ending == Ending.CLIENT_GONE  # its planner may still be at work
        return self.settings.nav2 or self.has_client or self.goals.mission is not None or orphaned

    @property
    def _may_drive(self) -> bool:
        """Between missions, the wheels are Nav2's."""
        return self.settings.enabled and not self.paused and (self.heeds_topics or bool(self.goals.mission))

    @property
    def _is_steering(self) -> bool:
        return self._may_drive and not self.goals.lapse

    def configure(self, settings: SupervisorSettings, now: float) -> None:
        """`enabled` has been set, perhaps to what it was. It takes effect with the next event."""
        self._check_body(settings)
        pilot, spent = self.pilot, self.pilot.state.errand.spent[0]
        revocable = spent not in (Reason.ARRIVED, Reason.NO_GOAL)
        if settings.enabled != self.settings.enabled or (settings.enabled and self.paused):
            quiet = self._is_under_nav2 and self.driver == "none"
            self._stops_left, self._teleop_at = 0 if quiet else STOPS_SENT, -math.inf
        if self.settings.enabled and not settings.enabled and revocable:
            self.goals.drop()
        self.settings, self.paused = settings, ""
        self._mind_goals(now)
        if settings.enabled:
            self.goals.ending = None
            self._hand_over(now)
            if now - self._rival_at < _RIVAL_GONE and not self._is_under_nav2:
                self.paused, self._stops_left = SHARED_TOPIC, 0
            if spent == Reason.GAVE_UP:  # whoever enables it has seen that the way is clear
                pilot.state.memory.forget_unseen()
            if revocable:
                pilot.begin_errand()

    def follow(self, request: Request) -> None:
        """A goal or a plan from a topic replaces the last. An empty one cancels it.

        Whoever does not care for a heading leaves the orientation as it is, so a heading of zero is none.
        """
        if self.heeds_topics:
            self.goals.follow(replace(request, heading=request.heading or math.nan))

    def undertake(self, mission: Mission, now: float) -> Command | None:
        """The robot drives on from the last mission to this one. Its `ending` says how it went."""
        self._mind_goals(now)
        # Told "in shadow", Nav2 drives. It must not go on with the very drive that disabling was to stop.
        recovering = self.goals.ending in (Ending.BLOCKED, Ending.NO_PROGRESS)
        interrupted = recovering or now - self._taken_over_at < STREAM
        if not (self.settings.enabled or interrupted):
            mission.end(Ending.IN_SHADOW, "enable it to drive")
            return None
        self.goals.undertake(mission)
        return self.tick(now)

    def end(self, mission: Mission, ending: Ending, now: float, cause: str = "") -> Command | None:
        if mission is self.goals.mission:
            self.goals.end(ending, cause)
        return self.tick(now)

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
        self._rival, self._rival_heard_at = command, now
        if command != STOP:
            self._rival_at = now
        if self._is_under_nav2 and (command == STOP or not self.goals.mission):  # such as its recoveries
            return None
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
        self.decision = self.goals.decide(senses, self.odom)
        self._review(self.decision, min(senses.dt, self.settings.timeout), now)
        if senses.fault == Reason.TIME_JUMPED_BACKWARDS:  # the odometry at hand is from before the jump
            self.odom, self._odom_at = None, -math.inf
        self._set_fault("")
        return self._send(now)

    def tick(self, now: float) -> Command | None:
        """Call many times a second: silence raises no event of its own."""
        self._hand_over(now)
        if self._scan_at > -math.inf and now - self._scan_at > self.settings.timeout:
            return self.halt("scans have stopped", now)
        if self.decision and (fault := self._odometry_fault(now)):
            return self.halt(fault, now)
        goes_on = self.driver != "policy" or self._is_steering
        if self.settings.enabled and self.decision and goes_on:  # only a new scan can set the policy moving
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

    def _review(self, decision: Decision, dt: float, now: float) -> None:
        """What this decision means for the mission or, in shadow, beside the driver's command."""
        mission, pilot = self.goals.mission, self.pilot
        if mission and self.goals.point:
            if ending := mission.watch.judge(decision, pilot.state.errand, dt * pilot.in_control):
                self.goals.end(ending, self.explanation if self.reason else "")
        elif not self.settings.enabled and self.odom and now - self._rival_heard_at < _RIVAL_GONE:
            self.differences.compare(decision, self._rival, self.goals.whereabouts(self.odom), dt)
        else:
            self.differences.pause()

    def _mind_goals(self, now: float) -> None:
        """End what has lapsed since the last event."""
        goals = self.goals
        if goals.mission and (self.paused or not self.settings.enabled):
            self._taken_over_at = now
            goals.end(Ending.TAKEN_OVER, self.paused or "it was disabled")
        elif goals.mission:
            if ending := goals.mission.watch.outwait(self.reason, now):
                goals.end(ending, self.explanation)
        elif not self.heeds_topics:
            goals.drop()
        elif self.reason != Reason.ARRIVED:
            goals.expire(now, self.settings.plan_timeout, self.has_planner)

    def _set_fault(self, fault: str) -> None:
        if fault != self.fault and self._may_drive:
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
        self._mind_goals(now)
        if self.driver == "human" and not self._human_drives(now):
            self.driver = "none"
        in_control = self._may_drive and not self._human_drives(now)
        if in_control and not self.pilot.in_control:
            self.pilot.come_to_rest()
        self.pilot.in_control = in_control

    def _send(self, now: float) -> Command | None:
        self.driver, command = "none", STOP
        if self.settings.enabled and self._human_drives(now):
            self.driver, command = "human", self._teleop
        elif self._is_steering and self.decision and self.decision.reason[0] < Reason.ARRIVED:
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
