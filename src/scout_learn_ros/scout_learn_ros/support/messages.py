"""Numbers → standard messages, and a goal or a path → its request."""

import math
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, TransformStamped, Twist
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from scout_learn.core.control.request import Request
from scout_learn.core.geometry import yaw_of
from scout_learn.core.sensing.senses import seconds_of
from scout_learn.core.types import Array

Numbers = Sequence[float] | Array


def header(time_ns: int, frame: str) -> Any:
    return Header(stamp=Time(sec=time_ns // 10**9, nanosec=time_ns % 10**9), frame_id=frame)


def spatial(planar: Numbers) -> Numbers:
    """(x, y) or (x, y, heading) → position x, y, z and orientation x, y, z, w, as poses are given below."""
    half_turn = planar[2] / 2 if len(planar) > 2 else 0
    return planar[0], planar[1], 0, 0, 0, math.sin(half_turn), math.cos(half_turn)


def pose(numbers: Numbers) -> Any:
    x, y, z, qx, qy, qz, qw = map(float, numbers)
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))


def point(head: Any, planar: Numbers) -> Any:
    return PoseStamped(header=head, pose=pose(spatial(planar)))


def plan(head: Any, points: Array) -> Any:
    return Path(header=head, poses=[point(head, one) for one in points])


def request_of(message: Any, poses: Sequence[Any], now: float) -> Request:
    """The last of its `poses` gives the heading."""
    points = np.array([(one.pose.position.x, one.pose.position.y) for one in poses])
    turn = poses[-1].pose.orientation if poses else Quaternion()
    heading = float(yaw_of(turn.x, turn.y, turn.z, turn.w))
    return Request(message.header.frame_id.lstrip("/"), points, seconds_of(message), now, heading)


def twist(command: Numbers) -> Any:
    message = Twist()
    message.linear.x, message.angular.z = map(float, command)
    return message


def odometry(head: Any, child: str, numbers: Numbers, velocity: Numbers) -> Any:
    message = Odometry(header=head, child_frame_id=child)
    message.pose.pose, message.twist.twist = pose(numbers), twist(velocity)
    return message


def transform(head: Any, child: str, numbers: Numbers) -> Any:
    message, placed = TransformStamped(header=head, child_frame_id=child), pose(numbers)
    shift, at = message.transform.translation, placed.position
    shift.x, shift.y, shift.z, message.transform.rotation = at.x, at.y, at.z, placed.orientation
    return message


def scan(head: Any, geometry: Numbers, ranges: Array) -> Any:
    """`geometry` is angle_min, angle_increment, range_min and range_max."""
    first, step, low, high = map(float, geometry)
    message = LaserScan(header=head, angle_min=first, angle_increment=step, range_min=low, range_max=high)
    message.angle_max = first + step * (len(ranges) - 1)
    message.ranges = array("f", ranges.astype(np.float32).tobytes())
    return message
