"""Bag → arrays beside rosbags' typed decoding. With --long, the memory and time of hours of scans instead."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rosbags import rosbag2
from rosbags.highlevel import AnyReader
from timing import cpu_seconds, report

from scout_learn.core.records import Trace
from scout_learn.core.robot import Lidar, Robot
from scout_learn.logs.formats.bags import open_bag
from scout_learn.logs.formats.traces import write_traces

TOPICS = "/scan", "/odom", "/cmd_vel"
LOAD = """
import sys, time
from scout_learn.logs.load import load_demonstrations
from scout_learn.logs.settings import BagSettings
(table,) = load_demonstrations([sys.argv[1]], BagSettings())[0].values()
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(f"{len(table.time):>9,} scans {time.process_time():6.1f} s {int(peak) / 1000:6.0f} MB at most")
"""


def write_drive(path: Path, robot: Robot, episodes: int, steps: int) -> None:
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


def rewrite(source: Path, path: Path, storage: str) -> int:
    """As `ros2 bag record` stores a drive: uncompressed, with three odometry messages to a scan."""
    plugin, count = rosbag2.StoragePlugin[storage.upper()], 0
    with AnyReader([source]) as reader, rosbag2.Writer(path, version=8, storage_plugin=plugin) as writer:
        links = [link for link in reader.connections if link.topic in TOPICS]
        copies = {c.id: writer.add_connection(c.topic, c.msgtype, typestore=reader.typestore) for c in links}
        for link, time, raw in reader.messages(links):
            for _ in range(3 if link.topic == "/odom" else 1):
                writer.write(copies[link.id], time, raw)
                count += 1
    return count


def by_scout(path: Path) -> list[np.ndarray]:
    parts = defaultdict(list)
    with open_bag(path) as bag:
        for topic, _, _, columns in bag.read(list(bag.counts)):
            parts[topic].append(columns.ranges if topic == "/scan" else columns.values)
    return [np.concatenate(parts[topic]) for topic in TOPICS]


def by_rosbags(path: Path) -> list[np.ndarray]:
    scans, odometry, commands = [], [], []
    with AnyReader([path]) as reader:
        for link, _, raw in reader.messages():
            message = reader.deserialize(raw, link.msgtype)
            if link.topic == "/scan":
                scans.append(message.ranges)
            elif link.topic == "/odom":
                at, turn, twist = (
                    message.pose.pose.position,
                    message.pose.pose.orientation,
                    message.twist.twist,
                )
                odometry.append(
                    (at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w, twist.linear.x, twist.angular.z)
                )
            else:
                commands.append((message.linear.x, message.angular.z))
    return [np.array(rows) for rows in (scans, odometry, commands)]


def compare(folder: Path) -> None:
    write_drive(folder / "drive", Robot(), episodes=20, steps=2000)
    for storage, target in ("mcap", 10), ("sqlite3", 4):
        path = folder / storage
        count = rewrite(folder / "drive", path, storage)
        assert all(map(np.array_equal, by_scout(path), by_rosbags(path)))
        ours, theirs = (
            cpu_seconds(lambda read=read, path=path: read(path)) for read in (by_scout, by_rosbags)
        )
        report(f"bag → arrays, {storage}, messages", count / ours, "rosbags", count / theirs, target)


def long_drives(folder: Path) -> None:
    for hours in 1, 4:
        write_drive(folder / str(hours), Robot(lidar=Lidar(beams=1080, rate=40)), 12 * hours, steps=12_000)
        print(f"{hours} h of 1,080 beams at 40 Hz:", end="", flush=True)
        subprocess.run([sys.executable, "-c", LOAD, folder / str(hours)], check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        (long_drives if "--long" in sys.argv else compare)(Path(scratch))
