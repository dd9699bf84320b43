"""Small worlds and messages, built by hand."""

import math
from types import SimpleNamespace as Message

import numpy as np

from scout_learn.core.models.features import Observation
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import read_message
from scout_learn.sim.worlds.scenario import Scenario

ANGLES = np.radians(np.arange(360))


def scan_of(ranges, first=0.0, step=None, range_min=0.1, range_max=8.0):
    step = math.tau / len(ranges) if step is None else step
    return Message(
        ranges=ranges, angle_min=first, angle_increment=step, range_min=range_min, range_max=range_max
    )


def odometry_at(x=0.0, y=0.0, heading=0.0, speed=0.0, turn_rate=0.0):
    orientation = Message(x=0.0, y=0.0, z=math.sin(heading / 2), w=math.cos(heading / 2))
    twist = Message(linear=Message(x=speed), angular=Message(z=turn_rate))
    pose = Message(position=Message(x=x, y=y, z=0.0), orientation=orientation)
    return Message(pose=Message(pose=pose), twist=Message(twist=twist))


def room_ranges(angles=ANGLES, ahead=3.0, behind=3.0, left=3.0, right=3.0):
    """What a lidar measures at these bearings inside a rectangle."""
    cos, sin = np.cos(angles), np.sin(angles)
    return 1 / np.max([cos / ahead, -cos / behind, sin / left, -sin / right], axis=0)


def seen(ranges, robot=None, goal=(3.0, 0.0)):
    bins, nearest, *_ = read_message(scan_of(ranges), robot or Robot())
    return Observation.without_memory(bins, np.array([goal]), np.zeros((1, 2)), nearest)


def outline(left, bottom, right, top):
    """Walls seen from inside; reverse their rows and ends for a solid box."""
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]], float)
    return np.hstack([corners, np.roll(corners, -1, axis=0)])


def box(*corners):
    return outline(*corners)[:, [2, 3, 0, 1]]


def hall(*boxes, start=(0, 0, 0), goal=(9, 0), **others):
    """A corridor 2 m wide along the x axis."""
    walls = np.vstack([outline(-2, -1, 10, 1), *(box(*corners) for corners in boxes)])
    bounds = np.array([[-2.0, -1.0], [10.0, 1.0]])
    return Scenario(0, np.array(start, float), np.array(goal, float), 40.0, bounds, walls, **others)
