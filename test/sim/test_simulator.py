import math
from dataclasses import replace

import numpy as np
import pytest

from scenes import hall, room_ranges
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.robot import Lidar, Robot, load_robot
from scout_learn.core.sensing.scan import ScanBinner
from scout_learn.sim.drivers.catalogue import DRIVERS
from scout_learn.sim.engine.occupancy import Occupancy
from scout_learn.sim.rollout import record, rollout
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.corridors import Corridors
from scout_learn.sim.worlds.planner import Field
from scout_learn.sim.worlds.scenario import Person

EXACT = Robot(slip=0, lidar=Lidar(noise=0, dropout=0, range_max=30))
ROUND = Robot(length=0.3, width=0.3, corner_radius=0.15, max_speed=0.5, lidar=Lidar(x=0.05, rate=7))


def held(simulator, command, steps):
    for _ in range(steps):
        simulator.step(np.array([command], float))
    return simulator


@pytest.mark.parametrize("mount", [{}, {"yaw": 1.0}, {"roll": math.pi, "yaw": -2.0}, {"x": 0.1, "y": -0.1}])
def test_any_mount_sees_the_walls_where_they_are(mount):
    robot = replace(EXACT, lidar=replace(EXACT.lidar, beams=1440, **mount))
    scan = Simulator([hall(start=(1, 0.4, 0))], robot).scan()
    bins = ScanBinner(robot, robot.lidar.angles, 0.1, 30)(scan)[0]
    assert bins[[0, 30, 60, 90]] == pytest.approx([9, 0.6, 3, 1.4], abs=0.01)


@pytest.mark.parametrize("field_of_view", [math.tau, 4.7])
def test_circles_match_the_textbook_intersection(field_of_view):
    robot = replace(EXACT, lidar=replace(EXACT.lidar, field_of_view=field_of_view))
    circles = np.random.default_rng(0).uniform((-2, -1, 0.03), (4, 1, 0.3), (40, 3))
    circles = circles[np.hypot(circles[:, 0], circles[:, 1]) > 0.6]
    for heading in (0.0, 2.0, -3.0):
        angles = robot.lidar.angles + heading
        along = circles[:, :2] @ [np.cos(angles), np.sin(angles)]
        inside = along**2 - (circles**2 @ (1, 1, -1))[:, None]
        hits = np.where((inside > 0) & (along > 0), along - np.sqrt(abs(inside)), np.inf).min(axis=0)
        expected = np.minimum(hits, room_ranges(angles, ahead=10, behind=2, left=1, right=1))
        scan = Simulator([hall(start=(0, 0, heading), circles=circles)], robot).scan()[0]
        np.testing.assert_allclose(scan, expected, atol=1e-3)


def test_ranges_on_a_map_are_within_a_cell_of_exact():
    rng = np.random.default_rng(0)
    solid = np.pad(rng.random((300, 400)) < 0.003, 1, constant_values=True)
    grid = Occupancy(solid, 0.05, np.array([3.0, -2.0, 0.7]))
    corners = np.argwhere(solid)[:, ::-1]
    errors = []
    for x, y, heading in rng.uniform((20, 20, -3), (380, 280, 3), (20, 3)):
        angles = EXACT.lidar.angles + heading - 0.7
        sides = (corners + np.array([0, 1])[:, None, None] - (x, y))[..., None] / [
            np.cos(angles),
            np.sin(angles),
        ]
        enter, leave = sides.min(axis=0).max(axis=1), sides.max(axis=0).min(axis=1)
        exact = 0.05 * np.where((enter <= leave) & (enter > 0), enter, np.inf).min(axis=0)
        start = complex(3, -2) + 0.05 * complex(x, y) * np.exp(0.7j)
        on_map = replace(
            hall(start=(start.real, start.imag, heading)), walls=np.zeros((0, 4)), occupancy=grid
        )
        scan = Simulator([on_map], EXACT).scan()[0]
        errors.append(abs(scan - exact)[exact > 0.1])
    assert np.mean(np.concatenate(errors) < 0.05) >= 0.999


def test_lidar_noise_and_dropouts_have_the_declared_size():
    robot = replace(EXACT, lidar=replace(EXACT.lidar, noise=0.02, dropout=0.05))
    errors = (
        Simulator([replace(hall(), seed=seed) for seed in range(200)], robot).scan()
        - Simulator([hall()], EXACT).scan()
    )
    assert np.isinf(errors).mean() == pytest.approx(0.05, rel=0.1)
    assert errors[np.isfinite(errors)].std() == pytest.approx(0.02, rel=0.03)


def test_motors_answer_with_the_declared_delay_lag_and_gain():
    robot = replace(EXACT, delay=0.23, lag=0.3, gain=0.8, max_acceleration=50)
    assert held(Simulator([hall()], robot), (0.5, 0), 2).velocity[0, 0] == 0
    speed = held(Simulator([hall()], robot), (0.5, 0), 6).velocity[0, 0]
    assert speed == pytest.approx(0.4 * (1 - math.exp(-0.37 / 0.3)), rel=0.01)
    assert held(Simulator([hall()], replace(EXACT, delay=0, lag=0)), (9, 0), 2).velocity[
        0, 0
    ] == pytest.approx(0.3)


def test_slip_makes_odometry_run_ahead_of_the_truth():
    simulator = held(Simulator([hall()], replace(EXACT, slip=0.1)), (0.5, 0), 20)
    assert simulator.pose[0, 0] / simulator.odometry[0, 0] == pytest.approx(0.9, abs=0.02)


def test_contact_is_by_the_real_footprint():
    def through(gap):
        simulator = Simulator([hall((2, -1, 2.2, -gap / 2), (2, gap / 2, 2.2, 1))], EXACT)
        return held(simulator, (0.8, 0), 130).outcome[0]

    assert (through(0.37), through(0.35)) == (Outcome.SUCCESS, Outcome.COLLISION)


def test_a_fast_robot_cannot_jump_over_a_thin_post():
    fast = replace(EXACT, length=0.1, max_speed=8, max_acceleration=100, lag=0, delay=0)
    assert (
        held(Simulator([hall(circles=np.array([[2.4, 0, 0.01]]))], fast), (8, 0), 6).outcome[0]
        == Outcome.COLLISION
    )


def test_people_walk_but_never_into_a_robot_that_stands_still():
    simulator = Simulator([hall(people=(Person.pacing(-1.5, 0, 3, 0, 1, -1.0),))], EXACT)
    places = [held(simulator, (0, 0), 1).people()[0, 0, 0] for _ in range(100)]
    assert np.ptp(places) > 1
    assert simulator.outcome[0] == Outcome.RUNNING


def driven(name, scenarios, robot, run=rollout, floor="nominal"):
    simulator = Simulator(scenarios, robot, floor)
    return run(simulator, Pilot(DRIVERS[name](simulator), robot))


def test_an_episode_does_not_depend_on_its_batch():
    scenarios = [Corridors(Robot()).scenario(seed) for seed in range(6)]
    _, together = driven("dwa", scenarios, Robot(), record, "randomised")
    _, [alone] = driven("dwa", scenarios[4:5], Robot(), record, "randomised")
    np.testing.assert_array_equal(alone.scans, together[4].scans)
    np.testing.assert_array_equal(alone.pose, together[4].pose)


@pytest.mark.parametrize("name", ["scout", "turtlebot3_burger", "turtlebot4", "jackal", ROUND])
def test_the_expert_gets_every_robot_through(name):
    robot = load_robot(name)
    episodes = driven("expert", [Corridors(robot).scenario(seed) for seed in range(20)], robot)
    assert episodes.rate(Outcome.SUCCESS) >= 0.95


def test_corridors_are_passable_unless_they_say_so_and_splits_differ():
    robot = Robot()
    scenarios = [Corridors(robot, 0.3).scenario(seed) for seed in range(200)]
    fields = [(s, Field(s, robot)) for s in scenarios]
    passable = [field.at(field.region(s.goal, robot.width / 2), s.start) for s, field in fields]
    assert passable == [scenario.blocked_at is None for scenario in scenarios]
    assert 0.6 < np.mean(passable) < 0.8
    assert (Corridors(robot).scenario(0, "train").goal != Corridors(robot).scenario(0, "test").goal).any()


@pytest.mark.parametrize(
    ("boxes", "blocked"),
    [
        ([], False),
        ([(1, -1, 2, 0.4)], False),  # a cart with a gap beside it
        ([(1, -1, 2, 0.75)], True),  # the gap is narrower than the robot
        ([(4, -1, 5, 1)], False),  # too far off to matter yet
        ([(-1.5, -1, -1, 1)], False),  # behind
    ],
)
def test_blocked_means_that_no_way_as_wide_as_the_robot_leads_on(boxes, blocked):
    assert Field(hall(*boxes), Robot()).is_blocked(np.zeros(3), np.zeros((0, 3))) == blocked
