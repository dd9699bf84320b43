"""Which goal a live robot has: the latest from a topic, or a mission's. It reads no clock."""

import math
from typing import Any

import numpy as np

from scout_learn.core.control.mission import Ending, Mission
from scout_learn.core.control.pilot import Decision, Pilot
from scout_learn.core.control.request import LONGEST_ROUTE, Request
from scout_learn.core.control.route import Aim
from scout_learn.core.frames import Frames
from scout_learn.core.geometry import to_local
from scout_learn.core.reasons import Reason
from scout_learn.core.sensing.senses import Senses, pose_of, seconds_of

_NO_AIM = Aim(np.full((1, 2), np.nan), np.full(1, np.nan))


class Goals:
    """A stream of requests that keep to one place is one errand for the pilot."""

    def __init__(self, pilot: Pilot, frames: Frames) -> None:
        self._pilot, self._frames = pilot, frames
        self.request: Request | None = None
        self.mission: Mission | None = None  # the one under way, whose request that is
        self.point: tuple[float, float] | None = None  # that it heads for, in the odom frame
        self.taken = 0
        self.lapse = ""  # what became of the last request, if it did not just end
        self.ending: Ending | None = None  # of the last mission
        self.is_new = False  # no scan has come since the request did
        self._first: Request | None = None  # the one that began the pilot's errand
        self._replanned = False
        self._odom_stamp = math.nan  # at the last decision

    def follow(self, request: Request) -> None:
        last = self.request
        request.renewed = bool(last and request.follows_closely(last))
        self._replanned = bool(last and last.is_plan and request.renewed)
        self._replace(request if request.is_usable else None)

    def undertake(self, mission: Mission) -> None:
        """It takes the last one's place, and is ended at once if it cannot be begun."""
        if last := self.mission:
            last.end(Ending.PREEMPTED)
            mission.watch, mission.request.renewed = last.watch, True
        self.mission, request = mission, mission.request
        if not self._pilot.needs_goal:
            self.end(Ending.FAULT, "the policy takes no goal; fit one that does")
        elif not (request.frame and request.is_usable and math.isfinite(request.heading)):
            self.end(Ending.INVALID_PATH, f"it needs a frame, finite poses and at most {LONGEST_ROUTE:,} m")
        else:
            self._replace(request)

    def end(self, ending: Ending, cause: str = "") -> None:
        if mission := self.mission:
            mission.end(ending, cause)
            self.mission, self.lapse = None, mission.cause
            self.ending = ending
            self.drop()

    def drop(self) -> None:
        self.request = self._first = self.point = None

    def expire(self, now: float, timeout: float, has_planner: bool) -> None:
        """A plan lasts while its planner does. One that was sent again and again must keep coming."""
        plan = self.request
        overdue = plan and self._pilot.needs_goal and plan.is_plan and 0 < timeout < now - plan.heard_at
        if plan and overdue and (self._replanned or not has_planner):
            self.drop()
            self.lapse = "the plan has expired"

    def decide(self, senses: Senses, odom: Any) -> Decision:
        pilot, request, self.is_new = self._pilot, self.request, False
        found = request.aim(odom, self._frames) if request and odom else None
        if request and found and not (self._first and request.ends_as(self._first)):
            self._first, self.taken = request, self.taken + 1
            pilot.begin_errand()
        (goal, remaining), heading = found or (_NO_AIM, math.nan)
        self.point = (float(goal[0, 0]), float(goal[0, 1])) if found else None
        facing = None if math.isnan(heading) else np.array([heading])
        decision = pilot.decide(senses, Aim(to_local(senses.pose, goal), remaining), facing)
        if pilot.state.memory.leapt[0] and self._is_lost_in_jump(odom):
            pilot.state.errand.spent[:] = Reason.NO_GOAL
        self._odom_stamp = seconds_of(odom)
        if self.mission:
            self.mission.progress = float(remaining[0]), abs(float(decision.command[0, 0]))
        return decision

    def whereabouts(self, odom: Any) -> tuple[str, float, float]:
        """The robot's position in the request's frame, or else in odometry's."""
        frame, (x, y, _) = odom.header.frame_id, pose_of(odom)
        if self.request and (matrix := self._frames.lookup(self.request.frame, frame)) is not None:
            frame, (x, y) = self.request.frame, matrix[:2] @ (x, y, 0, 1)
        return frame, float(x), float(y)

    def _replace(self, request: Request | None) -> None:
        last, self.request, self.lapse, self.is_new = self.request, request, "", True
        if not (request and last and request.renewed):
            self._first = None
        elif request.frame == last.frame and np.array_equal(request.points, last.points):
            request.route = last.route

    def _is_lost_in_jump(self, odom: Any) -> bool:
        """Odometry has jumped, so a goal in its frame means another place, unless it came with the jump."""
        if not (self._first and self._first.is_in(odom)):
            return False
        given = self._first.stamp
        return not (given > self._odom_stamp and abs(given - seconds_of(odom)) < 0.5)
