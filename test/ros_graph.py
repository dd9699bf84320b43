"""A private ROS graph for one test: nodes as real processes, and a probe that plays the robot."""

# ruff: noqa: E402

import json
import math
import os
import signal
import subprocess
import threading
import time

import numpy as np
import pytest

rclpy = pytest.importorskip("rclpy", reason="rclpy is not installed")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String

from scout_learn_ros.support import messages, processes
from scout_learn_ros.support.node import LATCHED


def wait(condition, timeout=30):
    """The condition's value, as soon as it is true."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


class Process(subprocess.Popen):
    def __init__(self, command, log, environment):
        self._log = log
        with log.open("w") as stream:
            super().__init__(
                command, stdout=stream, stderr=stream, env=os.environ | environment, cwd=log.parent
            )

    @property
    def output(self):
        return self._log.read_text()

    def says(self, text):
        wait(lambda: text in self.output or self.poll() is not None, timeout=120)
        assert text in self.output

    def ends_cleanly(self, *signals):
        for number in signals:
            self.send_signal(number)
        assert self.wait(240) == 0, self.output
        assert "Traceback" not in self.output

    def is_refused(self):
        """Its one line of error."""
        assert self.wait(60) == 2, self.output
        assert "Traceback" not in self.output
        return self.output.splitlines()[-1]


class Heard(list):
    """Messages, with `times` of their arrival."""

    def __init__(self):
        self.times = []

    def add(self, message):
        self.times.append(time.monotonic())
        self.append(message)

    def next(self, condition=lambda _: True):
        """Wait for a new message that meets the condition."""
        start = len(self)
        return wait(lambda: [message for message in self[start:] if condition(message)])[0]


class Graph:
    def __init__(self, folder, environment):
        self.folder, self.environment = folder, environment | {"ROS_LOG_DIR": str(folder / "ros_log")}
        self._processes = []
        self._context = rclpy.Context()
        self._context.init(args=[], domain_id=int(environment["ROS_DOMAIN_ID"]), initialize_logging=False)
        self.node = rclpy.create_node("probe", context=self._context, enable_rosout=False)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._spinning = True
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while self._spinning:
            self._executor.spin_once(timeout_sec=0.05)

    def close(self):
        for process in self._processes:
            process.send_signal(signal.SIGCONT)
        processes.stop(*self._processes)
        for process in self._processes:
            print(process.args[2], process.output, sep="\n")  # shown if the test failed
        self._spinning = False
        self._thread.join()
        self.node.destroy_node()
        self._context.shutdown()

    def start(self, node, *ros_arguments, **parameters):
        return self.run([*processes.command(node, parameters), *ros_arguments])

    def run(self, command):
        log = self.folder / f"process_{len(self._processes)}.log"
        self._processes.append(Process(command, log, self.environment))
        return self._processes[-1]

    def listen(self, kind, topic, qos=1000, convert=lambda message: message):
        heard = Heard()
        self.node.create_subscription(kind, topic, lambda message: heard.add(convert(message)), qos)
        return heard

    def diagnostics(self, topic="diagnostics"):
        return self.listen(DiagnosticArray, topic, convert=lambda array: array.status[0].message)

    def outcomes(self, topic):
        return self.listen(String, topic, LATCHED, lambda message: json.loads(message.data)["outcome"])

    def simulate(self, *arguments, **parameters):
        """Run one episode of scout_sim as fast as the nodes allow, and return its outcome."""
        fast = {"speed": 50, "lockstep": True, "episodes": 1, "outcomes": "outcomes"}
        self.start("scout_sim", *arguments, **fast | parameters).ends_cleanly()
        return json.loads((self.folder / "outcomes").read_text().splitlines()[-1])["outcome"]

    def publisher(self, kind, topic, qos=10):
        """One that somebody already subscribes to."""
        publisher = self.node.create_publisher(kind, topic, qos)
        wait(publisher.get_subscription_count)
        return publisher

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        wait(client.service_is_ready)
        reply = client.call_async(kind.Request(**request))
        wait(reply.done)
        return reply.result()

    def set(self, node, **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]


def command_of(message):
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.angular.z


def moving(command):
    return command != (0, 0)


def stopped(command):
    return command == (0, 0)


class Base:
    """A robot that stands in a round room, with best-effort sensors at 10 Hz. None silences one."""

    def __init__(self, graph, command_type=Twist, namespace=""):
        node = graph.node
        self.ranges, self.field_of_view = np.full(360, 2.5), math.tau
        self.pose, self.velocity, self.goal = (0, 0, 0), (0, 0), None
        self.clock_offset = 0  # ns
        self.scanned_at = self.odometry_at = 0
        self.commands = graph.listen(command_type, f"{namespace}cmd_vel", convert=command_of)
        self._scans = node.create_publisher(LaserScan, f"{namespace}scan", qos_profile_sensor_data)
        self._odometry = node.create_publisher(Odometry, f"{namespace}odom", qos_profile_sensor_data)
        self._goals = node.create_publisher(PoseStamped, f"{namespace}goal_pose", 1)
        node.create_timer(0.1, self._publish)

    def _publish(self):
        now, ranges, pose = time.time_ns() + self.clock_offset, self.ranges, self.pose
        if pose is not None:
            head = messages.header(now, "odom")
            self._odometry.publish(
                messages.odometry(head, "base_link", messages.spatial(pose), self.velocity)
            )
            self.odometry_at = time.monotonic()
        if self.goal:
            self._goals.publish(messages.point(messages.header(now, self.goal[0]), self.goal[1:]))
        if ranges is not None:
            geometry = -self.field_of_view / 2, self.field_of_view / len(ranges), 0.1, 8
            self._scans.publish(messages.scan(messages.header(now, "laser"), geometry, ranges))
            self.scanned_at = time.monotonic()

    def stopped_at(self):
        """Wait for a zero to be the latest command, and say when the zeros began."""
        wait(lambda: stopped(self.commands[-1]))
        last_move = max(index for index, command in enumerate(self.commands) if moving(command))
        return self.commands.times[last_move + 1]

    def hears_nothing(self, seconds=0.6):
        count = len(self.commands)
        time.sleep(seconds)
        return len(self.commands) == count
