"""The pilot tells what moves, and gives way to it."""

import math
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest

from scenes import hall, odometry_at, outline, room_ranges, seen
from scout_learn.core.control.pilot import Pilot, watching_pilot
from scout_learn.core.geometry import to_local
from scout_learn.core.models import outlook
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.sensing.past import TETHERS, moved_on
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.formats.bags import open_bag
from scout_learn.logs.playback import ROLES, moments
from scout_learn.logs.settings import BagSettings
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.drivers.go_to_goal import GoToGoal
from scout_learn.sim.drivers.habits import NO_HABITS
from scout_learn.sim.rollout import rollout, ticks
from scout_learn.sim.simulator import HIT, Outcome, Simulator
from scout_learn.sim.worlds.clutter import Clutter
from scout_learn.sim.worlds.scenario import Person
from scout_learn.sim.worlds.squares import Squares
from scout_learn.training.base_policy import base_network
from scout_learn.training.course import Pupil

ROBOT = Robot()


def walker(start, velocity, seconds=12):
    end = np.add(start, np.multiply(velocity, seconds))
    return Person(np.array([[*start, 0], [*end, 0]]), seconds, gives_way=False)


def square(*people, seed=0):
    bounds = np.array([[-4.0, -6.0], [12.0, 6.0]])
    return replace(hall(people=people), walls=outline(*bounds.ravel()), bounds=bounds, seed=seed)


def steady(speed, turn_rate):
    return lambda seen: np.tile([speed, turn_rate], (len(seen.goal), 1))


@pytest.mark.parametrize("rate", [5, 10, 40])
@pytest.mark.parametrize(
    ("start", "velocity"),
    [((6, 1), (-1.5, 0)), ((3, -3), (0, 1.2)), ((1.5, 1), (0.6, 0)), ((-3, 1), (1.6, 0))],
)
def test_a_walker_is_followed_from_a_robot_that_drives_and_turns(rate, start, velocity):
    robot = replace(ROBOT, lidar=replace(ROBOT.lidar, rate=rate))
    simulator = Simulator([square(walker(start, velocity))], robot, lidar="rude")
    tick = next(islice(ticks(simulator, Pilot(steady(0.4, -0.3), robot)), 2 * rate, None))
    mover, *others = tick.observation.movers[0]
    assert np.isnan(others).all()
    assert mover[:2] == pytest.approx(to_local(simulator.pose[0], simulator.people()[0, 0, :2]), abs=0.25)
    assert mover[2:] == pytest.approx(
        to_local(simulator.pose[0] * (0, 0, 1), np.array(velocity)), abs=0.35 if rate > 5 else 0.5
    )


def test_clutter_stays_still():
    simulator = Simulator([Clutter(ROBOT).scenario(seed) for seed in range(20)], ROBOT, lidar="rude")
    nearest = [tick.observation.movers[:, 0] for tick in ticks(simulator, Pilot(Expert(simulator), ROBOT))]
    assert np.mean(np.hypot(*np.concatenate(nearest)[:, :2].T) < 3) < 0.03


def test_the_safety_stage_alone_drives_into_nobody_who_crosses():
    crossing = [
        square(walker((3, -y), (0, 1.3)), seed=seed) for seed, y in enumerate(np.linspace(4, 5.8, 20))
    ]

    def drove_into(**options):
        episodes = rollout(Simulator(crossing, ROBOT), Pilot(GoToGoal(ROBOT), ROBOT, **options))
        return np.sum(episodes.hit == HIT.index("person"))

    assert drove_into(safety=None) >= 5
    assert drove_into() == 0


def test_a_walkers_velocity_does_not_swing_with_the_legs():
    simulator = Simulator([square(walker((3, -4), (-0.3, 1.6)), seed=seed) for seed in range(10)], ROBOT)
    movers = [
        tick.observation.movers[:, 0] for tick in islice(ticks(simulator, Pilot(steady(0, 0), ROBOT)), 15, 35)
    ]
    assert np.mean(np.hypot(*(np.array(movers)[..., 2:] - (-0.3, 1.6)).T)) < 0.15


def test_two_who_walk_side_by_side_stay_two():
    simulator = Simulator([square(*(walker((7, y), (-1.3, 0)) for y in (1.0, 1.65)))], ROBOT)
    movers = next(islice(ticks(simulator, Pilot(steady(0, 0), ROBOT)), 38, None)).observation.movers[0]
    assert np.sort(movers[:2, 1]) == pytest.approx([1.0, 1.65], abs=0.12)
    assert np.isnan(movers[2:]).all()


PASSER_BY = walker((2, -1), (-1.3, 0), 4.5)


def test_in_company_it_keeps_clear_of_the_body_of_someone_who_has_always_stood_still():
    def least_clearance(*company):
        simulator = Simulator([square(walker((5, 0.33), (0, 0)), *company)], ROBOT)
        return min(simulator.clearance[0] for _ in islice(ticks(simulator, Pilot(steady(0.8, 0), ROBOT)), 90))

    assert least_clearance() < 0.01 < least_clearance(PASSER_BY)


def test_a_pair_of_posts_holds_it_up_only_for_a_while():
    posts = np.array([[5, 0.3, 0.05], [5, 0.5, 0.05]])
    simulator = Simulator([replace(square(PASSER_BY), circles=posts, time_limit=60)], ROBOT)
    reasons = [tick.decision.reason[0] for tick in ticks(simulator, Pilot(GoToGoal(ROBOT), ROBOT))]
    assert Reason.GIVING_WAY in reasons
    assert (
        rollout(Simulator(simulator.scenarios, ROBOT), Pilot(GoToGoal(ROBOT), ROBOT)).outcome[0]
        == Outcome.SUCCESS
    )


def test_it_slows_before_a_blind_corner_only_in_company():
    def speed_at_the_corner(*company):
        walls = np.vstack([outline(-5, -1.5, 12, 4), outline(-4, 0.7, 5, 3.9)[:, [2, 3, 0, 1]]])
        simulator = Simulator([replace(hall(people=company), walls=walls)], ROBOT)
        driving = ticks(simulator, Pilot(steady(0.8, 0), ROBOT))
        return next(tick for tick in driving if simulator.pose[0, 0] > 4.4).decision.command[0, 0]

    assert speed_at_the_corner() == pytest.approx(0.8)
    assert speed_at_the_corner(PASSER_BY) == pytest.approx(0.4)


def test_a_lidar_on_the_nose_is_not_at_fault_close_to_a_wall():
    robot = replace(
        ROBOT, length=0.9, width=0.6, lidar=replace(ROBOT.lidar, x=0.42, field_of_view=1.5 * math.pi)
    )
    simulator = Simulator([replace(hall(), walls=outline(-1, -0.4, 0.6, 0.4))], robot)
    policy = Pupil(robot, NO_HABITS)
    decision = next(ticks(simulator, Pilot(policy.policy(base_network(policy)), robot))).decision
    assert not Reason(decision.reason[0]).is_fault


def test_an_anchor_on_a_taut_tether_lies_still_while_the_robot_does():
    past, poses = (
        np.zeros((1, 4, 3)),
        np.array([(min(x, 3), 0.3 * min(x, 3), 0.3) for x in np.arange(0, 8, 0.1)]),
    )
    for before, pose in pairwise(poses[:, None]):
        past = moved_on(past, before, pose, 0.1)
    assert past[0, -2:, 2] == pytest.approx([4.9, 4.9], abs=0.11)


def test_someone_who_walks_alongside_does_not_slow_it():
    simulator = Simulator([square(walker((0.3, 0.8), (0.8, 0)))], ROBOT)
    assert {tick.decision.reason[0] for tick in ticks(simulator, Pilot(GoToGoal(ROBOT), ROBOT))} == {
        Reason.DRIVING
    }


def test_a_crowd_is_not_taken_for_a_sensor_fault():
    simulator = Simulator([Squares(ROBOT, floor_each=(4, 8)).scenario(seed) for seed in range(30)], ROBOT)
    worst = max(tick.decision.reason.max() for tick in ticks(simulator, Pilot(GoToGoal(ROBOT), ROBOT)))
    assert not Reason(worst).is_fault


def test_the_expert_gets_out_of_the_way_of_those_who_never_do():
    people = [walker((7, y), (-1.5, 0)) for y in (-0.2, 0, 0.3)] + [walker((-3, 0), (1.6, 0), 8)]
    simulator = Simulator([square(person) for person in people], ROBOT)
    assert rollout(simulator, Pilot(Expert(simulator), ROBOT)).rate(Outcome.SUCCESS) == 1


def _memories(path, robot, most):
    pilot = watching_pilot(None, load_robot(robot))
    with open_bag(path) as bag:
        for (scan, odom, *_), _ in zip(moments(Drive(bag, BagSettings(), ROLES)), range(most), strict=False):
            pilot.answer(scan, odom or odometry_at())
            yield pilot.state.memory


def test_real_legs_are_followed_at_a_walking_pace(data):
    nearest = np.array(
        [one.movers[0, 0] for one in _memories(data / "more_bags/ros1_people_walking.bag", "scout", 500)]
    )
    speeds = np.hypot(*nearest[100:, 2:].T)
    assert np.mean(speeds > 0.2) > 0.9
    assert 0.5 < np.nanmedian(speeds) < 1.5


@pytest.mark.parametrize(
    ("name", "robot"), [("tb4_mac_first_floor", "turtlebot4"), ("neato24_teleop", "neato")]
)
def test_real_walls_stay_still(data, name, robot):
    hits = [one.hits.moves[one.hits.age == 0] for one in _memories(data / "bags" / name, robot, 400)]
    assert np.concatenate(hits).mean() < 0.03


def test_an_anchor_stays_where_the_robot_came_in_for_as_long_as_it_circles():
    poses = [(x, 0, 0) for x in np.arange(0, 5, 0.1)]
    poses += [(5 + 0.3 * math.sin(turn), 0.3 - 0.3 * math.cos(turn), turn) for turn in np.arange(0, 30, 0.1)]
    past, poses = np.zeros((1, 4, 3)), np.array(poses)[:, None]
    for before, pose in pairwise(poses):
        past = moved_on(past, before, pose, 0.1)
    assert past[0, -1, :2] == pytest.approx(to_local(poses[-1, 0], np.array([5.3 - TETHERS[-1], 0])), abs=0.1)
    assert past[0, -1, 2] > 20


def test_the_outlook_tells_a_door_that_the_body_fits_from_one_that_it_does_not():
    ranges = seen(room_ranges(ahead=1.0)).ranges
    ranges[0, np.arange(-4, 5)] = 5  # 0.5 m wide
    ahead = [outlook.room_ahead(outlook.closeness(ranges), half)[0, 15] for half in (0.2, 0.3)]
    assert ahead == pytest.approx(outlook.closeness(np.array([4.8, 0.86])), abs=0.02)


def test_a_mirrored_drive_is_seen_as_the_mirror_image_of_the_drive():
    def last_seen(side):
        exact = replace(ROBOT, slip=0, lidar=replace(ROBOT.lidar, noise=0, dropout=0))
        simulator = Simulator([square(walker((4, -2 * side), (-0.5, side)))], exact)
        for tick in ticks(simulator, Pilot(steady(0.5, 0.2 * side), exact)):
            if simulator.time >= 2:
                return tick.observation

    left, right = last_seen(1), last_seen(-1).mirrored()
    assert left.past == pytest.approx(right.past, abs=1e-4)
    assert left.movers[0, 0] == pytest.approx(right.movers[0, 0], abs=0.3)
    features = Pupil(ROBOT, NO_HABITS).features
    assert np.abs(features(left) - features(right)).mean() < 0.02
