"""Stands in for Nav2: an action client that keeps to the rules of its FollowPath tree node, and a robot.

It is a process of its own, so that it finds the stand-in messages and can be killed. The robot waits for
policy_node's answer to each scan, unless it runs in real time.
"""

import json
import math
import sys
import time
from dataclasses import dataclass, replace

import numpy as np
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist, TwistStamped
from nav2_msgs.action import FollowPath
from nav_msgs.msg import Path
from rclpy.action import ActionClient

from scenes import box, hall, outline
from scout_learn.core.control.route import evenly_spaced
from scout_learn.core.geometry import wrap
from scout_learn.core.robot import Robot
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn_ros.support import messages
from scout_learn_ros.support.node import ScoutNode
from scout_learn_ros.support.sim_topics import SimTopics

# Two long corridors, joined at x = 0, 91 and 100. The planner does not know that the door at 94 is closed.
WALLS = [
    outline(-1.2, -1.2, 101.2, 6),
    box(1.2, 1.2, 89.8, 3.6),
    box(92.2, 1.2, 98.8, 3.6),
    box(94, -1.2, 94.1, 1.2),
]
DIRECT = [(0, 0), (100, 0)]
DETOUR = [(94, 0), (91, 0), (91, 4.8), (100, 4.8), (100, 0)]
HEADING = 2.0
STATUSES = {
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_ABORTED: "aborted",
    GoalStatus.STATUS_CANCELED: "cancelled",
}


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    script: str = setting("journey", "the method to run")
    real_time: bool = setting(False, "the robot does not wait")


class Navigator(ScoutNode):
    NAME, Settings = "navigator", Settings

    def run(self):
        self.every(0.005, lambda: None)
        self.client = ActionClient(self, FollowPath, "scout/follow_path")
        self.goal, self.acknowledged = None, []
        self.spin_until(self.client.server_is_ready)
        print(json.dumps(getattr(self, self.settings.script)()), flush=True)

    def send(self, poses, frame="map"):
        """Only the latest goal's result counts, and feedback from before it is dropped."""
        goal = FollowPath.Goal(path=Path(header=messages.header(time.time_ns(), frame), poses=poses))
        reply = self.client.send_goal_async(goal, lambda message: setattr(self, "feedback", message.feedback))
        sent_at = time.monotonic()

        def accepted(reply):
            self.acknowledged.append(time.monotonic() - sent_at)
            self.goal, self.result = reply.result(), reply.result().get_result_async()

        self.result = None
        reply.add_done_callback(accepted)

    def outcome(self):
        if self.result and self.result.done():
            response = self.result.result()
            return [STATUSES[response.status], getattr(response.result, "error_code", None)]
        return None

    def once(self, points=((0, 0), (9, 0))):
        """One path, for a robot that the test plays."""
        self.send([messages.point(messages.header(0, "odom"), point) for point in points], "odom")
        self.spin_until(lambda: self.outcome() or self.finished)
        return self.outcome()

    def empty(self):
        return self.once(())

    def journey(self):
        self.start_robot()
        report = {}
        self.follow(DIRECT, until=lambda: self.simulator.pose[0, 0] > 30)
        report["feedback"] = [self.feedback.distance_to_goal + self.simulator.pose[0, 0], self.feedback.speed]
        cruising = [heard for heard in self.commands if heard[1] > 2]  # while the paths were longest
        report["slowest"] = min(speed for *_, speed in cruising)
        report["longest_gap"] = np.diff([at for at, *_ in cruising]).max()
        report["answer"] = np.percentile(self.answers[20:], [50, 100]).tolist()
        report["acknowledged"] = np.percentile(self.acknowledged, [50, 100]).tolist()

        asked_at = time.monotonic()
        self.goal.cancel_goal_async()
        self.drive(lambda: self.command == (0, 0))
        report["zero_after"] = (
            next(at for at, _, speed in self.commands if at > asked_at and not speed) - asked_at
        )
        self.drive(lambda: abs(self.simulator.velocity[0, 0]) < 0.02)
        report["at_rest_after"], report["cancel"] = time.monotonic() - asked_at, self.drive(self.outcome)

        report["door"] = self.follow(DIRECT)
        report["goal"] = self.follow(DETOUR)
        self.drive(lambda until=self.simulator.time + 2: self.simulator.time > until)
        x, y, heading = self.simulator.pose[0]
        report["error"] = [math.dist((x, y), DETOUR[-1]), abs(wrap(heading - HEADING))]
        return report | {
            "touched": bool(self.simulator.outcome[0] == Outcome.COLLISION),
            "paths": len(self.acknowledged),
        }

    def follow(self, corners, until=bool):
        """Plans what is left of this way every second, with a pose each 5 cm, until the action ends."""
        points = evenly_spaced(np.array(corners, float))
        poses = [messages.point(messages.header(0, "map"), (*point, HEADING)) for point in points]
        while True:
            self.send(poses[np.hypot(*(points - self.simulator.pose[0, :2]).T).argmin() :])
            if not self.settings.real_time:
                self.spin_until(lambda: self.result)
            due = self.simulator.time + 0.99
            self.drive(
                lambda due=due: self.result and (self.outcome() or until() or self.simulator.time > due)
            )
            if self.outcome() or until():
                return self.outcome()

    def start_robot(self):
        world = replace(hall(goal=(1e3, 1e3)), walls=np.vstack(WALLS), time_limit=math.inf)
        self.simulator, self.topics = Simulator([world], Robot()), SimTopics(self, Robot(), "none", 10**9)
        self.topics.begin(self.simulator, 10**9)
        self.command, self.commands, self.answers, self.scanned_at = (0, 0), [], [], 0
        self.subscribe(Twist, "cmd_vel", self.hear_command)
        self.subscribe(
            TwistStamped, "proposal", lambda _: self.answers.append(time.monotonic() - self.scanned_at)
        )
        self.drive(lambda: len(self.answers) > 10 and self.count_publishers("cmd_vel"))

    def hear_command(self, twist):
        self.command = twist.linear.x, twist.angular.z
        self.commands.append((time.monotonic(), self.simulator.pose[0, 0], twist.linear.x))

    def drive(self, until):
        while not (value := until()):
            if self.finished:
                sys.exit(1)
            self.simulator.step(np.array([self.command], float))
            answered = len(self.answers)
            self.topics.publish(round((1 + self.simulator.time) * 1e9))
            self.scanned_at = time.monotonic()
            self.spin_until(lambda answered=answered: self.may_step(len(self.answers) > answered))
        return value

    def may_step(self, answered):
        waited = time.monotonic() - self.scanned_at
        return waited > 0.097 if self.settings.real_time else answered or waited > 1


if __name__ == "__main__":
    sys.exit(Navigator.main())
