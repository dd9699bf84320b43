"""Record the Jackal in Gazebo as a bag.

In the yard, it makes random stops, runs, spins and arcs. In a corridor, the expert drives to and fro.
"""

import argparse
import math
from dataclasses import replace
from pathlib import Path

import messages
import numpy as np
from drive import goal_in_odom
from server import ODOMETRY_PERIOD, Gazebo

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.geometry import wrap
from scout_learn.core.robot import load_robot
from scout_learn.logs.formats.bag_writer import BagWriter
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.corridors import Corridors
from scout_learn.sim.worlds.scenario import Scenario

SCAN_PERIOD = 100  # ms


def yard(seed):
    corners = 18 * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    walls = np.column_stack([corners, np.roll(corners, -1)]).view(float)
    return Scenario(seed, np.zeros(3), np.zeros(2), math.inf, walls[[2, 0], :2], walls)


def wander(gazebo, rng):
    """A command for each scan, up to 2 m/s and 2.5 rad/s."""
    while True:
        kind = rng.choice([(0, 0), (1, 0), (0, 1), (1, 1)], p=[0.1, 0.2, 0.15, 0.55])
        command = kind * np.array([rng.uniform(-0.3, 2), rng.triangular(-2.5, 0, 2.5)])
        scans, (x, y, heading, *_) = rng.integers(4, 26), gazebo.state
        if math.hypot(x, y) > 10:
            command, scans = (1.0, np.clip(wrap(math.atan2(-y, -x) - heading), -1, 1)), 5
        yield from [command] * scans


def shuttle(gazebo, scenario, robot):
    """A command for each scan. The expert reads its pose from a simulator that is made to follow Gazebo."""
    ends = [scenario.goal, scenario.start[:2]]
    while True:
        leg = replace(scenario, goal=ends[0], people=())
        shadow = Simulator([leg], robot)
        pilot = Pilot(Expert(shadow), robot)
        while math.dist((state := gazebo.state)[:2], leg.goal) > leg.rules.tolerance:
            shadow.pose[0], shadow.velocity[0] = state[:3], (state.speed, state.turn_rate)
            yield pilot.drive(gazebo.scan(), gazebo.odom(), goal_in_odom(gazebo, leg))
        ends.reverse()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("place", choices=["yard", "corridor"])
    parser.add_argument("bag", type=Path)
    parser.add_argument("--seconds", type=int, default=240)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ground-truth", action="store_true", help="also record the true poses")
    args = parser.parse_args()
    rng, robot = np.random.default_rng(args.seed), load_robot("jackal")
    scenario = yard(args.seed) if args.place == "yard" else Corridors(robot).scenario(args.seed, "train")
    with Gazebo(scenario) as gazebo, BagWriter(args.bag) as bag:

        def write(topic, message):
            kind = message.__msgtype__
            bag.write(
                topic, kind, 10**9 + gazebo.ms * 10**6, bytes(messages.STORE.serialize_cdr(message, kind))
            )

        gazebo.place(scenario.start, rng)
        commands = wander(gazebo, rng) if args.place == "yard" else shuttle(gazebo, scenario, robot)
        write("/tf_static", messages.lidar_mount())
        while gazebo.ms < 1000 * args.seconds:
            write("/odom", gazebo.odom())
            if args.ground_truth:
                state = gazebo.state
                write("/ground_truth", messages.odometry(gazebo.ms, "map", *state[:4], state.turn_rate))
            if gazebo.ms % SCAN_PERIOD == 0:
                command = next(commands)
                write("/scan", gazebo.scan())
                write("/cmd_vel", messages.twist(*command))
                gazebo.command(*command)
            gazebo.step(ODOMETRY_PERIOD)
        print(f"Wrote {args.bag}." + " The robot touched something." * bool(gazebo.state.touched))


if __name__ == "__main__":
    main()
