"""The Jackal's ROS messages, for a pilot or a bag. Times are in ms."""

import numpy as np
import sdf
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_HUMBLE)


def _new(name, *fields):
    return STORE.types[(name if "/" in name else f"geometry_msgs/{name}").replace("/", "/msg/")](*fields)


def _header(ms, frame):
    return _new("std_msgs/Header", _new("builtin_interfaces/Time", 1 + ms // 1000, ms % 1000 * 10**6), frame)


def twist(speed, turn_rate):
    return _new("Twist", _new("Vector3", speed, 0.0, 0.0), _new("Vector3", 0.0, 0.0, turn_rate))


def odometry(ms, frame, x, y, heading, speed, turn_rate):
    turn = _new("Quaternion", 0.0, 0.0, np.sin(heading / 2), np.cos(heading / 2))
    pose = _new("PoseWithCovariance", _new("Pose", _new("Point", x, y, 0.0), turn), np.zeros(36))
    velocity = _new("TwistWithCovariance", twist(speed, turn_rate), np.zeros(36))
    return _new("nav_msgs/Odometry", _header(ms, frame), "base_link", pose, velocity)


def scan(ms, ranges):
    angles = -sdf.HALF_VIEW, sdf.HALF_VIEW, 2 * sdf.HALF_VIEW / (sdf.BEAMS - 1)
    rest = 0.0, 0.0, sdf.RANGE_MIN, sdf.RANGE_MAX, ranges.astype("f"), np.zeros(0, "f")
    return _new("sensor_msgs/LaserScan", _header(ms, "front_laser"), *angles, *rest)


def lidar_mount():
    place, turn = _new("Vector3", sdf.LIDAR_X, 0.0, sdf.LIDAR_Z), _new("Quaternion", 0.0, 0.0, 0.0, 1.0)
    mount = _new("TransformStamped", _header(0, "base_link"), "front_laser", _new("Transform", place, turn))
    return _new("tf2_msgs/TFMessage", [mount])
