"""What a pilot is given at each scan, and how one robot's messages become that."""

import math
from typing import Any, NamedTuple

import numpy as np

from scout_learn.core.geometry import compose, yaw_of
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import Scan, read_message
from scout_learn.core.types import Array

_OTHER_CLOCK = 30.0  # s; no queue is this long, so a greater gap between stamps is no delay
_SETTLED = 20  # messages in order, after which a sender is taken to be alone


class Senses(NamedTuple):
    """A batch of robots at one moment. One robot is a batch of one."""

    scan: Scan
    pose: Array  # (N, 3) by odometry; NaN where there is none
    velocity: Array  # (N, 2) by odometry
    scan_age: Array  # (N,) s by which the scan is older than the pose; negative if it is newer
    dt: float  # s since the last moment
    fault: Reason = Reason.DRIVING  # what the messages' headers show to be wrong

    def with_slide(self, pivot: float) -> "Senses":
        """Wheels feel no sliding, so odometry follows the point that the robot turns about, not the base."""
        return self._replace(pose=compose(self.pose, np.array([-pivot, 0, 0]))) if pivot else self


def seconds_of(message: Any) -> float:
    """A message's stamp; NaN if it has none."""
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return (stamp.sec + 1e-9 * stamp.nanosec or math.nan) if stamp else math.nan


def pose_of(odom: Any) -> tuple[float, float, float]:
    position, turn = odom.pose.pose.position, odom.pose.pose.orientation
    return position.x, position.y, yaw_of(turn.x, turn.y, turn.z, turn.w)


class Sender:
    """Notices a second sender on a topic: messages go back in order, or change frames, time and again."""

    def __init__(self) -> None:
        self._stamp, self._frames, self._number = math.nan, None, math.nan
        self._in_order, self._shared = _SETTLED, False

    @property
    def has_rival(self) -> bool:
        return self._shared and self._in_order < _SETTLED

    def hear(self, stamp: float, frames: Any, serial: int | None) -> bool:
        """Whether this message is older than the last. `serial` is its publisher's count, if known."""
        number = math.nan if serial is None else serial
        backwards = stamp < self._stamp
        if backwards or number <= self._number or self._frames not in (None, frames):
            self._shared, self._in_order = self._in_order < _SETTLED, 0
        else:
            self._in_order += 1
        self._stamp, self._frames, self._number = stamp, frames, number
        return backwards


class MessageReader:
    """Turns one robot's LaserScan and Odometry into `Senses`. Its only clock is their stamps."""

    def __init__(self) -> None:
        self._lidar, self._base = Sender(), Sender()
        self._odom: Any = None
        self._ranges = np.zeros(0)
        self._stamp = self._time = self._gap = math.nan
        self._offset = 0.0  # s by which odometry's clock is ahead of the lidar's

    def hear_odometry(self, odom: Any, serial: int | None = None) -> None:
        """`read` sees only the latest odometry. Whoever hears every message passes each on here."""
        if odom is not self._odom:
            frames = (
                getattr(getattr(odom, "header", None), "frame_id", ""),
                getattr(odom, "child_frame_id", ""),
            )
            self._base.hear(seconds_of(odom), frames, serial)
            self._odom = odom

    def read(
        self, scan: Any, odom: Any, robot: Robot, now: float = math.nan, serial: int | None = None
    ) -> Senses:
        """Without odometry, `now` dates the scan, if it is known on the clock of the stamps."""
        stamp, motion = seconds_of(scan), [math.nan, math.nan, math.nan, 0.0, 0.0]
        if odom is not None:
            self.hear_odometry(odom)
            motion, now = (
                [*pose_of(odom), odom.twist.twist.linear.x, odom.twist.twist.angular.z],
                seconds_of(odom),
            )
        fault = Reason.DRIVING
        if self._lidar.hear(stamp, getattr(getattr(scan, "header", None), "frame_id", ""), serial):
            fault = Reason.TIME_JUMPED_BACKWARDS
        if self._lidar.has_rival or self._base.has_rival:
            fault = Reason.TWO_SENDERS_ON_A_SENSOR_TOPIC
        binned = read_message(scan, robot)
        unstamped = stamp == self._stamp and not np.array_equal(binned.beams, self._ranges)
        age = 0.0 if unstamped else self._age(now - stamp)
        age = max(age, 0) if odom is None else age
        time, before = stamp + max(age, 0), self._time
        self._stamp, self._time, self._ranges = stamp, time, binned.beams
        row = np.array([[*motion, age]])
        return Senses(
            binned,
            row[:, :3],
            row[:, 3:5],
            row[:, 5],
            time - before if time > before else robot.period,
            fault,
        )

    def _age(self, gap: float) -> float:
        """Between two clocks, only what the gap between their stamps grows by can be told."""
        if math.isnan(gap):
            return 0.0
        if not abs(gap - self._gap) < _OTHER_CLOCK:  # the first stamps, or a clock has been set
            self._offset = gap if abs(gap) > _OTHER_CLOCK else 0.0
        self._gap = gap
        return gap - self._offset
