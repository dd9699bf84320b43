"""The expert's kernel: what each command costs over a short rollout on the map."""

import math

import numpy as np

from scout_learn.core.types import Array
from scout_learn.kernels import inner
from scout_learn.sim.drivers.crowd_costs import add_crowd_costs
from scout_learn.sim.drivers.ground import (
    ROOM,
    STEPS,
    TO_GO,
    TOO_CLOSE,
    Area,
    Driver,
    Rollouts,
    direction,
    kernel,
    length,
    sample,
)
from scout_learn.sim.engine.motion import approach
from scout_learn.sim.worlds.planner import CELL, UNREACHABLE

_CRAMPED = 20.0  # s for each metre of room that a turn lacks, and each radian of it beyond a gentle bend


@kernel
def command_costs(
    poses: Array,
    velocities: Array,
    people: Array,
    shyness: Array,
    cells: Array,
    layouts: Array,
    driver: Driver,
) -> Array:
    """Seconds (robots, classes) that each command costs: the way left, facing it, and being near anything.

    `people` (robots, ·, 2) are places and velocities, and `shyness` (robots,) scales the berth that they get.
    """
    speeds, turn_rates, circles = driver.speeds, driver.turn_rates, driver.circles
    costs = np.empty((len(poses), len(speeds) * len(turn_rates)))
    advance, turning = np.empty((len(speeds), STEPS)), np.empty((len(turn_rates), STEPS))
    chords, facings = np.empty((2, STEPS), np.complex128)
    path = np.empty((5, STEPS, costs.shape[1]), np.float32)
    x, y, cos, sin, paces = path[0], path[1], path[2], path[3], path[4]  # unpacking would lose their layout
    rollouts = Rollouts(
        x, y, cos, sin, paces, np.empty(costs.shape[1], np.complex128), np.empty(costs.shape[1])
    )
    cruise = min(speeds[-1], 1.2)
    aiming = max(0.5 / turn_rates[-1], 0.3)  # s for each radian left to turn
    swing = (np.hypot(circles[:, 0], circles[:, 1]) + circles[:, 2]).max()
    for robot in range(len(poses)):
        area, start = (
            Area(layouts[robot, 0], layouts[robot, 1], layouts[robot, 2]),
            complex(poses[robot, 0], poses[robot, 1]),
        )
        _respond(advance, speeds, velocities[robot, 0], driver.accelerations[0], driver)
        _respond(turning, turn_rates, velocities[robot, 1], driver.accelerations[1], driver)
        here = sample(cells, TO_GO, area, start)
        for turn in range(len(turn_rates)):
            heading = poses[robot, 2]
            for step in range(STEPS):
                chords[step] = direction(heading + turning[turn, step] / 2)
                heading += turning[turn, step]
                facings[step] = direction(heading)
            for speed in range(len(speeds)):
                command, place, facing, cost, left = (
                    speed * len(turn_rates) + turn,
                    start,
                    facings[0],
                    0.0,
                    here,
                )
                pace, over = 0.0, False
                for step in range(STEPS):
                    if not over:
                        place, facing = place + advance[speed, step] * chords[step], facings[step]
                    pace = advance[speed, step] * STEPS / driver.horizon * (not over)
                    x[step, command], y[step, command], paces[step, command] = place.real, place.imag, pace
                    cos[step, command], sin[step, command] = facing.real, facing.imag
                    if over:
                        continue
                    gap = sample(cells, ROOM, area, place - driver.pivot * facing) - driver.radius
                    if gap < 0.1:  # farther out, the circle round the body is near enough
                        gap = 0.1
                        for part in range(len(circles)):
                            centre = place + facing * complex(circles[part, 0], circles[part, 1])
                            gap = min(gap, sample(cells, ROOM, area, centre) - circles[part, 2])
                    # Being near things costs more at speed, and nearly touching them costs most when soon.
                    cost += max(1 - gap / driver.wary, 0.0) ** 2 * (0.04 + 0.2 * pace * pace)
                    cost += 12 * min(max(TOO_CLOSE - gap, 0.0), 0.1) * (STEPS - step) / STEPS
                    left = min(sample(cells, TO_GO, area, place), here + 3)
                    cost += 0.5 * (STEPS - step) * (gap < 0)
                    over = gap < 0 or left < 0.15  # nothing beyond contact or the goal counts
                way_on = facing
                if 0.3 < left < UNREACHABLE / 2:
                    way_on = _downhill(cells, area, place)
                    # A turn costs more where there is no room to swing round.
                    cramped = max(swing + TOO_CLOSE - sample(cells, ROOM, area, place), 0.0)
                    error = math.acos(min(max((way_on * facing.conjugate()).real, -1.0), 1.0))
                    cost += aiming * error + _CRAMPED * cramped * max(error - 0.6, 0.0)
                rollouts.way_on[command], rollouts.left[command] = way_on, left
                effort = (turn_rates[turn] / turn_rates[-1]) ** 2
                if here < 0.3:  # it has arrived
                    effort += 60 * speeds[speed] / speeds[-1]
                elif speed == 0:  # standing about is no way out
                    effort += 1 + 2 * max(1 - 1.5 * abs(turn_rates[turn]) / turn_rates[-1], 0.0)
                effort += 20 * max(speeds[speed] - 0.15 - here, 0.0)  # too fast to stop at the goal
                costs[robot, command] = cost + left / cruise + 0.1 * effort
        add_crowd_costs(costs[robot], rollouts, people[robot], shyness[robot], cells, area, driver)
    return costs


@inner
def _respond(travel: Array, targets: Array, now: float, acceleration: float, driver: Driver) -> None:
    """Distance or angle covered (targets, steps) in each step while the motors approach each target."""
    dt = driver.horizon / STEPS
    for index in range(len(targets)):
        rate = now
        for step in range(STEPS):
            waiting = min(max(driver.delay - step * dt, 0.0), dt)  # for the command to reach the motors
            coasted = rate * waiting
            rate, covered = approach(rate, targets[index], driver.lag, acceleration, dt - waiting)
            travel[index, step] = coasted + covered


@inner
def _downhill(cells: Array, area: Area, place: complex) -> complex:
    """The direction in which the cost to go falls."""
    east = sample(cells, TO_GO, area, place - CELL) - sample(cells, TO_GO, area, place + CELL)
    north = sample(cells, TO_GO, area, place - CELL * 1j) - sample(cells, TO_GO, area, place + CELL * 1j)
    slope = complex(east + 1e-9, north)
    return slope / length(slope)
