"""How a drive to a goal with a heading begins and ends: turning round, and parking.

A policy learns to get near a goal that lies ahead, and no more. These commands take the place of its own,
and go through the safety stage as those do.
"""

import numpy as np

from scout_learn.core.control.route import Aim
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array

_TAKE_OVER = 0.5  # m from the goal
_STOP = np.array([0.12, 0.08])  # m and rad left, at which it stops driving and turning
_GOOD = np.array([0.22, 0.2])  # m and rad, inside Nav2's stock tolerances of 0.25
_LOST = 0.3  # m at which a robot that is still turning drives up again
_AT_REST = np.array([0.03, 0.1])  # m/s and rad/s
_BEHIND, _AHEAD = 2.0, 0.4  # rad to the goal, at which it begins and ends turning round


def turn_round(proposal: Array, goal: Array, side: Array, robot: Robot) -> tuple[Array, Array]:
    """The commands (N, 2), and the side (N,) to which each robot is turning on the spot, or zero."""
    bearing = np.arctan2(goal[:, 1], goal[:, 0])
    side = np.where(side == 0, np.sign(bearing) * (np.abs(bearing) > _BEHIND), side)
    side = np.where(np.abs(bearing) > _AHEAD, side, 0)
    side[(side * bearing < 0) & (np.abs(bearing) < _BEHIND)] = 0  # a new path leads the other way
    spin = side[:, None] * _closing_rate(np.abs(bearing)[:, None] * (0, 1), robot)
    return np.where(side[:, None] == 0, proposal, spin), side


def park(
    proposal: Array, aim: Aim, turn: Array, velocity: Array, in_place: Array, robot: Robot
) -> tuple[Array, Array, Array]:
    """The commands (N, 2), who is now in place (N,), and who has arrived (N,).

    `turn` (N,) leads to each goal's heading.
    """
    (ahead, left), resting = aim.goal.T, np.abs(velocity) < _AT_REST
    bearing, near, aligned = np.arctan2(left, ahead), aim.remaining < _GOOD[0], np.abs(turn) < _STOP[1]
    in_place = in_place & (aim.remaining < np.where(aligned, _GOOD[0], _LOST))
    in_place |= (aim.remaining < _STOP[0]) | (near & resting[:, 0])
    to_go = np.column_stack([aim.remaining * ~in_place, np.where(in_place, turn * ~aligned, bearing)])
    own = np.sign(to_go) * _closing_rate(np.abs(to_go), robot)
    # Farther out, the policy only has to leave itself room to brake.
    braked = proposal / np.maximum(proposal[:, :1] / np.maximum(own[:, :1], 1e-6), 1)
    own[:, 0] *= np.cos(bearing).clip(0) ** 4
    command = np.where((aim.remaining < _TAKE_OVER)[:, None], own, braked)
    arrived = in_place & near & (np.abs(turn) < _GOOD[1]) & resting.all(axis=1)
    return command, in_place, arrived


def _closing_rate(to_go: Array, robot: Robot) -> Array:
    """The speeds and turn rates (N, 2) from which the robot can stop in half of what is left."""
    lost = robot.accelerations * robot.reaction_time
    return np.sqrt(lost**2 + robot.accelerations * to_go) - lost
