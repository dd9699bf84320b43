"""The user's goal or plan, in whichever frame it came, as a point in the odom frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scout_learn.core.frames import Frames, pose_numbers
from scout_learn.core.geometry import look_ahead
from scout_learn.core.models.features import LOOK_AHEAD
from scout_learn.core.types import Array


@dataclass
class Route:
    frame: str  # empty stands for the odom frame
    points: Array  # (L, 2); a goal is a route of one point

    def is_in(self, odom: Any) -> bool:
        return self.frame.lstrip("/") in ("", odom.header.frame_id.lstrip("/"))

    def target(self, odom: Any, frames: Frames) -> tuple[float, float] | None:
        """The point to head for, or None if no transform leads from the route's frame to odometry's."""
        odom_frame, pose, points = odom.header.frame_id.lstrip("/"), odom.pose.pose, self.points
        if not self.is_in(odom):
            frames.add(odom_frame, odom.child_frame_id, pose_numbers(pose.position, pose.orientation))
            matrix = frames.lookup(odom_frame, self.frame)
            if matrix is None:
                return None
            points = points @ matrix[:2, :2].T + matrix[:2, 3]
            if odom_frame in frames.ancestry(self.frame):  # left in the robot's own frame, it would run away
                self.frame, self.points = odom_frame, points
        position = np.array([pose.position.x, pose.position.y])
        x, y = (points[0] if len(points) == 1 else look_ahead(points, position, LOOK_AHEAD)).tolist()
        return x, y
