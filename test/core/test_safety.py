"""Whatever the policy asks, the robot comes to a standstill without touching what lies on its path."""

from dataclasses import replace

import numpy as np
import pytest

from scenes import hall, outline
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.control.safety import Safety, SafetySettings
from scout_learn.core.geometry import arc, compose, to_world
from scout_learn.core.robot import load_robot
from scout_learn.sim.drivers.go_to_goal import GoToGoal
from scout_learn.sim.rollout import rollout
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.corridors import Corridors

DRAWS = 150


def collisions(robot, safety, believed=None):
    """Each draw holds one command, with a post somewhere on the ground that its body would sweep."""
    rng, scenarios = np.random.default_rng(0), []
    commands = robot.limits * rng.uniform((0.3, -0.5), 1 - np.array([0, 0.5]), (DRAWS, 2))
    commands[::3, 1] /= 10
    while len(scenarios) < DRAWS:
        command, radius = commands[len(scenarios)], rng.uniform(0.02, 0.2)
        pivot = np.array([robot.pivot, 0, 0])
        swing = arc(command * robot.gains, rng.uniform(0.3, 3) / max(command[0], 0.7))
        reached = compose(compose(pivot, swing), -pivot)
        place = to_world(
            reached, rng.uniform(-0.45, 0.45, 2) * (robot.length, robot.width) + (robot.centre, 0)
        )
        if robot.clearance(*place) > radius + 0.08:
            room = {"walls": outline(-5, -5, 5, 5), "goal": np.full(2, 50.0), "time_limit": 7.0}
            scenarios.append(replace(hall(circles=np.array([[*place, radius]])), seed=len(scenarios), **room))
    simulator = Simulator(scenarios, robot, lidar="rude")
    pilot = Pilot(lambda _: commands[simulator.episodes], believed or robot, safety=safety)
    return rollout(simulator, pilot).rate(Outcome.COLLISION)


@pytest.mark.parametrize("name", ["scout", "turtlebot3_burger", "turtlebot4", "jackal"])
def test_it_stops_short_of_whatever_is_on_its_path_and_only_the_safety_stage_makes_it(name):
    robot = load_robot(name)
    assert collisions(robot, SafetySettings()) == 0
    assert collisions(robot, None) > 0.8  # one that is slow to speed up swings wide of a few


@pytest.mark.parametrize("guess", [{"turn_gain": 0.7}, {"pivot": -0.127}])
def test_it_must_know_how_a_skid_steer_turns(guess):
    jackal = load_robot("jackal")
    assert collisions(jackal, SafetySettings(), believed=replace(jackal, **guess)) > 0


def test_a_bend_too_fast_for_the_tyres_is_slowed_on_its_arc():
    jackal, asked = load_robot("jackal"), np.array([[2.0, -2.0], [2.0, 0.5]])
    tight, gentle = Safety(jackal, SafetySettings()).limit(asked, asked, dt=10)
    assert abs((tight * jackal.gains).prod()) == pytest.approx(jackal.max_cornering)
    assert (tight[1] / tight[0], *gentle) == pytest.approx((-1, 2, 0.5))


def test_commands_that_are_still_on_their_way_do_not_carry_it_into_anything():
    robot = replace(load_robot("scout"), delay=0.5)
    assert collisions(robot, SafetySettings()) == 0
    # A policy that keeps steering has other turns under way than the one that it now asks for.
    empty = [replace(Corridors(robot).scenario(seed), people=(), time_limit=8) for seed in range(50)]
    assert rollout(Simulator(empty, robot), Pilot(GoToGoal(robot), robot)).rate(Outcome.COLLISION) == 0
