"""Drive policies in Gazebo, on BARN's worlds or in corridors, by BARN's protocol."""

import argparse
import itertools
import math
from collections import defaultdict, deque
from dataclasses import replace

import numpy as np
from server import ODOMETRY_PERIOD, Gazebo

from scout_learn import load_dynamics, load_pilot
from scout_learn.core.geometry import to_local, to_world
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import load_robot
from scout_learn.evaluation.worlds import open_worlds
from scout_learn.report.text import Table
from scout_learn.sim.rollout import rollout
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.barn import score

LATENCY = 20  # ms from a scan until its command reaches the wheel controller
OUTCOMES = "success", "collision", "timeout"
JACKAL = load_robot("jackal")


def goal_in_odom(gazebo, scenario):
    if scenario.rules.localised:
        return tuple(to_world(gazebo.odometry.x[:3], to_local(np.array(gazebo.state[:3]), scenario.goal)))
    return tuple(scenario.goal - scenario.start[:2])


def episode(gazebo, scenario, pilot, rate, rng):
    """The outcome, the seconds since the first 0.1 m of motion, and the pilot's last reason."""
    pilot.reset()
    gazebo.place(scenario.start + rng.normal(0, 0.005, 3), rng)
    period, pending, idle = round(1000 / rate), deque(), 0
    while True:
        if gazebo.ms % period == 0:
            decision = pilot.answer(gazebo.scan(), gazebo.odom(), goal_in_odom(gazebo, scenario))
            pending.append((gazebo.ms + LATENCY, decision.command[0]))
        if pending and pending[0][0] <= gazebo.ms:
            gazebo.command(*pending.popleft()[1])
        gazebo.step(math.gcd(period, LATENCY, ODOMETRY_PERIOD))
        state, reason = gazebo.state, Reason(decision.reason[0])
        if idle == 0 and math.dist(state[:2], scenario.start[:2]) >= 0.1:
            idle = gazebo.ms
        seconds = (gazebo.ms - idle) / 1000
        arrived = math.dist(state[:2], scenario.goal) <= scenario.rules.tolerance
        if state.touched or arrived or seconds >= scenario.time_limit or pilot.state.errand.spent[0]:
            return "collision" if state.touched else "success" if arrived else "timeout", seconds, reason


def foreseen(scenarios, pilot, rate, twin):
    """The success rate in Scout's own simulator, over ten runs of each scenario."""
    robot = replace(JACKAL, lidar=replace(JACKAL.lidar, rate=rate))
    runs = [replace(one, seed=seed, people=()) for seed, one in enumerate(scenarios * 10)]
    return rollout(Simulator(runs, robot, twin=twin), pilot).rate(Outcome.SUCCESS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="+", help="policy files")
    parser.add_argument("--world", required=True, help="the BARN benchmark's folder, or corridor")
    parser.add_argument("--split", default="test", choices=["test", "validation"])
    parser.add_argument("--worlds", type=int, default=50, help="how many")
    parser.add_argument("--runs", type=int, default=10, help="in each world")
    parser.add_argument("--rates", type=int, nargs="+", default=[10], help="scans a second")
    parser.add_argument("--dynamics", help="also give the success that this twin and the profile foresee")
    args = parser.parse_args()
    pilots = {path: load_pilot(path) for path in args.policies}
    worlds, results = open_worlds(args.world, JACKAL), defaultdict(list)
    scenarios = [worlds.scenario(seed, args.split) for seed in range(args.worlds)]
    for seed, scenario in enumerate(scenarios):
        with Gazebo(scenario) as gazebo:
            for name, rate, run in itertools.product(pilots, args.rates, range(args.runs)):
                rng = np.random.default_rng([seed, run])
                outcome, seconds, reason = episode(gazebo, scenario, pilots[name], rate, rng)
                points = score(outcome == "success", seconds, scenario.rules.optimal_time)
                results[name, rate].append([*(outcome == each for each in OUTCOMES), points])
                print(
                    f"{name}, {rate} Hz, world {seed}: {outcome} after {seconds:.1f} s, {reason}", flush=True
                )
    twins, rows = {"twin": load_dynamics(args.dynamics), "profile": None} if args.dynamics else {}, []
    for (name, rate), runs in results.items():
        *shares, points = np.mean(runs, axis=0)
        shares += [foreseen(scenarios, pilots[name], rate, twin) for twin in twins.values()]
        rows.append(
            [name, rate, f"{points:.4f}" if points >= 0 else None, *(f"{share:.1%}" for share in shares)]
        )
    print(
        Table(f"{args.worlds} worlds × {args.runs} runs", ["policy", "Hz", "score", *OUTCOMES, *twins], rows)
    )


if __name__ == "__main__":
    main()
