"""A rigid body on two axles of tyres that skid, as a skid-steer's must whenever it turns."""

from typing import TYPE_CHECKING

import numpy as np

from scout_learn.core.types import Array

if TYPE_CHECKING:
    from scout_learn.core.models.physics import Physics

_CREEP = 0.025  # m/s of slip under which friction fades, so that a tyre can stick


def skid(robot: "Physics", body: Array, wheels: Array, dt: float) -> Array:
    """The body's velocity after `dt` of Coulomb friction against wheels that turn as they are told.

    Axis 1 of `body` holds forward, left and turn, and that of `wheels` forward and turn. Friction is stiff,
    so the step is implicit: each tyre is a damper as strong as its grip over its last slip.
    """
    rolls, spins, turned = wheels[:, :1], wheels[:, 1:], body[:, 2:]
    cos, sin = np.cos(turned * dt), np.sin(turned * dt)
    ahead, aside = body[:, :1] * cos + body[:, 1:2] * sin, body[:, 1:2] * cos - body[:, :1] * sin
    side, axle, inertia = robot.track / 2, robot.wheelbase / 2, robot.gyration**2

    def damper(load: Array | float, slip: Array) -> Array:
        return robot.grip * dt * load / np.sqrt(slip * slip + _CREEP**2)

    speed, slide, turn = body[:, :1], body[:, 1:2], turned
    front_load = robot.front_load
    for _ in range(2):
        along, twist = speed - rolls, (turn - spins) * side
        left, right = damper(0.5, along - twist), damper(0.5, along + twist)
        front, rear = damper(front_load, slide + turn * axle), damper(1 - front_load, slide - turn * axle)
        # Three equations, in which speed and slide are each coupled only to the turn.
        driving, holding = left + right, front + rear
        by_speed, by_slide = (right - left) * side, (front - rear) * axle
        push = ahead + driving * rolls + by_speed * spins
        torque = inertia * turned + by_speed * rolls + driving * side**2 * spins
        drag = inertia + driving * side**2 + holding * axle**2
        turn = (torque - by_speed * push / (1 + driving) - by_slide * aside / (1 + holding)) / (
            drag - by_speed**2 / (1 + driving) - by_slide**2 / (1 + holding)
        )
        speed, slide = (push - by_speed * turn) / (1 + driving), (aside - by_slide * turn) / (1 + holding)
        front_load = np.clip(robot.front_load - robot.load_shift * (speed - ahead) / dt, 0.01, 0.99)
    return np.concatenate([speed, slide, turn], axis=1)
