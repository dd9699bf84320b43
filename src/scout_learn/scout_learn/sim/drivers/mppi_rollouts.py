"""Where sampled commands take the robot, and what it costs to pass close to things on the way.

Arrays are float32 with the samples last, so that each innermost loop runs on vectors.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.kernels import inner
from scout_learn.sim.engine.contact import body_of, footprint_gap

STEP, STEPS = 0.15, 20  # s, and how many make the horizon
_RAMP = np.float32(1 / 3)  # share of the margin over which the cost of contact sets in
_ZERO, _HALF, _ONE = np.array([0, 0.5, 1], np.float32)


class Rollouts(NamedTuple):
    """Each part is (STEPS, samples), at the end of each step, in the present base frame."""

    x: Array  # of the body's centre
    y: Array
    cos: Array  # of the heading
    sin: Array
    speed: Array


class Wariness(NamedTuple):
    """How to keep away from one kind of thing."""

    margin: float  # m from the body that count as contact
    headway: float  # s of travel by which the body counts as longer, as the safety stage would brake
    comfort: float  # m beyond the margin within which it is close
    closeness: float  # cost of a second at the margin
    foresight: float  # s; the time constant with which costs fade along the horizon
    contact: float = 0.0  # further cost of a second well within the margin
    doubt: float = 0.0  # m/s by which the margin grows along the horizon


def roll_out(commands: Array, velocity: Array, robot: Robot) -> Rollouts:
    """Drive the commands (STEPS, 2, samples) through the robot's delay, gains, lag and accelerations."""
    response = 1 - math.exp(-STEP / max(robot.lag, 1e-3))
    motors = np.array([*robot.gains, *robot.accelerations * STEP, response, robot.max_cornering], np.float32)
    speed, turn_rate = velocity
    return Rollouts(*_roll_out(commands, speed, turn_rate, motors, robot.delay, robot.pivot, robot.centre))


def cost_of_passing(rollouts: Rollouts, things: Array, wariness: Wariness, robot: Robot) -> Array:
    """The cost (samples,) of coming near things (M, 4) that keep their course: x, y, vx and vy."""
    box, outline = body_of(robot)
    return _cost_of_passing(*rollouts, things, box, outline, robot.delay, *wariness)


@njit(cache=True, fastmath=True, error_model="numpy")
def _roll_out(
    commands: Array, speed: float, turn_rate: float, motors: Array, delay: float, pivot: float, centre: float
) -> Array:
    samples = commands.shape[2]
    speed_gain, turn_gain, speed_change, turn_change = motors[0], motors[1], motors[2], motors[3]
    response, grip, arm, step = motors[4], motors[5], np.float32(centre - pivot), np.float32(STEP)
    # Until the first command arrives, it goes on as it is. The places are its pivot's.
    heading, travel = turn_rate * delay, speed * delay
    xs = np.full(samples, pivot + travel * math.cos(heading / 2), np.float32)
    ys = np.full(samples, travel * math.sin(heading / 2), np.float32)
    cosines = np.full(samples, math.cos(heading), np.float32)
    sines = np.full(samples, math.sin(heading), np.float32)
    speeds, turn_rates = np.full(samples, speed, np.float32), np.full(samples, turn_rate, np.float32)
    travels, turns = np.empty(samples, np.float32), np.empty(samples, np.float32)
    rollouts = np.empty((5, STEPS, samples), np.float32)
    for at in range(STEPS):
        asked_speeds, asked_turn_rates = commands[at, 0], commands[at, 1]
        for k in range(samples):
            v, w = asked_speeds[k] * speed_gain, asked_turn_rates[k] * turn_gain
            share = _ONE / math.sqrt(max(abs(v * w) / grip, _ONE))
            dv = min(max(response * (v * share - speeds[k]), -speed_change), speed_change)
            dw = min(max(response * (w * share - turn_rates[k]), -turn_change), turn_change)
            travels[k], turns[k] = step * (speeds[k] + _HALF * dv), step * (turn_rates[k] + _HALF * dw)
            speeds[k] += dv
            turn_rates[k] += dw
        for k in range(samples):
            cos, sin = _turned(cosines[k], sines[k], _HALF * turns[k])
            xs[k] += travels[k] * cos
            ys[k] += travels[k] * sin
            cosines[k], sines[k] = _turned(cos, sin, _HALF * turns[k])
        for k in range(samples):
            rollouts[0, at, k], rollouts[1, at, k] = xs[k] + arm * cosines[k], ys[k] + arm * sines[k]
        for k in range(samples):
            rollouts[2, at, k], rollouts[3, at, k], rollouts[4, at, k] = cosines[k], sines[k], speeds[k]
    return rollouts


@inner
def _turned(cos: float, sin: float, angle: float) -> tuple[float, float]:
    """A direction turned by a small angle. The series runs on vectors, as `math.sin` does not."""
    along, across = _ONE - _HALF * angle * angle, angle - np.float32(1 / 6) * angle * angle * angle
    return cos * along - sin * across, sin * along + cos * across


@njit(cache=True, fastmath=True, error_model="numpy")
def _cost_of_passing(
    xs: Array,
    ys: Array,
    cosines: Array,
    sines: Array,
    speeds: Array,
    things: Array,
    box: Array,
    outline: Array | None,
    delay: float,
    margin: float,
    headway: float,
    comfort: float,
    closeness: float,
    foresight: float,
    contact: float,
    doubt: float,
) -> Array:
    samples, half_length, half_width = xs.shape[1], np.float32(box[1]), np.float32(box[2])
    costs, squares = np.zeros(samples, np.float32), np.empty(samples, np.float32)
    lead = np.float32(headway)
    for at in range(STEPS):
        x, y, cos, sin, speed = xs[at], ys[at], cosines[at], sines[at], speeds[at]
        time = delay + (at + 1) * STEP
        touching = np.float32(box[3] + margin + doubt * time)  # m from the box's core
        close = touching + np.float32(comfort)
        slowest, fastest = _span(speed, 0.0)
        reach = math.hypot(half_length, half_width) + float(close) + headway * max(-slowest, fastest)
        (back, front), (right, left) = _span(x, reach), _span(y, reach)
        squares[:] = close * close
        for thing in range(len(things)):
            thing_x = np.float32(things[thing, 0] + things[thing, 2] * time)
            thing_y = np.float32(things[thing, 1] + things[thing, 3] * time)
            if not (back < thing_x < front and right < thing_y < left):
                continue
            for k in range(samples):
                dx, dy = thing_x - x[k], thing_y - y[k]
                ahead, aside = cos[k] * dx + sin[k] * dy, cos[k] * dy - sin[k] * dx
                ahead -= min(max(ahead, min(lead * speed[k], _ZERO)), max(lead * speed[k], _ZERO))
                along, across = max(abs(ahead) - half_length, _ZERO), max(abs(aside) - half_width, _ZERO)
                square = along * along + across * across
                if outline is not None and square < squares[k]:
                    square = np.float32(footprint_gap(ahead, aside, outline) ** 2)
                squares[k] = min(squares[k], square)
        weight = np.float32(STEP * math.exp(-time / foresight))
        for k in range(samples):
            gap = math.sqrt(squares[k])
            near = (close - gap) / np.float32(comfort)
            within = min(max((_ONE - gap / touching) / _RAMP, _ZERO), _ONE)
            costs[k] += weight * (np.float32(closeness) * near * near + np.float32(contact) * within)
    return costs


@inner
def _span(values: Array, spare: float) -> tuple[float, float]:
    """From the least of the values to the greatest, with this much to spare."""
    least, greatest = np.int32(1 << 30), np.int32(-1 << 30)  # in mm, as extremes of integers vectorise
    for k in range(len(values)):
        value = np.int32(values[k] * np.float32(1000))
        least, greatest = min(least, value), max(greatest, value)
    return least / 1000 - spare, greatest / 1000 + spare
