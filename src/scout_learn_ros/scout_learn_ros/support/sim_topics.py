"""Publishes one simulated robot as a real one would appear, and the truth about it."""

import json
from array import array
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, String
from transforms3d.euler import euler2quat

from scout_learn.core.geometry import between, compose, to_world
from scout_learn.core.robot import Robot
from scout_learn.sim.engine.simulator import Simulator
from scout_learn.sim.worlds.planner import CELL, Field
from scout_learn_ros.support import markers, messages
from scout_learn_ros.support.messages import header, spatial
from scout_learn_ros.support.node import LATCHED, ScoutNode
from scout_learn_ros.support.transforms import TFMessage

DEPTH = 200  # steps that a slow recorder may fall behind


class SimTopics:
    def __init__(self, node: ScoutNode, robot: Robot, goal_frame: str, time_ns: int) -> None:
        self._robot, self._goal_frame = robot, goal_frame
        self._clock = node.publisher(Clock, "clock", DEPTH)
        self._odometry = node.publisher(Odometry, "odom", DEPTH)
        self._truth = node.publisher(PoseStamped, "ground_truth", DEPTH)
        self._blocked = node.publisher(Bool, "blocked_truth", DEPTH)
        self._goals = node.publisher(PoseStamped, "goal_pose", DEPTH)
        self._plans = node.publisher(Path, "plan")
        self._maps = node.publisher(OccupancyGrid, "map", LATCHED)
        self._canvas = markers.Canvas(node)
        self._mapped: object = None
        node.publisher(String, "robot_profile", LATCHED).publish(String(data=json.dumps(robot.as_json())))
        if TFMessage:
            lidar = robot.lidar
            mount = [lidar.x, lidar.y, lidar.z, *np.roll(euler2quat(lidar.roll, lidar.pitch, lidar.yaw), -1)]
            link = messages.transform(header(time_ns, "base_link"), "laser", mount)
            node.publisher(TFMessage, "tf_static", LATCHED).publish(TFMessage(transforms=[link]))
            self._transforms = node.publisher(TFMessage, "tf", DEPTH)
        else:
            node.log.info("tf2_msgs is not installed, so no transforms are published")
        self._scans = node.publisher(LaserScan, "scan", DEPTH)

    def begin(self, simulator: Simulator, time_ns: int) -> None:
        """A new episode."""
        scenario = simulator.scenarios[0]
        self._simulator, self._field = simulator, Field(scenario, self._robot)
        self._goal_listeners = 0
        if (world := scenario.occupancy or scenario) is not self._mapped:
            self._mapped = world
            self._maps.publish(self._map(header(time_ns, "map")))

    def publish_clock(self, time_ns: int) -> None:
        self._clock.publish(Clock(clock=header(time_ns, "").stamp))

    def publish(self, time_ns: int) -> Any:
        """One step's messages. The scan, which sets the controller off, is the last, and is returned."""
        simulator, lidar = self._simulator, self._robot.lidar
        pose, odometry = simulator.pose[0], simulator.odometry[0]
        in_map, in_odom = header(time_ns, "map"), header(time_ns, "odom")
        self.publish_clock(time_ns)
        if TFMessage:
            drift = compose(pose, between(odometry, np.zeros(3)))
            links = (in_map, "odom", spatial(drift)), (in_odom, "base_link", spatial(odometry))
            self._transforms.publish(TFMessage(transforms=[messages.transform(*link) for link in links]))
        self._odometry.publish(
            messages.odometry(in_odom, "base_link", spatial(odometry), simulator.velocity[0])
        )
        self._truth.publish(messages.point(in_map, pose))
        if self._blocked.get_subscription_count():
            self._blocked.publish(Bool(data=self._field.is_blocked(pose, simulator.people()[0])))
        self._publish_goal(in_map, in_odom)
        geometry = lidar.angles[0], lidar.angle_increment, lidar.range_min, lidar.range_max
        scan = messages.scan(header(time_ns, "laser"), geometry, simulator.scan()[0])
        scan.scan_time = self._robot.period
        self._scans.publish(scan)
        return scan

    def draw(self) -> None:
        simulator = self._simulator
        outline = to_world(simulator.pose[0], self._robot.outline())
        self._canvas.draw(markers.scene(outline, simulator.people()[0], simulator.scenarios[0].goal))

    def _publish_goal(self, in_map: Any, in_odom: Any) -> None:
        scenario = self._simulator.scenarios[0]
        if self._goal_frame == "odom":
            self._goals.publish(messages.point(in_odom, self._simulator.goal_in_odom()[0]))
        elif self._goal_frame == "map":
            listeners = self._goals.get_subscription_count()
            if listeners > self._goal_listeners:  # not every step: each goal restarts Nav2's planner
                self._goals.publish(messages.point(in_map, scenario.goal))
                if scenario.route is not None:
                    self._plans.publish(messages.plan(in_map, scenario.route))
            self._goal_listeners = listeners

    def _map(self, head: Any) -> Any:
        grid, occupancy = OccupancyGrid(header=head), self._simulator.scenarios[0].occupancy
        if occupancy:
            solid, resolution, origin = occupancy.solid, occupancy.resolution, occupancy.origin
        else:
            solid, resolution, origin = (
                self._field.clearance < 0.7 * CELL,
                CELL,
                self._field.origin - CELL / 2,
            )
            solid[[0, -1]] = solid[:, [0, -1]] = False  # the field's own fence
        grid.info.height, grid.info.width = solid.shape
        grid.info.resolution, grid.info.origin = float(resolution), messages.pose(spatial(origin))
        grid.data = array("b", (solid * np.int8(100)).tobytes())
        return grid
