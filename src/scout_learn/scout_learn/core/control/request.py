"""The user's goal or plan, in whichever frame it came."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from scout_learn.core.control.errand import ARRIVAL_RADIUS
from scout_learn.core.control.route import Aim, Routes
from scout_learn.core.frames import Frames, pose_numbers
from scout_learn.core.sensing.senses import pose_of
from scout_learn.core.types import Array

_STREAM = 2.0  # s between messages, up to which they are one stream; Nav2 sends its plan every second


@dataclass
class Request:
    frame: str  # empty stands for the odom frame
    points: Array  # (L, 2); a goal is a route of one point
    stamp: float  # s by its sender's clock; NaN if it has none
    heard_at: float  # s on the steady clock
    route: Routes | None = None

    def is_in(self, odom: Any) -> bool:
        return self.frame.lstrip("/") in ("", odom.header.frame_id.lstrip("/"))

    def follows_closely(self, earlier: "Request") -> bool:
        return self.heard_at - earlier.heard_at < _STREAM and not abs(self.stamp - earlier.stamp) >= _STREAM

    def ends_where(self, other: "Request") -> bool:
        return self.frame == other.frame and math.dist(self.points[-1], other.points[-1]) < ARRIVAL_RADIUS

    def aim(self, odom: Any, frames: Frames) -> Aim | None:
        """In the odom frame; None if no transform leads there from the route's."""
        odom_frame, pose, to_odom = odom.header.frame_id.lstrip("/"), odom.pose.pose, np.eye(4)
        if not self.is_in(odom):
            frames.add(odom_frame, odom.child_frame_id, pose_numbers(pose.position, pose.orientation))
            if (found := frames.lookup(odom_frame, self.frame)) is None:
                return None
            if odom_frame in frames.ancestry(self.frame):  # left in the robot's own frame, it would run away
                self.frame, self.points = odom_frame, self.points @ found[:2, :2].T + found[:2, 3]
            else:
                to_odom = found
        turn, shift = to_odom[:2, :2], to_odom[:2, 3]
        position = (np.array([pose_of(odom)[:2]]) - shift) @ turn
        if not np.isfinite(position).all():
            return None
        self.route = self.route or Routes([self.points], position)
        goal, remaining = self.route.follow(position)
        return Aim(goal @ turn.T + shift, remaining)
