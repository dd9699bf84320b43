"""The safety stage among people: how fast the robot may go, and still be at rest when one reaches it."""

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.sensing.memory import Memory
from scout_learn.core.sensing.tracks import MOVER_RADIUS
from scout_learn.core.types import Array

_MOMENTS = np.linspace(0, 1, 7)[1:, None, None]  # shares of the time until it is at rest
_SHARES = np.array([1, 0.7, 0.4, 0])  # of a speed, tried in turn
_KEEPS_ON = np.array([1, 0])[:, None, None, None]  # someone may walk on, or stop dead
_REACH = 5.0  # m
_JITTER = 0.004  # m by which a body that passes someone may seem to get closer
# Walls make people swerve. In the open, a robot that brakes for every doubt only gets walked into.
_SIGHT, _SPACE = 4.0, (2.8, 3.5)  # m, and the mean of ranges cut to that: between walls, and in the open
_ASTRAY = 0.6, 0.08  # in each of those, the share of the way walked by which a course may be out
_DEVIATIONS = 0.8, 0.0  # and how many of the velocity's own are allowed for
_TO_A_CORNER, _AT_A_CORNER = 2.2, 0.4  # s that it keeps from one, and the m/s that are always allowed


def share_before_people(velocity: Array, memory: Memory, robot: Robot, delay: float) -> Array:
    """The share (N,) of each speed from which the robot can stop before it drives into anyone.

    One who would touch it from behind is no reason to brake.
    """
    share, people = np.ones(len(velocity)), memory.people
    near = np.flatnonzero((np.abs(people.place) < _REACH) & (velocity[people.robot, 0] != 0))
    if not len(near):
        return share
    rows, place = people.robot[near], people.place[near]
    space = _space(memory)[rows]
    speed = velocity[rows, 0] * _SHARES[:-1, None]  # (shares, people)
    reacting, braking = robot.reaction_time + delay, np.abs(speed) / robot.max_acceleration
    time = (reacting + braking) * _MOMENTS  # (moments, shares, people)
    travel = speed * (time - np.maximum(time - reacting, 0) ** 2 / (2 * braking))
    back, walked = np.exp(-0.5j * velocity[rows, 1] * time), people.velocity[near] * time * _KEEPS_ON
    seen = ((place + walked) * back - travel) * back
    gaps = robot.clearance(seen.real, seen.imag) - np.interp(space, _SPACE, _ASTRAY) * np.abs(walked)
    gaps -= np.interp(space, _SPACE, _DEVIATIONS) * np.sqrt(people.velocity_variance[near]) * time
    # One who is already too close may be left behind, or both would wait for ever.
    touches = gaps < np.minimum(robot.clearance(place.real, place.imag) - _JITTER, MOVER_RADIUS)
    barred = (touches & (seen.real * speed > 0)).any(axis=(0, 1))
    np.minimum.at(share, rows, _SHARES[(barred * np.arange(1, len(_SHARES))[:, None]).max(axis=0)])
    return share


def share_before_corners(velocity: Array, memory: Memory, robot: Robot) -> Array:
    """The share (N,) of each speed that leaves time to see who comes round a corner."""
    allowed = np.maximum((memory.company.corner - robot.radius) / _TO_A_CORNER, _AT_A_CORNER)
    share = np.minimum(allowed / np.fmax(velocity[:, 0], _AT_A_CORNER), 1)
    return np.maximum(share, np.interp(_space(memory), _SPACE, (0, 1))) if share.min() < 1 else share


def _space(memory: Memory) -> Array:
    """The mean (N,) of the ranges that the lidar covers, each cut to `_SIGHT`."""
    known = ~np.isnan(memory.ranges)
    return np.minimum(memory.ranges, _SIGHT).sum(axis=1, where=known) / (known.sum(axis=1) + 1e-9)
