"""Six scripted drivers each drive for two minutes. Does `scout learn` keep their habits in other halls?

The drivers steer by their true pose, and share no code with the expert. Name some to run only those.
"""

import math
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from scout_learn import load_pilot
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.control.route import evenly_spaced
from scout_learn.core.geometry import to_local
from scout_learn.core.robot import Robot
from scout_learn.jobs import learn
from scout_learn.logs.formats.traces import write_traces
from scout_learn.sim.rollout import record
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.scenario import Scenario

ROBOT = Robot()
TAUGHT_WIDTH, TESTED_WIDTHS = 2.4, (1.9, 3.5)  # m
DRIVERS = {  # the side (left is 1), m from that wall, m/s
    "left-slow": (1, 0.6, 0.33),
    "left-fast": (1, 0.75, 0.7),
    "right-slow": (-1, 0.45, 0.2),
    "right-fast": (-1, 0.6, 0.6),
    "middle-slow": (0, 0, 0.25),
    "middle-fast": (0, 0, 0.65),
}


def outline(*corners):
    """Walls that are seen from the left."""
    corners = np.array(corners, float)
    return np.hstack([corners, np.roll(corners, -1, axis=0)])


def rectangle(left, bottom, right, top):
    return (left, bottom), (right, bottom), (right, top), (left, top)


def lane_in(width, side, distance):
    """Its offset to the left of the centre line."""
    return side * (width / 2 - distance)


def record_driver(bag, side, distance, speed):
    """Counter-clockwise round a block, by pure pursuit."""
    half, lane = TAUGHT_WIDTH / 2, lane_in(TAUGHT_WIDTH, side, distance)
    walls = [
        outline(*rectangle(-half, -half, 14 + half, 9 + half)),
        outline(*rectangle(half, half, 14 - half, 9 - half)[::-1]),
    ]
    laps = evenly_spaced(np.array(4 * rectangle(lane, lane, 14 - lane, 9 - lane)))
    bounds = np.array([[-half, -half], [14 + half, 9 + half]])
    world = Scenario(0, np.array([*laps[0], 0]), np.array([7, 4.5]), 120, bounds, np.vstack(walls))
    simulator, passed = Simulator([world], ROBOT, lidar="rude"), 0

    def pursue(_):
        nonlocal passed
        while math.dist(laps[passed], simulator.pose[0, :2]) < 0.6:
            passed += 1
        ahead, left = to_local(simulator.pose[0], laps[passed])
        return np.array([[speed, 2 * speed * left / (ahead**2 + left**2)]])

    write_traces(bag, ROBOT, record(simulator, Pilot(pursue, ROBOT, safety=None, patience=math.inf))[1])


def halls(width, lane, cart):
    """20 m, from the centre line and from the lane, to a far goal and along a plan down the centre line."""
    walls = [outline(*rectangle(-2, -width / 2, 22, width / 2))]
    if cart:
        size = min(0.3, width / 2 - 0.7)  # in the middle of a narrow hall, a wider one would leave no way
        walls.append(outline(*rectangle(10, lane - size, 10.9, lane + size)[::-1]))
    goal, bounds = np.array([20.0, 0]), np.array([[-2, -width / 2], [22, width / 2]])
    blank = Scenario(0, np.zeros(3), goal, 300, bounds, np.vstack(walls))
    ways = [(y, route) for y in (0, lane) for route in (None, evenly_spaced(np.array([(0, 0), goal])))]
    return [
        replace(blank, seed=seed, start=np.array([0, y, 0.0]), route=route)
        for seed, (y, route) in enumerate(3 * ways)
    ]


def measure(policy, side, distance, speed):
    """The worst drive's mean errors between 4 m and 16 m of the empty halls, and the carts passed."""
    lane_errors, speed_errors, outcomes = [], [], []
    for width in TESTED_WIDTHS:
        lane = lane_in(width, side, distance)
        scenarios = halls(width, lane, cart=False) + halls(width, lane, cart=True)
        episodes, traces = record(Simulator(scenarios, ROBOT, lidar="rude"), load_pilot(policy))
        outcomes += list(episodes.outcome[len(scenarios) // 2 :] == Outcome.SUCCESS)
        for trace in traces[: len(scenarios) // 2]:
            x, y = trace.pose[np.abs(trace.pose[:, 0] - 10) < 6, :2].T
            lane_errors.append(np.abs(y - lane).mean())
            speed_errors.append(np.ptp(x) / (len(x) - 1) / ROBOT.period / (speed * (1 - ROBOT.slip)) - 1)
    return max(lane_errors), max(speed_errors, key=abs), sum(outcomes), len(outcomes)


def main(names):
    for name in names or DRIVERS:
        with tempfile.TemporaryDirectory() as scratch:
            bag, out = Path(scratch, "bag"), Path(scratch, "learnt")
            record_driver(bag, *DRIVERS[name])
            read = learn.run(learn.Settings(bags=(bag,), out=out))["habits"]["driver"]
            lane, speed, passed, carts = measure(out / "policy.npz", *DRIVERS[name])
        verdict = "met" if lane <= 0.1 and abs(speed) <= 0.1 and passed == carts else "MISSED"
        print(
            f"{name:12} lane {lane:.3f} m  speed {speed:+.1%}  carts {passed}/{carts}  {verdict}",
            read,
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
