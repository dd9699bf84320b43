"""Publishes one simulated robot as a real one would appear, and the truth about it."""

import math
import time
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid, Path
from rosgraph_msgs.msg import Clock

from scout_learn.core.geometry import to_world
from scout_learn.core.records import Trace
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.logs.formats.traces import Column, constant_messages, step_messages
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.planner import CELL, Field
from scout_learn_ros.support import markers, messages
from scout_learn_ros.support.graph import message_class
from scout_learn_ros.support.messages import header, spatial
from scout_learn_ros.support.node import LATCHED, ScoutNode
from scout_learn_ros.support.transforms import TFMessage

DEPTH = 200  # steps that a slow recorder may fall behind
_REPEAT = 1.0  # s
_UNDER_WAY = 0.5  # m from the start


class SimTopics:
    def __init__(self, node: ScoutNode, robot: Robot, goal_frame: str, time_ns: int) -> None:
        self._node, self._robot, self._goal_frame = node, robot, goal_frame
        self._clock = node.publisher(Clock, "clock", DEPTH)
        self._plans = node.publisher(Path, "plan")
        self._maps = node.publisher(OccupancyGrid, "map", LATCHED)
        self._canvas = markers.Canvas(node)
        self.gives_goals = True
        self._mapped: object = None
        self._publishers: dict[str, Any] = {}
        self._send(constant_messages(robot, time_ns), LATCHED)
        if not TFMessage:
            node.log.info("tf2_msgs is not installed, so no transforms are published")

    def begin(self, simulator: Simulator, time_ns: int) -> None:
        """A new episode."""
        scenario = simulator.scenarios[0]
        self._simulator, self._field = simulator, Field(scenario, self._robot)
        self._goal_listeners, self._goal_due = 0, 0.0
        for topic, type_name, *_ in step_messages(self._robot, self._trace(), np.array([time_ns])):
            self._publisher(topic, type_name, DEPTH)  # there to be found before the first step
        if (world := scenario.occupancy or scenario) is not self._mapped:
            self._mapped = world
            self._maps.publish(self._map(header(time_ns, "map")))

    def publish_clock(self, time_ns: int) -> None:
        self._clock.publish(Clock(clock=header(time_ns, "").stamp))

    def publish(self, time_ns: int) -> Array:
        """One step's messages. The scan sets the controller off, so it is the last. It is also returned."""
        self.publish_clock(time_ns)
        if self._goal_frame == "map" and self.gives_goals:
            self._publish_goal(header(time_ns, "map"))
        trace = self._trace()
        self._send(step_messages(self._robot, trace, np.array([time_ns])), DEPTH)
        return trace.scans

    def draw(self) -> None:
        simulator = self._simulator
        outline = to_world(simulator.pose[0], self._robot.outline())
        self._canvas.draw(markers.scene(outline, simulator.people()[0], simulator.scenarios[0].goal))

    def _trace(self) -> Trace:
        """The present step, as `scout simulate` would record it."""
        simulator, unknown = self._simulator, np.full((1, 2), np.nan)
        goal = simulator.goal_in_odom() if self._goal_frame == "odom" and self.gives_goals else unknown
        pose, people, watcher = simulator.pose, simulator.people(), self._publishers.get("/blocked_truth")
        watched = watcher and watcher.get_subscription_count()  # the answer takes a flood fill
        blocked = np.array([bool(watched) and self._field.is_blocked(pose[0], people[0])])
        senses = simulator.scan(), simulator.odometry, simulator.velocity
        return Trace(*senses, goal, unknown, unknown, pose, people, blocked, float(simulator.scan_age[0]))

    def _send(self, columns: Iterable[Column], qos: Any) -> None:
        for topic, type_name, (message,), _ in columns:
            if (publisher := self._publisher(topic, type_name, qos)) and message:
                publisher.publish(message)

    def _publisher(self, topic: str, type_name: str, qos: Any) -> Any:
        if topic not in self._publishers:
            kind = message_class(type_name)
            self._publishers[topic] = kind and self._node.publisher(kind, topic.lstrip("/"), qos)
        return self._publishers[topic]

    def _publish_goal(self, in_map: Any) -> None:
        """As often as Nav2 plans, and at once to a new listener.

        Nav2 drops a goal that comes before it is active, or before the map. Each one also restarts its
        recoveries, so the goal is repeated only until the robot is under way.
        """
        scenario, goals = self._simulator.scenarios[0], self._publishers["/goal_pose"]
        listeners, now = goals.get_subscription_count(), time.monotonic()
        new, self._goal_listeners = listeners > self._goal_listeners, listeners
        if not (new or now > self._goal_due):
            return
        self._goal_due = now + _REPEAT
        if new or math.dist(self._simulator.pose[0, :2], scenario.start[:2]) < _UNDER_WAY:
            goals.publish(messages.point(in_map, scenario.goal))
        if scenario.route is not None and self._node.count_publishers(self._plans.topic_name) == 1:
            self._plans.publish(messages.plan(in_map, scenario.route))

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
