"""The user's goal or plan, in whichever frame it came."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from scout_learn.core.control.errand import ARRIVAL_RADIUS
from scout_learn.core.control.route import Aim, Routes
from scout_learn.core.frames import Frames, pose_numbers
from scout_learn.core.geometry import wrap
from scout_learn.core.sensing.senses import pose_of
from scout_learn.core.types import Array

STREAM = 2.0  # s between messages, up to which they are one stream; Nav2 sends its plan every second
LONGEST_ROUTE = 10_000  # m
_SAME_HEADING = 0.25  # rad


@dataclass
class Request:
    frame: str  # empty stands for the odom frame
    points: Array  # (L, 2); a goal is a route of one point
    stamp: float  # s by its sender's clock; NaN if it has none
    heard_at: float  # s on the steady clock
    heading: float = math.nan  # to end with; NaN if any will do
    renewed: bool = False  # it is the next of a stream
    route: Routes | None = None

    @property
    def is_plan(self) -> bool:
        return len(self.points) > 1

    @property
    def is_usable(self) -> bool:
        if not (len(self.points) and np.isfinite(self.points).all()):
            return False
        return bool(np.hypot(*np.diff(self.points, axis=0).T).sum() <= LONGEST_ROUTE)

    def is_in(self, odom: Any) -> bool:
        return self.frame in ("", odom.header.frame_id.lstrip("/"))

    def follows_closely(self, earlier: "Request") -> bool:
        return self.heard_at - earlier.heard_at < STREAM and not abs(self.stamp - earlier.stamp) >= STREAM

    def ends_as(self, other: "Request") -> bool:
        there = self.frame == other.frame and math.dist(self.points[-1], other.points[-1]) < ARRIVAL_RADIUS
        return there and not abs(wrap(self.heading - other.heading)) > _SAME_HEADING

    def aim(self, odom: Any, frames: Frames) -> tuple[Aim, float] | None:
        """With the heading, in the odom frame; None if no transform leads there from the route's."""
        odom_frame, pose, to_odom = odom.header.frame_id.lstrip("/"), odom.pose.pose, np.eye(4)
        if not self.is_in(odom):
            frames.add(odom_frame, odom.child_frame_id, pose_numbers(pose.position, pose.orientation))
            if (found := frames.lookup(odom_frame, self.frame)) is None:
                return None
            if odom_frame in frames.ancestry(self.frame):  # left in the robot's own frame, it would run away
                self.frame, self.points = odom_frame, self.points @ found[:2, :2].T + found[:2, 3]
                self.heading += math.atan2(found[1, 0], found[0, 0])
            else:
                to_odom = found
        turn, shift = to_odom[:2, :2], to_odom[:2, 3]
        position = (np.array([pose_of(odom)[:2]]) - shift) @ turn
        if not np.isfinite(position).all():
            return None
        if self.is_plan:
            self.route = self.route or Routes([self.points], position)
            goal, remaining = self.route.follow(position)
        else:
            goal, remaining = self.points, np.hypot(*(self.points - position).T)
        return Aim(goal @ turn.T + shift, remaining), self.heading + math.atan2(turn[1, 0], turn[0, 0])
