"""Drives through a room as ROS messages, and bags of them written by rosbags, not by Scout."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from transforms3d.euler import euler2mat, euler2quat

from scout_learn.core.geometry import arc, compose
from scout_learn.logs.load import load_demonstrations, load_motion
from scout_learn.logs.settings import BagSettings

TYPES = get_typestore(Stores.ROS2_HUMBLE)
EPOCH = 1_700_000_000 * 10**9
TICK = 0.01  # s
ANGLES = np.radians(np.arange(360) - 180.0)


@dataclass(frozen=True)
class Sent:
    topic: str
    time: float  # s, as the recorder heard it
    message: object


def make(type_name, *fields):
    package, name = type_name.split("/")
    return TYPES.types[f"{package}/msg/{name}"](*fields)


def header(time, frame):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(nanoseconds(time), 10**9)), frame)


def nanoseconds(time):
    return EPOCH + round(time * 1e6) * 1000


def vector(x=0.0, y=0.0, z=0.0):
    return make("geometry_msgs/Vector3", x, y, z)


def quaternion(roll=0.0, pitch=0.0, yaw=0.0):
    return make("geometry_msgs/Quaternion", *np.roll(euler2quat(roll, pitch, yaw), -1))


def twist(speed, turn_rate):
    return make("geometry_msgs/Twist", vector(speed), vector(z=turn_rate))


def pose(x, y, heading=0.0):
    return make("geometry_msgs/Pose", make("geometry_msgs/Point", x, y, 0.0), quaternion(yaw=heading))


def pose_stamped(time, frame, *planar):
    return make("geometry_msgs/PoseStamped", header(time, frame), pose(*planar))


def odometry(time, planar, velocity):
    where = make("geometry_msgs/PoseWithCovariance", pose(*planar), np.zeros(36))
    how_fast = make("geometry_msgs/TwistWithCovariance", twist(*velocity), np.zeros(36))
    return make("nav_msgs/Odometry", header(time, "odom"), "base_footprint", where, how_fast)


def scan(time, angles, ranges):
    geometry = angles[0], angles[-1], (angles[-1] - angles[0]) / (len(angles) - 1), 0.0, 0.1, 0.0, 12.0
    ranges, nothing = np.asarray(ranges, np.float32), np.zeros(0, np.float32)
    return make("sensor_msgs/LaserScan", header(time, "laser"), *geometry, ranges, nothing)


def transforms(*links):
    """Each link is (parent, child, position, roll-pitch-yaw)."""
    return make(
        "tf2_msgs/TFMessage",
        [
            make(
                "geometry_msgs/TransformStamped",
                header(0, parent),
                child,
                make("geometry_msgs/Transform", vector(*position), quaternion(*turn)),
            )
            for parent, child, position, turn in links
        ],
    )


def room(planar, bearings):
    """Ranges to the walls of a 9 × 7 m room about the origin."""
    cos, sin = np.cos(planar[2] + bearings), np.sin(planar[2] + bearings)
    with np.errstate(divide="ignore"):
        across = (np.copysign(4.5, cos) - planar[0]) / cos, (np.copysign(3.5, sin) - planar[1] + 0.1) / sin
    return np.minimum(*across)


def weaving(seconds=20.0, every=0.1, delay=0.002):
    """(time, v, ω) of a controller whose every command is different."""
    return [
        (t + delay, 0.2 + 0.1 * np.sin(t), 0.3 + 0.6 * np.sin(1.7 * t)) for t in np.arange(0, seconds, every)
    ]


def drive(
    commands=None, seconds=20.0, *, hold=np.inf, obey=np.array, turn=(0, 0, 0), angles=ANGLES, see=room
):
    """A base with 0.1 s of lag, scans at 10 Hz and odometry at 20 Hz. `turn` is how the lidar is mounted."""
    commands = weaving(seconds) if commands is None else commands
    links = ("base_footprint", "base_link", (0, 0, 0.1), (0, 0, 0)), ("base_link", "laser", (0, 0, 0.1), turn)
    sent = [Sent("/tf_static", 0, transforms(*links))]
    sent += [Sent("/cmd_vel", time, twist(*command)) for time, *command in commands]
    times, planar, velocity = [time for time, *_ in commands], np.zeros(3), np.zeros(2)
    for tick in range(round(seconds / TICK)):
        time = tick * TICK
        if tick % 5 == 0:
            sent.append(Sent("/odom", time, odometry(time, planar, velocity)))
        if tick % 10 == 0:
            beams = angles(tick // 10) if callable(angles) else angles
            x, y, _ = euler2mat(*turn)[:, :2] @ [np.cos(beams), np.sin(beams)]
            sent.append(Sent("/scan", time, scan(time, beams, see(planar, np.arctan2(y, x)))))
        row = np.searchsorted(times, time + TICK / 2) - 1
        target = obey(commands[row][1:]) if row >= 0 and time - times[row] < hold else 0
        velocity = velocity + (target - velocity) * TICK / 0.1
        planar = compose(planar, arc(velocity, TICK))
    return sorted(sent, key=lambda one: one.time)


@cache
def usual_drive():
    return tuple(drive())


def edited(sent, topic, change):
    """`change(one)` gives what replaces each message on the topic, or None to drop it."""
    return [new for one in sent if (new := change(one) if one.topic == topic else one)]


def with_fields(one, **fields):
    return replace(one, message=replace(one.message, **fields))


def restamped(one, time):
    return with_fields(one, header=header(time, one.message.header.frame_id))


def under(namespace, sent):
    return [replace(one, topic=namespace + one.topic) for one in sent]


def write_bag(path, sent, storage="mcap", compression=None, *, in_order=True):
    """To mcap, sqlite3 or ros1. `compression` is file, message or storage, or ROS 1's bz2 or lz4."""
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD
            )
    connections = {}
    with writer:
        for one in sorted(sent, key=lambda one: one.time) if in_order else sent:
            type_name = one.message.__msgtype__
            if (key := (one.topic, type_name)) not in connections:
                connections[key] = writer.add_connection(one.topic, type_name, typestore=TYPES)
            writer.write(connections[key], nanoseconds(one.time), serialized(one.message, storage == "ros1"))
    return path


def serialized(message, ros1=False):
    raw = TYPES.serialize_cdr(message, message.__msgtype__)
    return bytes(TYPES.cdr_to_ros1(raw, message.__msgtype__) if ros1 else raw)


def table_of(path, **settings):
    (table,) = load_demonstrations([path], BagSettings(**settings))[0].values()
    return table


def motion_of(path, **settings):
    (motions,) = load_motion([path], BagSettings(**settings))[0].values()
    return motions


def assert_same(one, other, tolerance=1e-5):
    assert one.goal_source == other.goal_source
    for name in "time", "episode", "commands":
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=tolerance, err_msg=name)
    for name, mine, theirs in zip(one.observation._fields, one.observation, other.observation, strict=True):
        np.testing.assert_allclose(mine, theirs, atol=tolerance, err_msg=name)
