"""Near goals in an empty room, and 100 m routes through two buildings with carts and people in them."""

import argparse
import math
from pathlib import Path

import numpy as np

from scout_learn.core.control.pilot import Pilot
from scout_learn.evaluation.trial import NamedPolicy, choose_robot
from scout_learn.jobs import evaluate
from scout_learn.report import outcomes
from scout_learn.report.text import Table
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.scenario import Rules, Scenario, walls_round

MAPS = "hospital_aws/hospital_map.yaml", "strands_aaf/aaf_sim.yaml"
BUILDING = {"people": 5, "carts": 10, "route_length": 100}
LARGE_ROBOT = Path(__file__).with_name("large_robot.yaml")
ROOM = np.array([[-5.0, -5.0], [5.0, 5.0]])
DISTANCES, DIRECTIONS = (0.5, 0.75, 1, 1.5, 2, 3), 24
NEAR, AT_REST, SECONDS = 0.3, 0.01, 30  # m from the goal, m/s and rad/s, and the time allowed


def near_goals(name):
    """A row of how many goals at each distance it came to rest at. Passing over one ends nothing."""
    named = NamedPolicy.named(name, Path())
    robot = choose_robot("", [named])
    places = np.outer(DISTANCES, np.exp(1j * math.tau * np.arange(DIRECTIONS) / DIRECTIONS))
    goals = places.reshape(-1, 1).view(float)
    scenarios = [
        Scenario(seed, np.zeros(3), goal, math.inf, ROOM, walls_round(ROOM), rules=Rules(tolerance=0))
        for seed, goal in enumerate(goals)
    ]
    simulator = Simulator(scenarios, robot, lidar="rude")
    pilot = Pilot(named.policy(simulator), robot)
    pilot.reset(len(goals))
    while simulator.time < SECONDS:
        simulator.step(pilot.decide(simulator.sense(simulator.scan()), simulator.aim()).command)
    there = (np.hypot(*(simulator.pose[:, :2] - goals).T) <= NEAR) & (simulator.outcome != Outcome.COLLISION)
    resting = np.abs(simulator.velocity).max(axis=1) < AT_REST
    return [name, *(there & resting).reshape(places.shape).sum(axis=1).tolist()]


def in_buildings(args):
    """Each map, robot and policy as a label and its result."""
    for world in MAPS:
        for robot, policies in ("", args.policies), (str(LARGE_ROBOT), args.large):
            for name in policies:
                settings = evaluate.Settings(
                    policies=(name,),
                    world=str(args.data / "maps" / world),
                    robot=robot,
                    episodes=args.episodes,
                    baseline=False,
                    **BUILDING,
                )
                result = evaluate.run(settings)
                yield f"{Path(world).parent}, {result['robot']['name']}: {name}", result["policies"][0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds maps/")
    parser.add_argument("policies", nargs="+", help="model files or built-in drivers")
    parser.add_argument("--large", nargs="+", default=[], help=f"the same, to drive {LARGE_ROBOT.name}")
    parser.add_argument("--episodes", type=int, default=200, help="routes on each map")
    args = parser.parse_args()
    title = f"Goals at which it came to rest within {NEAR} m, of {DIRECTIONS} all round"
    print(Table(title, ["policy", *(f"{d:g} m" for d in DISTANCES)], list(map(near_goals, args.policies))))
    labelled = list(in_buildings(args))
    for table in outcomes.outcome_table(labelled), *outcomes.contact_table(labelled):
        print(f"\n{table}")
