"""Simulated episodes as one standard bag, with the topics that a robot running Nav2 would record."""

import json
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2quat

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import atomic, is_vacant
from scout_learn.core.geometry import between, compose
from scout_learn.core.records import Trace
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.logs.formats.bag_writer import BagWriter

_SECOND = 10**9
_START = 1_700_000_000 * _SECOND  # fixed, so that one seed gives one file
_GAP = 10 * _SECOND  # between episodes
_ANSWER = 100_000  # ns from a scan to its command


class Column(NamedTuple):
    topic: str
    type_name: str
    messages: list[bytes | None]  # one a scan
    delay: int = 0


def write_traces(path: Path, robot: Robot, traces: Iterable[Trace]) -> None:
    """The bag appears whole or not at all, and never replaces another."""
    if not is_vacant(path):
        raise ScoutError(f"{path}: already exists, and is never overwritten; choose a new name")
    with atomic(path.absolute()) as draft, BagWriter(draft) as bag:
        for topic, type_name, (message,), _ in constant_messages(robot, _START):
            bag.add_topic(topic, type_name, latched=True)
            bag.write(topic, type_name, _START, message or b"")
        start, period = _START, round(robot.period * _SECOND)
        for trace in traces:
            if not len(trace.scans):
                continue
            times = start + period * np.arange(len(trace.scans))
            columns = [*step_messages(robot, trace, times), *_commands(trace)]
            for row, time in enumerate(times.tolist()):
                for topic, type_name, messages, delay in columns:
                    if message := messages[row]:
                        bag.write(topic, type_name, time + delay, message)
            start = int(times[-1]) + _GAP


def constant_messages(robot: Robot, time: int) -> Iterator[Column]:
    """What a simulated robot says once, latched, in a bag and on the ROS graph alike."""
    lidar = robot.lidar
    mount = [lidar.x, lidar.y, lidar.z, *np.roll(euler2quat(lidar.roll, lidar.pitch, lidar.yaw), -1)]
    base = _stamps(np.array([time])), "base_link"
    footprint = *base, "base_footprint", _poses(np.zeros((1, 3)))  # Nav2's collision monitor needs it
    transform = _encode(1, np.uint32(2), *base, "laser", np.array(mount), *footprint)
    yield Column("/tf_static", "tf2_msgs/msg/TFMessage", transform)
    yield Column("/robot_profile", "std_msgs/msg/String", _encode(1, json.dumps(robot.as_json())))


def step_messages(robot: Robot, trace: Trace, times: Array) -> Iterator[Column]:
    """What it says at these times, in ns, in the order of sending: the scan comes after all that it needs."""
    rows, stamps, lidar = len(times), _stamps(times), robot.lidar
    odometry, covariance = _poses(trace.odometry), np.zeros(36)
    drift = _poses(compose(trace.pose, between(trace.odometry, np.zeros((rows, 3)))))
    yield Column(
        "/tf",
        "tf2_msgs/msg/TFMessage",
        _encode(rows, np.uint32(2), stamps, "map", "odom", drift, stamps, "odom", "base_link", odometry),
    )
    yield Column(
        "/odom",
        "nav_msgs/msg/Odometry",
        _encode(rows, stamps, "odom", "base_link", odometry, covariance, _twists(trace.velocity), covariance),
    )
    posed = "geometry_msgs/msg/PoseStamped"
    yield Column("/ground_truth", posed, _encode(rows, stamps, "map", _poses(trace.pose)))
    goals = _encode(rows, stamps, "odom", _poses(np.column_stack([trace.goal, np.zeros(rows)])))
    new = np.any(np.diff(trace.goal, axis=0, prepend=np.nan), axis=1) & np.all(
        np.isfinite(trace.goal), axis=1
    )
    yield Column(
        "/goal_pose", posed, [goal if is_new else None for goal, is_new in zip(goals, new, strict=True)]
    )
    if trace.blocked is not None:
        yield Column("/blocked_truth", "std_msgs/msg/Bool", _encode(rows, trace.blocked[:, None] > 0))
    angles = lidar.angles[0], lidar.angles[-1], lidar.angle_increment
    geometry = np.array([*angles, 0, robot.period, lidar.range_min, lidar.range_max], np.float32)
    taken = _stamps(times - round(trace.scan_age * _SECOND))
    ranges = np.uint32(trace.scans.shape[1]), trace.scans.astype(np.float32)
    yield Column(
        "/scan", "sensor_msgs/msg/LaserScan", _encode(rows, taken, "laser", geometry, *ranges, np.uint32(0))
    )


def _commands(trace: Trace) -> Iterator[Column]:
    for topic, commands in ("/cmd_vel_nav", trace.demonstrated), ("/cmd_vel", trace.applied):
        yield Column(topic, "geometry_msgs/msg/Twist", _encode(len(commands), _twists(commands)), _ANSWER)


def _stamps(times: Array) -> Array:
    return np.column_stack(np.divmod(times, _SECOND)).astype(np.uint32)


def _poses(planar: Array) -> Array:
    poses = np.zeros((len(planar), 7))
    half_turn = planar[:, 2].astype(float) / 2
    poses[:, :2], poses[:, 5], poses[:, 6] = planar[:, :2], np.sin(half_turn), np.cos(half_turn)
    return poses


def _twists(commands: Array) -> Array:
    twists = np.zeros((len(commands), 6))
    twists[:, [0, 5]] = commands
    return twists


def _encode(rows: int, *fields: Any) -> list[bytes | None]:
    """CDR messages from their fields in order: text, numbers that all share, or numbers (rows, n)."""
    parts, size = [np.array([0, 1, 0, 0], np.uint8)], 0
    for value in fields:
        if isinstance(value, str):
            text = value.encode() + b"\0"
            alignment, raw = 4, np.frombuffer(struct.pack("<I", len(text)) + text, np.uint8)
        else:
            alignment, raw = value.itemsize, np.ascontiguousarray(value).view(np.uint8)
        parts += [np.zeros(-size % alignment, np.uint8), raw]
        size += -size % alignment + raw.shape[-1]
    table = np.concatenate([np.broadcast_to(part, (rows, part.shape[-1])) for part in parts], axis=1)
    return [row.tobytes() for row in table]
