"""Runs a policy on a robot. It starts in shadow, and moves nothing until it is enabled."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as Plan
from rclpy.parameter import Parameter
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool

from scout_learn.core.control.pilot import Pilot, Reason, load_pilot
from scout_learn.core.control.safety import SafetySettings
from scout_learn.core.control.supervisor import STOP, Command, Supervisor, SupervisorSettings
from scout_learn.core.robot import ROBOT_HELP, Robot
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.logs.formats.cdr import ODOMETRY, PATH, SCAN, decode, odometry_message, scan_message
from scout_learn_ros.blocked_detector import THRESHOLD_HELP, with_threshold
from scout_learn_ros.support import markers, transforms
from scout_learn_ros.support.commands import CommandPublisher, CommandSettings, follow_commands
from scout_learn_ros.support.graph import Sensor
from scout_learn_ros.support.messages import header, twist
from scout_learn_ros.support.node import ERROR, LATCHED, LATEST, OK, WARN, ScoutNode, Status
from scout_learn_ros.support.quick_spin import quick_spin

_TICK = 0.05  # s
_LEVELS = {None: ERROR, Reason.CORRIDOR_BLOCKED: WARN} | {r: ERROR for r in Reason if r >= Reason.LIDAR_BLIND}


@dataclass(frozen=True, kw_only=True)
class Settings(CommandSettings, SafetySettings, SupervisorSettings):
    policy: Path = setting(REQUIRED, "the policy's model file")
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
        self._fitted = pilot = load_pilot(settings.policy, settings.detector, settings.robot)
        # With several messages waiting, they are taken in the order of subscription: the scan comes last.
        frames = transforms.listen(self)
        self.subscribe(Odometry, "odom", self._hear_odometry, LATEST, raw=True)
        self.subscribe(PoseStamped, "goal_pose", self._hear_goal, 1)
        self.subscribe(Plan, "plan", self._hear_plan, 1, raw=True)
        self._teleop = follow_commands(self, "cmd_vel_teleop", self._hear_teleop)
        self.subscribe(LaserScan, "scan", self._hear_scan, LATEST, raw=True)
        self.create_service(SetBool, "~/enable", self._enable)

        self._supervisor = Supervisor(pilot, settings, frames)
        self._rebuild_pilot(pilot.robot)
        self._mounting = transforms.Mounting(self, pilot.robot, frames)
        self._scans, self._odometry = Sensor(self, "scan", SCAN), Sensor(self, "odom", ODOMETRY)
        self._commands = CommandPublisher(self, settings)
        self._commands.frame = settings.base_frame or "base_link"
        self._proposals = self.publisher(TwistStamped, "proposal")
        self._drivers = self.publisher(String, "driver", LATCHED)
        self._heartbeats = self.publisher(Bool, "heartbeat", 1)
        self._status, self._canvas = Status(self), markers.Canvas(self)
        self._driver, self._ticks = "", 0
        self._may_be_moving = False
        self.log.info("ready, and enabled" if settings.enabled else "ready, in shadow: set enabled to drive")

    def run(self) -> None:
        quick_spin(self, _TICK, self._tick)

    def changed(self, names: list[str]) -> None:
        self._supervisor.configure(self.settings)
        if names != ["enabled"]:
            self._rebuild_pilot(self._supervisor.pilot.robot)
        self._tick()

    def close(self) -> None:
        if self.settings.enabled or self._may_be_moving:
            self._commands.stop()
        self._drivers.publish(String(data="none"))
        self._heartbeats.publish(Bool(data=False))

    def _rebuild_pilot(self, robot: Robot) -> None:
        settings, fitted = self.settings, self._fitted
        detector = fitted.detector and with_threshold(fitted.detector, settings.threshold)
        self._supervisor.pilot = Pilot(fitted.policy, robot, detector, settings.only(SafetySettings))

    def _enable(self, request: Any, response: Any) -> Any:
        response.success = self.set_parameters([Parameter("enabled", value=request.data)])[0].successful
        response.message = "enabled" if self.settings.enabled else "in shadow"
        return response

    def _hear_goal(self, goal: Any) -> None:
        self._supervisor.follow(
            goal.header.frame_id, np.array([[goal.pose.position.x, goal.pose.position.y]])
        )

    def _hear_plan(self, raw: bytes) -> None:
        """As Python objects, a long plan's poses would hold up the scans."""
        plan: Any = decode(PATH, raw, np.array([0]), np.array([len(raw)]))
        self._supervisor.follow(plan.frame[0].decode(errors="replace"), plan.values[0])

    def _hear_odometry(self, raw: bytes) -> None:
        odom, self._odometry.heard_at = odometry_message(raw), time.monotonic()
        self._supervisor.hear_odometry(odom, self._odometry.heard_at)
        self._commands.frame = self.settings.base_frame or odom.child_frame_id or "base_link"

    def _hear_teleop(self, command: Command) -> None:
        self._send(self._supervisor.hear_teleop(command, time.monotonic()))

    def _hear_scan(self, raw: bytes) -> None:
        scan, supervisor = scan_message(raw), self._supervisor
        self._scans.heard_at = now = time.monotonic()
        robot = self._mounting.robot(self._commands.frame, scan.header.frame_id, now)
        if robot is None:
            self._send(supervisor.halt("waiting for the lidar's transform", now))
        else:
            if robot is not supervisor.pilot.robot:
                self._rebuild_pilot(robot)
            self._send(supervisor.hear_scan(scan, now))
        if self._proposals.get_subscription_count():
            self._propose(scan.header.stamp)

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
        if not self._ticks % 20:
            self._driver = ""  # said again, for a bag that starts now
        self._heartbeats.publish(Bool(data=self.settings.enabled or self._may_be_moving))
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
        elif enabled and not self._commands.connected:
            level, text = WARN, f"{text}, but no base subscribes to {self.resolve_topic_name('cmd_vel')}"
        prefix = "in shadow: " if not enabled else "a human is driving: " if self._driver == "human" else ""
        probability = supervisor.decision and supervisor.decision.blocked_probability
        blocked = None if probability is None else round(float(probability[0]), 3)
        self._status.report(level, prefix + text, driver=self._driver, blocked_probability=blocked)


if __name__ == "__main__":
    sys.exit(PolicyNode.main())
