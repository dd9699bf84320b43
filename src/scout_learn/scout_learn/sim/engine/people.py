"""People pace their lanes. They wait for a robot in their way, and then turn back."""

import math

import numpy as np
from numba import njit

from scout_learn.core.types import Array
from scout_learn.sim.engine.contact import segment_gap
from scout_learn.sim.worlds.scenario import PERSON_RADIUS

_PATIENCE = 1.5  # s


def standing(lanes: Array) -> Array:
    """The circles (people, 3) where they start."""
    position = lanes[:, :2] + lanes[:, 4:5] * (lanes[:, 2:4] - lanes[:, :2])
    return np.column_stack([position, np.full(len(lanes), PERSON_RADIUS)])


@njit(cache=True, fastmath=True)
def walk(people: Array, circles: Array, spans: Array, poses: Array, radius: float, dt: float) -> None:
    """A row of `people` is a lane as in `Scenario`, then the time waited and the index of its circle."""
    for robot in range(len(poses)):
        for index in range(spans[robot, 0], spans[robot, 1]):
            person = people[index]
            circle = circles[int(person[7])]
            dx, dy = person[2] - person[0], person[3] - person[1]
            length = math.sqrt(dx * dx + dy * dy)
            ahead = math.copysign(1 / length, person[5])
            x, y = poses[robot, 0] - circle[0], poses[robot, 1] - circle[1]
            in_the_way = (
                segment_gap(x, y, 0.0, 0.0, 0.8 * ahead * dx, 0.8 * ahead * dy) < radius + circle[2] + 0.1
            )
            if in_the_way and (x * dx + y * dy) * ahead > 0:
                person[6] += dt
            else:
                person[4] += person[5] * dt / length
                person[6] = 0
            if person[6] > _PATIENCE or not 0 <= person[4] <= 1:
                person[4], person[5], person[6] = min(max(person[4], 0.0), 1.0), -person[5], 0
            circle[0], circle[1] = person[0] + person[4] * dx, person[1] + person[4] * dy
