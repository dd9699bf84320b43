"""A simulated robot driven through its messages, which a test may spoil on their way."""

import math
from dataclasses import replace
from types import SimpleNamespace as Message

import numpy as np

from scenes import odometry_at, scan_of
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.control.request import Request
from scout_learn.core.control.supervisor import STOP, Supervisor, SupervisorSettings
from scout_learn.core.frames import Frames
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Robot
from scout_learn.sim.drivers.go_to_goal import GoToGoal
from scout_learn.sim.simulator import Outcome, Simulator

SCOUT = Robot()


def header(time, frame):
    return Message(stamp=Message(sec=math.floor(time), nanosec=round(time % 1 * 1e9)), frame_id=frame)


class Rig:
    """`spoil(rig, scan, odom)` may change both messages in place, or return others.

    The robot goes through `Supervisor`, as under policy_node, or with `direct` through `pilot.drive`.
    """

    def __init__(self, scenario, spoil=None, robot=SCOUT, policy=None, goal=(8, 0), direct=False, **settings):
        self.simulator = Simulator([replace(scenario, time_limit=math.inf, goal=np.full(2, 1e3))], robot)
        self.pilot = Pilot(policy or GoToGoal(robot), robot)
        self.supervisor = Supervisor(self.pilot, SupervisorSettings(enabled=True, **settings), Frames())
        self.spoil, self.direct, self.obeys = spoil, direct, True
        self.command, self.said, self.history = STOP, [], []
        self.give(goal)

    def give(self, *points):
        self.goal = points[-1]
        self.supervisor.follow(Request("odom", np.array(points, float), math.nan, self.time))

    def enable(self, enabled=True):
        self.supervisor.configure(replace(self.supervisor.settings, enabled=enabled), self.time)

    def run(self, seconds):
        for _ in range(round(seconds / self.simulator.robot.period)):
            self.history.append(self._messages())
            scan, odom = (self.spoil and self.spoil(self, *self.history[-1])) or self.history[-1]
            if self.direct:
                decision = self.pilot.answer(scan, odom, self.goal)
                self.command = tuple(decision.command[0])
                self.said.append(str(Reason(decision.reason[0])))
            else:
                self.supervisor.hear_odometry(odom, self.time)
                self.command = self.supervisor.hear_scan(scan, self.time) or self.command
                self.said.append(self.supervisor.explanation.partition(":")[0])
            self.simulator.step(np.array([self.command if self.obeys else STOP]))
        return self

    def _messages(self):
        simulator, lidar = self.simulator, self.simulator.robot.lidar
        ranges = np.where(np.isneginf(ranges := simulator.scan()[0]), 0, ranges)
        scan = scan_of(ranges, lidar.angles[0], lidar.angle_increment, lidar.range_min, lidar.range_max)
        odom = odometry_at(*simulator.odometry[0], *simulator.velocity[0])
        scan.header, odom.header = header(100 + self.time, "laser"), header(100 + self.time, "odom")
        odom.child_frame_id = "base_link"
        return scan, odom

    time = property(lambda self: self.simulator.time)
    x = property(lambda self: self.simulator.pose[0, 0])
    touched = property(lambda self: self.simulator.outcome[0] == Outcome.COLLISION)
    stands = property(lambda self: np.abs(self.simulator.velocity).max() < 0.01)
