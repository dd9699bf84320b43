"""Says for every scan whether the corridor ahead is blocked."""

import math
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, Float32

from scout_learn.core.control.pilot import Pilot, watching_pilot
from scout_learn.core.models.detector import THRESHOLD_HELP, load_detector
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import ROBOT_HELP, load_robot
from scout_learn.core.settings import REQUIRED, BaseSettings, setting
from scout_learn_ros.support import markers, transforms
from scout_learn_ros.support.graph import Sensor
from scout_learn_ros.support.node import ERROR, LATEST, OK, ScoutNode, Status

_STALE = 0.5  # s after which odometry is done without


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    detector: Path = setting(REQUIRED, "the detector's model file")
    threshold: float | None = setting(None, THRESHOLD_HELP, low=0, high=1)
    robot: str | None = setting(None, f"{ROBOT_HELP}; by default, the detector's own")
    base_frame: str = setting("base_link", "the robot's frame, for the lidar's transform and the marker")


class BlockedDetector(ScoutNode):
    NAME, Settings, LIVE = "blocked_detector", Settings, ("threshold",)

    def __init__(self) -> None:
        super().__init__()
        self._fitted = load_detector(self.settings.detector)
        robot = load_robot(self.settings.robot or self._fitted.robot, self._fitted.robot)
        self._mounting = transforms.Mounting(self, robot, transforms.listen(self))
        self._pilot: Pilot | None = None
        self._probability, self._blocked = 0.0, False
        self._odom: Any = None
        self._odom_at = -math.inf
        self.changed([])
        self._verdicts = self.publisher(Bool, "blocked")
        self._probabilities = self.publisher(Float32, "blocked_probability")
        self._scans, self._status, self._canvas = (
            Sensor(self, "scan"),
            Status(self),
            markers.Canvas(self),
        )
        self._state = OK, "waiting for a scan"
        self._fresh = False
        self.subscribe(Odometry, "odom", self._hear_odometry, LATEST)
        self.subscribe(LaserScan, "scan", self._hear_scan, LATEST)
        self.every(0.1, self._report)

    def changed(self, names: list[str]) -> None:
        self._detector = self._fitted.with_threshold(self.settings.threshold)
        if self._pilot:
            self._pilot.detector = self._detector
            self._pilot.state.lookout.alarmed[:] = False  # the old threshold's hysteresis must not outlast it

    def _hear_odometry(self, odom: Any) -> None:
        self._odom, self._odom_at = odom, time.monotonic()

    def _hear_scan(self, scan: Any) -> None:
        self._scans.heard_at = time.monotonic()
        robot = self._mounting.robot(self.settings.base_frame, scan.header.frame_id, self._scans.heard_at)
        if robot is None:
            return
        if self._pilot is None or robot is not self._pilot.robot:
            self._pilot = watching_pilot(self._detector, robot)
        decision = self._pilot.answer(scan, self._odom if time.monotonic() - self._odom_at < _STALE else None)
        reason = Reason(decision.reason[0])
        if reason.is_fault or decision.blocked_probability is None:
            self._state = ERROR, f"no verdict: {reason}"
            return
        self._blocked = bool(self._pilot.state.lookout.alarmed[0])
        self._probability, self._fresh = float(decision.blocked_probability[0]), True
        self._verdicts.publish(Bool(data=self._blocked))
        self._probabilities.publish(Float32(data=self._probability))
        self._state = OK, "blocked" if self._blocked else "clear"

    def _report(self) -> None:
        silence = self._scans.silence()
        self._status.report(
            *((ERROR, silence) if silence else self._state), threshold=self._detector.threshold
        )
        if self._fresh:
            self._canvas.draw(markers.blockage(self.settings.base_frame, self._blocked, self._probability))
        self._fresh = False


if __name__ == "__main__":
    sys.exit(BlockedDetector.main())
