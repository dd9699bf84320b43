"""TF, where tf2_msgs is installed. The rclpy wheels lack it."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from scout_learn.core.frames import Frames, pose_numbers
from scout_learn.core.robot import Mount, Robot
from scout_learn_ros.support.graph import message_class
from scout_learn_ros.support.node import ScoutNode

TFMessage = message_class("tf2_msgs/msg/TFMessage")
_TOPICS = {
    "tf_static": QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL),
    "tf": QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT),
}
_WAIT = 1.0  # s after the first scan in which a static transform may still be on its way
_RECHECK = 1.0  # s
_TREMOR = 0.01  # m or rad; a body that sways must not get a new mount at every look


def listen(node: ScoutNode) -> Frames:
    """Frames that `tf` and `tf_static` keep up to date, in the node's namespace and at the root.

    Some robots put these topics in their namespace, and others only prefix their frames. Where both name
    a frame, the namespace's is this robot's.
    """
    frames, own_frames = Frames(), set()

    def hear(own: bool, message: Any) -> None:
        for one in message.transforms:
            if own:
                own_frames.add(one.child_frame_id)
            if own or one.child_frame_id not in own_frames:
                pose = pose_numbers(one.transform.translation, one.transform.rotation)
                frames.add(one.header.frame_id, one.child_frame_id, pose)

    for topic, qos in _TOPICS.items() if TFMessage else ():
        node.subscribe(TFMessage, topic, lambda message: hear(True, message), qos)
        if node.resolve_topic_name(topic) != node.resolve_topic_name(f"/{topic}"):
            node.subscribe(TFMessage, f"/{topic}", lambda message: hear(False, message), qos)
    return frames


class Mounting:
    """Puts the lidar where TF says it is, or else where the profile does."""

    def __init__(self, node: ScoutNode, profile: Robot, frames: Frames) -> None:
        self._node, self._profile, self._frames = node, profile, frames
        self._robot: Robot | None = None
        self._link, self._source = ("", ""), ""
        self._first_scan, self._due = math.inf, 0.0

    def robot(self, base: str, lidar: str, now: float) -> Robot | None:
        """The same object until the mount changes. None while its transform is still awaited."""
        if now >= self._due or (base, lidar) != self._link:
            self._link, self._first_scan = (base, lidar), min(self._first_scan, now)
            self._look_up(base, lidar)
        return self._robot

    def _look_up(self, base: str, lidar: str) -> None:
        node, now = self._node, time.monotonic()
        robot, source = self._profile, "TF"
        if mount := self._frames.mount(lidar, base):
            robot = replace(robot, lidar=replace(robot.lidar, **vars(mount)))
        else:
            awaited = TFMessage and any(map(node.get_publishers_info_by_topic, ("tf_static", "/tf_static")))
            if awaited and now < self._first_scan + _WAIT:
                return
            cause = f"no transform from {base} to {lidar}" if TFMessage else "tf2_msgs is not installed"
            source = f"the profile, since {cause}"
        if source != self._source:
            node.log.info(f"lidar mount (yaw {math.degrees(robot.lidar.yaw):.0f}°) from {source}")
        if self._robot is None or not np.allclose(_mount(robot), _mount(self._robot), atol=_TREMOR):
            self._robot = robot
        self._source, self._due = source, now + _RECHECK


def _mount(robot: Robot) -> list[float]:
    return list(robot.lidar.only(Mount).as_json().values())
