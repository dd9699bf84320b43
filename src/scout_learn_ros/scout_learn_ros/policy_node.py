"""Runs a policy on a robot. It starts in shadow, and moves nothing until it is enabled."""

import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as Plan
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool

from scout_learn.core.control.mission import Ending, Mission
from scout_learn.core.control.pilot import load_pilot
from scout_learn.core.control.safety import Safety, SafetySettings
from scout_learn.core.control.supervisor import SHARED_TOPIC, STOP, Command, Supervisor, SupervisorSettings
from scout_learn.core.errors import ScoutError
from scout_learn.core.models.detector import THRESHOLD_HELP
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import ROBOT_HELP
from scout_learn.core.sensing.senses import seconds_of
from scout_learn.core.settings import REQUIRED, setting
from scout_learn_ros.support import markers, transforms
from scout_learn_ros.support.commands import CommandPublisher, CommandSettings, RivalListener, follow_commands
from scout_learn_ros.support.follow_path import FollowPath, FollowPathServer
from scout_learn_ros.support.graph import Sensor, with_info
from scout_learn_ros.support.messages import header, request_of, twist
from scout_learn_ros.support.node import ERROR, LATCHED, LATEST, OK, WARN, ScoutNode, Status

_TICK = 0.05  # s
_SERIAL = "publication_sequence_number"
_LEVELS = {None: ERROR, Reason.CORRIDOR_BLOCKED: WARN, Reason.GAVE_UP: WARN}
_LEVELS |= {reason: ERROR for reason in Reason if reason.is_fault}


@dataclass(frozen=True, kw_only=True)
class Settings(CommandSettings, SafetySettings, SupervisorSettings):
    policy: Path = setting(REQUIRED, "the policy's model file, or module:name")
    detector: Path | None = setting(None, "a detector's model file, to stop in a blocked corridor")
    threshold: float | None = setting(None, THRESHOLD_HELP, low=0, high=1)
    robot: str | None = setting(None, f"{ROBOT_HELP}; by default, the policy's own")
    base_frame: str | None = setting(None, "the robot's frame; by default odometry's child, else base_link")


class PolicyNode(ScoutNode):
    NAME, Settings = "policy_node", Settings
    LIVE = ("enabled", "max_speed", "max_turn_rate", "threshold")

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        if settings.nav2 and not FollowPath:
            raise ScoutError("nav2_msgs is not installed; install Nav2, and source its setup file")
        pilot = load_pilot(settings.policy, settings.detector, settings.robot)
        self._detector = pilot.detector
        # With several messages waiting, they are taken in the order of subscription: the scan comes last.
        frames = transforms.listen(self)
        self._supervisor = Supervisor(pilot, settings, frames)
        self.subscribe(Odometry, "odom", with_info(self._hear_odometry), LATEST)
        for topic in "goal_pose", "scout/goal_pose":  # a running Nav2 drives to any goal on the first
            self.subscribe(PoseStamped, topic, lambda goal: self._follow(goal, [goal]), 1)
        self.subscribe(Plan, "plan", self._hear_plan, 1, raw=True)
        self._teleop = follow_commands(self, "cmd_vel_teleop", self._hear_teleop)
        self.subscribe(LaserScan, "scan", with_info(self._hear_scan), LATEST)
        self.create_service(SetBool, "~/enable", self._enable)

        self._tune()
        self._mounting = transforms.Mounting(self, pilot.robot, frames)
        self._scans, self._odometry = Sensor(self, "scan"), Sensor(self, "odom", "nav_msgs/msg/Odometry")
        self._commands = CommandPublisher(self, settings)
        self._commands.frame = settings.base_frame or "base_link"
        self._rivals = RivalListener(self, self._commands, self._hear_rival)
        self._proposals = self.publisher(TwistStamped, "proposal")
        self._drivers = self.publisher(String, "driver", LATCHED)
        self._heartbeats = self.publisher(Bool, "heartbeat", 1)
        self._status, self._canvas = Status(self), markers.Canvas(self)
        self._driver, self._ticks = "", 0
        self._may_be_moving = False
        self._action = FollowPathServer(self, self._undertake, self._end) if FollowPath else None
        self.every(_TICK, self._tick)
        self.log.info("ready, and enabled" if settings.enabled else "ready, in shadow: set enabled to drive")

    def changed(self, names: list[str]) -> None:
        if "enabled" in names:
            self._supervisor.configure(self.settings, time.monotonic())
        if "threshold" in names:  # the hysteresis of the old one must not outlast it
            state = self._supervisor.pilot.state
            state.lookout.alarmed[:] = False
        self._tune()
        self._tick()

    def close(self) -> None:
        self._supervisor.goals.end(Ending.FAULT, "policy_node was shut down")
        if self._is_in_charge():
            self._commands.stop()
        self._drivers.publish(String(data="none"))
        self._heartbeats.publish(Bool(data=False))
        if self._action:
            self._action.close()

    def _tune(self) -> None:
        pilot = self._supervisor.pilot
        pilot.detector = self._detector and self._detector.with_threshold(self.settings.threshold)
        pilot.safety = Safety(pilot.robot, self.settings.only(SafetySettings))

    def _is_in_charge(self) -> bool:
        return self._may_be_moving or (self.settings.enabled and self._supervisor.paused != SHARED_TOPIC)

    def _enable(self, request: Any, response: Any) -> Any:
        (result,) = self.set_parameters([Parameter("enabled", value=request.data)])
        response.success = result.successful
        response.message = result.reason or ("enabled" if self.settings.enabled else "in shadow")
        return response

    def _follow(self, message: Any, poses: list[Any]) -> None:
        self._supervisor.follow(request_of(message, poses, time.monotonic()))

    def _hear_plan(self, raw: bytes) -> None:
        if self._supervisor.heeds_topics:  # a long one is slow to unpack
            plan = deserialize_message(raw, Plan)
            self._follow(plan, plan.poses)

    def _undertake(self, mission: Mission) -> None:
        self._send(self._supervisor.undertake(mission, time.monotonic()))

    def _end(self, mission: Mission, ending: Ending) -> None:
        self._send(self._supervisor.end(mission, ending, time.monotonic()))

    def _hear_odometry(self, odom: Any, info: Mapping[str, Any]) -> None:
        self._odometry.heard_at = time.monotonic()
        self._supervisor.hear_odometry(odom, self._odometry.heard_at, info.get(_SERIAL))
        self._commands.frame = self.settings.base_frame or odom.child_frame_id or "base_link"
        self._commands.clock_ahead = float(np.nan_to_num(seconds_of(odom) - self._ros_time()))

    def _hear_teleop(self, command: Command) -> None:
        self._send(self._supervisor.hear_teleop(command, time.monotonic()))

    def _hear_rival(self, command: Command) -> None:
        self._send(self._supervisor.hear_rival(command, time.monotonic()))

    def _hear_scan(self, scan: Any, info: Mapping[str, Any]) -> None:
        supervisor, before = self._supervisor, self._supervisor.reason
        self._scans.heard_at = now = time.monotonic()
        robot = self._mounting.robot(self._commands.frame, scan.header.frame_id, now)
        if robot is None:
            self._send(supervisor.halt("waiting for the lidar's transform", now))
        else:
            supervisor.pilot.robot = robot
            self._send(supervisor.hear_scan(scan, now, self._ros_time(), info.get(_SERIAL)))
        if supervisor.reason != before:
            self._report()
        if self._proposals.get_subscription_count():
            self._propose(scan.header.stamp)

    def _ros_time(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def _send(self, command: Command | None) -> None:
        if self._supervisor.driver != self._driver:
            self._driver = self._supervisor.driver
            self._drivers.publish(String(data=self._driver))
        if command is not None:
            self._may_be_moving = command != STOP
            self._commands.send(command)

    def _propose(self, stamp: Any) -> None:
        """One for every scan and with its stamp, which is how scout_sim keeps in lock-step."""
        decision = self._supervisor.decision
        head = header(stamp.sec * 10**9 + stamp.nanosec, self._commands.frame)
        self._proposals.publish(
            TwistStamped(header=head, twist=twist(decision.command[0] if decision else STOP))
        )

    def _tick(self) -> None:
        if not self._ticks % 5 or not self._commands.connected:
            self._commands.refresh()
            self._teleop.refresh()
            self._rivals.refresh()
            self._supervisor.has_planner = bool(self.get_publishers_info_by_topic("plan"))
        if self._action:
            self._action.check()
            self._supervisor.has_client = self._action.attendance.clients > 0
        if not self._ticks % 20:
            self._driver = ""  # said again, for a bag that starts now
        self._heartbeats.publish(Bool(data=self._is_in_charge()))
        self._send(self._supervisor.tick(time.monotonic()))
        self._report()
        if not self._ticks % 2:
            self._canvas.draw(markers.driving(self._supervisor, self._commands.frame))
        self._ticks += 1

    def _report(self) -> None:
        supervisor, enabled = self._supervisor, self.settings.enabled
        level, text = _LEVELS.get(supervisor.reason, OK), supervisor.explanation
        if supervisor.fault:
            silence = self._scans.silence() or ("odometry" in text and self._odometry.silence())
            level, text = (ERROR, silence) if silence else (OK if "waiting" in text else ERROR, text)
        elif text.startswith("no goal:"):
            level = ERROR
        elif supervisor.paused or (enabled and supervisor.goals.lapse not in ("", "arrived", "cancelled")):
            level = max(level, WARN)
        elif enabled and not self._commands.connected:
            level, text = WARN, f"{text}, but no base subscribes to {self.resolve_topic_name('cmd_vel')}"
        if difference := supervisor.differences.present:
            level, text = max(level, WARN), f"{difference}"
        prefix = "in shadow: " if not enabled else "a human is driving: " if self._driver == "human" else ""
        probability = supervisor.decision and supervisor.decision.blocked_probability
        blocked = None if probability is None else round(float(probability[0]), 3)
        values = {"reason": supervisor.reason, "goal": supervisor.goals.taken, "blocked_probability": blocked}
        values["differences"] = None if enabled else supervisor.differences.count
        self._status.report(level, prefix + text, driver=self._driver, **values)


if __name__ == "__main__":
    sys.exit(PolicyNode.main())
