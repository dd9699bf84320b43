import math
from dataclasses import replace

import numpy as np
import pytest

from scenes import hall, outline, room_ranges, seen
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.sensing.scan import BINS
from scout_learn.sim.drivers.catalogue import DRIVERS
from scout_learn.sim.drivers.mppi import Mppi
from scout_learn.sim.drivers.mppi_rollouts import STEP, STEPS, Wariness, cost_of_passing, roll_out
from scout_learn.sim.drivers.wavefront import Terrain, cost_at, cost_to_go
from scout_learn.sim.rollout import record, rollout
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.scenario import Person

ROBOT = Robot()
CONTACT = Wariness(margin=0.03, headway=0.0, comfort=0.1, closeness=0.0, foresight=9.0, contact=1.0)
OPEN = np.full(BINS, 1e3, np.float32)


def driven(scenarios, run=rollout, **stages):
    simulator = Simulator(scenarios, ROBOT)
    return run(simulator, Pilot(DRIVERS["mppi"](simulator), ROBOT, **stages))


def holding(command, robot=ROBOT):
    return roll_out(np.tile(np.float32(command)[:, None], (STEPS, 1, 1)), np.zeros(2), robot)


def way(goal, *places, hits=()):
    grid = cost_to_go(OPEN, np.array(hits, np.complex64), goal, 0.2, Terrain(0.05, 0.2, 0.0, 100.0, 0.0))
    return cost_at(grid, goal, np.float32(np.real(places)), np.float32(np.imag(places)))


@pytest.mark.parametrize("changes", [{}, {"gain": 0.8, "turn_gain": 0.6, "lag": 0.3, "pivot": 0.1}])
def test_a_rollout_ends_where_the_simulated_robot_does(changes):
    robot = Robot(slip=0, delay=0.1, **changes)
    simulator = Simulator([replace(hall(), walls=outline(-9, -9, 9, 9))], robot)
    for _ in range(round((robot.delay + STEP * STEPS) / robot.period)):
        simulator.step(np.array([[0.6, 0.7]]))
    x, y, cos, sin, _ = (part[-1, 0] for part in holding((0.6, 0.7), robot))
    assert [x, y, math.atan2(sin, cos)] == pytest.approx(simulator.pose[0], abs=0.03)


def test_a_walker_is_met_where_they_will_be():
    crossing, leaving = np.float32([[[1.5, -2, 0, 1]], [[1.5, 0, 0, 1]]])
    assert cost_of_passing(holding((0.8, 0)), crossing, CONTACT, ROBOT) > 0.1
    assert cost_of_passing(holding((0.8, 0)), leaving, CONTACT, ROBOT) == 0


def test_a_post_in_a_notch_of_the_footprint_is_no_contact():
    notched = Robot(footprint=((-0.3, -0.3), (0.3, -0.3), (0, 0), (0.3, 0.3), (-0.3, 0.3)))
    post, standing = np.float32([[0.2, 0, 0, 0]]), holding((0, 0))
    assert cost_of_passing(standing, post, CONTACT, notched) == 0
    assert cost_of_passing(standing, post, CONTACT, replace(notched, footprint=())) > 1


@pytest.mark.parametrize("goal", [2 + 1j, -3j, -20 + 5j])
def test_the_way_over_open_floor_is_straight(goal):
    places = np.array([0, 1 + 1j, -1.5, 0.3 - 1j])
    assert way(goal, *places) == pytest.approx(abs(places - goal), rel=0.03)


def test_the_way_leads_round_a_wall():
    [length] = way(3 + 0j, 0j, hits=1.5 + 1j * np.linspace(-1.5, 1.5, 31))
    assert length == pytest.approx(2 * math.hypot(1.5, 1.75), rel=0.05)


def test_it_arrives_at_near_goals_in_every_direction():
    goals = np.outer([0.5, 1, 3], np.exp(1j * np.arange(8) * math.tau / 8)).ravel()
    room = replace(hall(), walls=outline(-4, -4, 4, 4), time_limit=8.0)
    room = replace(room, rules=replace(room.rules, tolerance=0.31))
    episodes = driven([replace(room, goal=np.array([goal.real, goal.imag])) for goal in goals])
    assert episodes.rate(Outcome.SUCCESS) == 1


def test_it_passes_a_narrow_door_off_its_line():
    assert driven([hall((2, -1, 2.2, 0.2), (2, 0.75, 2.2, 1), goal=(4, -0.5))]).rate(Outcome.SUCCESS) == 1


def test_it_steps_aside_for_someone_who_never_does_and_alike_in_any_batch():
    walker = Person.pacing(8, 0, -1.5, 0, 0, 1.2)._replace(gives_way=False)
    meeting = hall(goal=(6, 0), people=(walker,))
    episodes, [alone] = driven([meeting], record, safety=None)
    assert episodes.rate(Outcome.SUCCESS) == 1
    _, [_, together] = driven([hall(goal=(2, 0.5)), meeting], record, safety=None)
    np.testing.assert_array_equal(alone.pose, together.pose)


def test_a_scan_without_a_goal_does_not_spoil_the_plan():
    mppi = Mppi(ROBOT)
    _, plan = mppi.step(seen(room_ranges(), goal=(np.nan, np.nan)), mppi.start(1), 0.1)
    [(speed, _)], _ = mppi.step(seen(room_ranges(), goal=(2.0, 0.0)), plan, 0.1)
    assert speed > 0.1


def test_with_no_view_behind_it_turns_round_and_does_not_wait_to_reverse():
    jackal = load_robot("jackal")
    simulator = Simulator([replace(hall(goal=(-1.3, 0)), time_limit=8.0)], jackal)
    assert rollout(simulator, Pilot(Mppi(jackal), jackal)).rate(Outcome.SUCCESS) == 1
