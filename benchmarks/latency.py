"""policy_node on real rclpy: time from a scan to its command beside a bare echo node, start-up, and memory.

This one is wall time, so run it on a quiet machine. The scans are those of a simulated drive.
"""

import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from scout_learn_ros.support import messages, processes

TARGET = 2.5
_PERIOD = 10**8  # ns
ECHO = """
import rclpy
from geometry_msgs.msg import Twist
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

rclpy.init()
node, command = rclpy.create_node("echo", namespace="echo"), Twist()
command.linear.x = 0.1
commands = node.create_publisher(Twist, "cmd_vel", 10)
node.create_subscription(LaserScan, "scan", lambda _: commands.publish(command), qos_profile_sensor_data)
rclpy.spin(node)
"""


def fit_models(folder: Path) -> dict[str, Path]:
    """Briefly trained, but of full size."""
    policy, detector = folder / "policy.npz", folder / "detector.npz"
    for arguments in (
        ["train", "--rounds=1", "--trials=0", "--episodes=60", f"--out={policy}"],
        ["fit", "detector", "--robot=scout", "--episodes=200", f"--out={detector}"],
    ):
        subprocess.run([sys.executable, "-m", "scout_learn", *arguments], check=True, capture_output=True)
    return {"policy": policy, "detector": detector}


def recorded_drive(policy: Path) -> list[tuple]:
    """The (odometry, goal, scan) of each step."""
    from scout_learn import load_pilot
    from scout_learn.evaluation.worlds import open_worlds
    from scout_learn.sim.rollout import record
    from scout_learn.sim.simulator import Simulator

    pilot = load_pilot(policy)
    robot, lidar = pilot.robot, pilot.robot.lidar
    scenarios = [open_worlds("corridor", robot).scenario(seed) for seed in range(3)]
    geometry = lidar.angles[0], lidar.angle_increment, lidar.range_min, lidar.range_max
    in_odom, in_laser = messages.header(0, "odom"), messages.header(0, "laser")
    return [
        (
            messages.odometry(in_odom, "base_link", messages.spatial(pose), velocity),
            messages.point(in_odom, goal),
            messages.scan(in_laser, geometry, ranges),
        )
        for trace in record(Simulator(scenarios, robot), pilot)[1]
        for pose, velocity, goal, ranges in zip(
            trace.odometry, trace.velocity, trace.goal, trace.scans, strict=True
        )
    ]


class Base:
    """The robot's side of one namespace."""

    def __init__(self, namespace: str) -> None:
        node = rclpy.create_node("base", namespace=namespace)
        self._odometry = node.create_publisher(Odometry, "odom", qos_profile_sensor_data)
        self._goals = node.create_publisher(PoseStamped, "goal_pose", 1)
        self._scans = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        node.create_subscription(Twist, "cmd_vel", self._hear, 10)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._node, self._heard_at, self._scans_sent = node, None, 0

    def _hear(self, command: Twist) -> None:
        if command.linear.x or command.angular.z:  # a zero may be the timer's, and not this scan's answer
            self._heard_at = time.perf_counter()

    def latency(self, step: tuple, pause: float, patience: float = 0.1) -> float:
        """In ms; NaN if the answer is to stand still."""
        odometry, goal, scan = step
        self._scans_sent += 1  # the pilot holds the stamps to the motion, so they keep the drive's own time
        for message in step:
            message.header = messages.header(self._scans_sent * _PERIOD, message.header.frame_id)
        self._odometry.publish(odometry)
        self._goals.publish(goal)
        time.sleep(pause)
        self._executor.spin_once(timeout_sec=0)
        self._heard_at, start = None, time.perf_counter()
        self._scans.publish(scan)
        while not self._heard_at and time.perf_counter() < start + patience:
            self._executor.spin_once(timeout_sec=patience)
        return 1000 * (self._heard_at - start) if self._heard_at else np.nan

    def await_answer(self, step: tuple) -> None:
        deadline = time.monotonic() + 30
        while np.isnan(self.latency(step, 0.005, patience=0.02)):
            assert time.monotonic() < deadline, "the node does not answer"


def resident_megabytes(process: subprocess.Popen) -> float:
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(models: dict[str, Path]) -> None:
    steps, scout, echo = recorded_drive(models["policy"]), Base(""), Base("echo")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    node = subprocess.Popen(processes.command("policy_node", models | {"enabled": True}), **quiet)
    running = [node]
    try:
        scout.await_answer(steps[0])
        print(f"policy_node, from its start to its first command: {time.perf_counter() - start:.2f} s")
        running.append(subprocess.Popen([sys.executable, "-c", ECHO], **quiet))
        echo.await_answer(steps[0])
        for rate, count in (100, 2000), (10, 300):  # the two nodes take turns
            times = [
                [base.latency(step, 0.5 / rate) for base in (scout, echo)]
                for step in islice(cycle(steps), count)
            ]
            assert np.isfinite(times).mean(axis=0).min() > 0.8, "the node stands still"
            (median, echo_median), (p99, echo_p99) = np.nanpercentile(times, [50, 99], axis=0)
            print(
                f"scan to command at {rate:3} Hz: median {median:.2f} ms, p99 {p99:.2f} ms; "
                f"echo node {echo_median:.2f} ms, p99 {echo_p99:.2f} ms; {median / echo_median:.2f}×, "
                f"target {TARGET}×: {'met' if median <= TARGET * echo_median else 'MISSED'}"
            )
        before = resident_megabytes(node)
        for step in islice(cycle(steps), 6000):
            scout.latency(step, 0, patience=0.01)
        print(
            f"memory over 6,000 more scans, or ten minutes: {before:.1f} → {resident_megabytes(node):.1f} MB"
        )
    finally:
        processes.stop(*running)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, processes.private_domain() as environment:
        os.environ.update(environment)
        given = dict(zip(("policy", "detector"), map(Path, sys.argv[1:]), strict=False))
        models = given or fit_models(Path(folder))
        rclpy.init()
        measure(models)
