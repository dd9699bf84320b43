"""The bags that the benchmarks read."""

import struct
import sys
from itertools import product
from pathlib import Path

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from scout_learn.core.records import Trace
from scout_learn.core.robot import Robot
from scout_learn.logs.formats import cdr
from scout_learn.logs.formats.traces import write_traces

DATA = Path(__file__).resolve().parents[2] / "shared/data"
TYPES = get_typestore(Stores.ROS2_HUMBLE)
STORAGES = "sqlite3", "mcap", "ros1"
_STAMPED = "/scan", "/odom"
_TOPICS = *_STAMPED, "/cmd_vel", "/tf", "/tf_static"


def chosen_bags(scratch: Path, *usual: str) -> list[Path]:
    """Those on the command line, else the `usual` public ones, else a drive that is made up."""
    bags = [Path(word) for word in sys.argv[1:]] or [DATA / name for name in usual if (DATA / name).exists()]
    return bags or [write_circles(scratch / "circles", Robot(), episodes=1, steps=2000)]


def write_circles(path: Path, robot: Robot, episodes: int, steps: int) -> Path:
    """Laps of a circle in a square room. Scans that disagreed with the odometry would be left out."""
    rng, heading = np.random.default_rng(0), 0.3 * robot.period * np.arange(steps)
    poses, pairs = np.column_stack([np.sin(heading), -np.cos(heading), heading]), np.full((steps, 2), 0.3)
    beams = heading[:, None] + robot.lidar.angles
    walls = [
        (np.copysign(4, way) - poses[:, [axis]]) / way
        for axis, way in enumerate([np.cos(beams), np.sin(beams + 1e-9)])
    ]
    scans = (np.minimum(*walls) + rng.normal(0, 0.01, beams.shape)).astype(np.float32)
    trace = Trace(scans, poses, pairs, np.ones((steps, 2)), pairs, pairs, poses, np.zeros((steps, 0, 3)))
    write_traces(path, robot, [trace] * episodes)
    return path


def repeat(source: Path, folder: Path, storage: str, minutes: float) -> Path:
    """A ROS 2 bag's drive over and over, uncompressed, with only the topics that a table is made from."""
    with AnyReader([source], default_typestore=TYPES) as reader:
        links = [link for link in reader.connections if link.topic in _TOPICS]
        messages, lap = list(reader.messages(links)), reader.duration // 10**9 + 1
    path = folder / f"{source.name}_{minutes:g}_{storage}"
    types = get_typestore(Stores.ROS1_NOETIC) if storage == "ros1" else TYPES
    if storage == "ros1":
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", cdr.TF))
        messages = [(link, time, TYPES.cdr_to_ros1(raw, link.msgtype)) for link, time, raw in messages]
        writer = rosbag1.Writer(path := path.with_name(f"{path.name}.bag"))
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    with writer:
        copies = {link.id: writer.add_connection(link.topic, link.msgtype, typestore=types) for link in links}
        for shift, (link, time, raw) in product(range(0, round(60 * minutes), lap), messages):
            if shift and link.topic == "/tf_static":
                continue
            if link.topic in _STAMPED:  # in either encoding, the stamp's seconds follow four bytes
                raw = bytearray(raw)
                struct.pack_into("<i", raw, 4, struct.unpack_from("<i", raw, 4)[0] + shift)
            writer.write(copies[link.id], time + shift * 10**9, raw)
    return path
