"""Lidars and odometry that fail as real ones do, in closed loop."""

import copy
import math
from dataclasses import replace

import numpy as np
import pytest

from rig import SCOUT, Rig, header
from scenes import box, hall, odometry_at, outline
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.robot import load_robot
from scout_learn.core.sensing.senses import pose_of
from scout_learn.sim.rollout import ticks
from scout_learn.sim.simulator import Simulator

BURGER = load_robot("turtlebot3_burger")
POST = hall(circles=np.array([[5.0, 0, 0.1]]))
WALL = hall((5, -1, 5.2, 1))
ROOM = replace(hall(), walls=outline(-2, -3, 5, 3))
AHEAD = np.abs(SCOUT.lidar.angles)
either_way = pytest.mark.parametrize("direct", [False, True])


def long_hall(**others):
    """Nothing but its two sides is in any lidar's range."""
    return replace(hall(**others), walls=outline(-50, -1, 50, 1))


def after(start, spoil):
    return lambda rig, scan, odom: spoil(rig, scan, odom) if rig.time > start else None


@either_way
@pytest.mark.parametrize(("beams", "restamped"), [(AHEAD < 4, True), (AHEAD < 4, False), (AHEAD < 1.6, True)])
def test_an_old_scan_sent_again_and_again_stops_it_until_fresh_ones_come(beams, restamped, direct):
    def repeat(rig, scan, odom):
        old = rig.history[35][0]
        scan.ranges[beams], scan.header = old.ranges[beams], scan.header if restamped else old.header

    rig = Rig(POST, after(3.55, repeat), direct=direct).run(12)
    assert not rig.touched and rig.stands and rig.said[-1] == "scans frozen"
    stopped_at, rig.spoil = rig.x, None
    assert rig.run(4).x > stopped_at + 0.2 and not rig.touched


def test_a_few_old_scans_in_a_loop_stop_it():
    def loop(rig, scan, odom):
        scan.ranges = rig.history[30 + len(rig.history) % 3][0].ranges

    rig = Rig(POST, after(3.4, loop)).run(12)
    assert not rig.touched and rig.stands and rig.x < 4.2


def test_a_wall_that_passes_out_of_the_lidars_reach_is_no_fault():
    bare = replace(hall(), walls=outline(-7, -1.75, 22, 1.75), time_limit=8)
    simulator = Simulator([replace(bare, seed=seed) for seed in range(100)], SCOUT)
    pilot = Pilot(lambda seen: 0 * seen.velocity + (0.25, 0), SCOUT)
    assert not any(tick.decision.reason.any() for tick in ticks(simulator, pilot))


def test_every_scan_twice_is_no_fault():
    def twice(rig, scan, odom):
        return rig.history[(len(rig.history) - 1) // 2 * 2][0], odom

    assert set(Rig(hall(), twice).run(12).said) == {"driving", "arrived"}


@either_way
@pytest.mark.parametrize(("delay", "drives"), [(0.2, True), (0.5, True), (1.0, False), (2.0, False)])
def test_a_short_delay_of_the_scans_is_allowed_for_and_a_long_one_stops_it(delay, drives, direct):
    def late(rig, scan, odom):
        old = copy.copy(rig.history[max(len(rig.history) - 1 - round(10 * delay), 0)][0])
        old.header = header(100 + rig.time - delay, "laser")
        return old, odom

    rig = Rig(WALL, late, direct=direct).run(12)
    assert not rig.touched and (rig.x > 4.6) == drives
    assert rig.said[-1] == ("obstacle in the way" if drives else "scans late")


@pytest.mark.parametrize("delay", [1.0, 2.0])
def test_late_scans_with_fresh_stamps_stop_it(delay):
    def late(rig, scan, odom):
        scan = copy.copy(scan)
        scan.ranges = rig.history[max(len(rig.history) - 1 - round(10 * delay), 0)][0].ranges
        scan.ranges = scan.ranges + np.random.default_rng(len(rig.history)).normal(0, 0.002, 360)
        return scan, odom

    rig = Rig(ROOM, late).run(15)
    assert not rig.touched and rig.stands and rig.said[-1] == "wheels slip"


@pytest.mark.parametrize("offset", [-96 * 86400, 3600])
def test_stamps_from_another_clock_are_no_delay(offset):
    def shifted(rig, scan, odom):
        odom.header = header(1e7 + rig.time + offset, "odom")
        scan.header = header(1e7 + rig.time, "laser")

    assert Rig(hall(), shifted).run(12).said[-1] == "arrived"


@pytest.mark.parametrize("nothing", [0.0, math.nan, math.inf, 8.0])
@pytest.mark.parametrize("beams", [AHEAD < 1.6, np.arange(360) > 0, AHEAD < 0.5, AHEAD < 0.2])
def test_a_wall_that_stops_answering_is_still_there(beams, nothing):
    def darken(rig, scan, odom):
        scan.ranges[beams] = nothing

    rig = Rig(WALL, after(2, darken)).run(45 if nothing == 0 else 9)
    assert not rig.touched and rig.stands


def test_a_wall_that_stops_answering_just_as_someone_passes_is_still_there():
    def pass_by(rig, scan, odom):
        rig.simulator._shapes.circles[0, :2] = -1.5 + 1.2 * (rig.time - 2), 0.3
        scan.ranges[(np.abs(SCOUT.lidar.angles + 0.3) < 0.25) & (rig.time > 3.4)] = math.inf

    room = replace(ROOM, walls=outline(-2, -3, 1, 3), circles=np.array([[-9, 0.3, 0.08]]))
    hits = Rig(room, pass_by, policy=lambda seen: 0 * seen.velocity).run(4.2).pilot.state.memory.hits
    assert np.abs(hits.place - (1 - 0.3j)).min() < 0.1


def test_a_lidar_that_has_lost_half_its_view_is_named_until_it_sees_again():
    def darken(rig, scan, odom):
        scan.ranges[AHEAD < 1.6] = 0

    rig = Rig(hall(), after(2, darken)).run(8)
    assert rig.said[-1] == "lidar partly blind" and rig.x < 2.2
    rig.spoil = None
    assert rig.run(10).said[-1] == "arrived"


@pytest.mark.parametrize(("radius", "lost"), [(0.02, 0.0), (0.0125, 0.5)])
@pytest.mark.parametrize("seed", range(5))
def test_a_thin_leg_is_not_touched(radius, lost, seed):
    rng = np.random.default_rng(seed)
    leg = np.array([[0.8, rng.uniform(-0.09, 0.09), radius]])

    def lose(rig, scan, odom):
        scan.ranges[(scan.ranges < 0.9) & (rng.random(360) < lost)] = 0

    assert not Rig(replace(hall(circles=leg), seed=seed), lose, BURGER).run(35).touched


def test_a_dark_post_before_a_wall_stays_but_a_box_that_had_nothing_behind_it_is_forgotten():
    def hide(rig, scan, odom):
        scan.ranges[(AHEAD < 1) & (scan.ranges < 1.05)] = math.inf

    post = np.array([[2.0, 0, 0.1]])
    rig = Rig(replace(ROOM, circles=post), after(2.5, hide)).run(40)
    assert not rig.touched and rig.said[-1] == "gave up"

    rig = Rig(long_hall(circles=post)).run(5)
    rig.simulator._shapes.circles[0, 1] = 30
    assert rig.run(3).x < 2 < rig.run(5).x


def test_a_dark_post_stays_while_someone_stands_in_front_of_it():
    def hide(rig, scan, odom):
        scan.ranges[AHEAD < 0.2] = 1.0 if 2.5 < rig.time < 4.5 else math.inf

    post = replace(ROOM, circles=np.array([[2.0, 0, 0.1]]))
    hits = Rig(post, after(1, hide), policy=lambda seen: 0 * seen.velocity).run(4.8).pilot.state.memory.hits
    assert np.abs(hits.place - 2).min() < 0.2


def test_a_dark_post_is_forgotten_once_the_robot_has_had_a_wall_between_them_for_a_second():
    def darken(rig, scan, odom):
        towards = np.abs(SCOUT.lidar.angles - np.angle(1 + 1.5j - rig.x)) < 0.15
        scan.ranges[towards & (scan.ranges > 1.2)] = math.inf

    def remembers(rig):
        return np.abs(rig.pilot.state.memory.hits.place + rig.x - (1 + 1.5j)).min() < 0.2

    walls = np.vstack([ROOM.walls, box(1, 0.7, 4, 0.8)])
    room = replace(ROOM, walls=walls, circles=np.array([[1.0, 1.5, 0.1]]))
    rig = Rig(room, after(2, darken), policy=lambda _: np.array([[0.4, 0]]))
    assert remembers(rig.run(3.2)) and not remembers(rig.run(1.8))


@pytest.mark.parametrize("speed", [0.3, 0.8, 1.6])
@pytest.mark.parametrize("empty", [0.0, 0.7])
def test_someone_who_walks_off_leaves_no_ghost_and_raises_no_alarm(speed, empty):
    """The lidar's real reach is short, so no beam returns from behind where they stood."""
    rng = np.random.default_rng(0)

    def neato(rig, scan, odom):
        rig.simulator._shapes.circles[0, 1] = max(rig.time - 5, 0) * speed
        scan.ranges[(scan.ranges > 2.5) | (rng.random(360) < empty)] = math.inf

    rig = Rig(long_hall(circles=np.array([[2.0, 0, 0.2]])), neato).run(7 + 1 / speed)
    assert not rig.touched and rig.x > 2.3
    assert set(rig.said) <= {
        "driving",
        "slowed for obstacle",
        "obstacle in the way",
        "giving way",
        "slowed for a corner",
    }


def test_people_who_walk_abreast_do_not_outweigh_a_far_wall():
    def walk(rig, scan, odom):
        rig.simulator._shapes.circles[:, :2] = row[:, :2] + (rig.x, 0)

    bearings = np.linspace(0.15, 0.6, 12)
    row = np.column_stack([6 * np.cos(bearings), 6 * np.sin(bearings), np.full(12, 0.16)])
    square = replace(hall(circles=row.copy()), walls=outline(-30, -5, 11.5, 5))
    assert (
        "wheels slip"
        not in Rig(square, walk, replace(SCOUT, lidar=replace(SCOUT.lidar, range_max=30.0))).run(3).said
    )


def test_someone_who_follows_close_behind_down_a_bare_corridor_raises_no_alarm():
    def follow(rig, scan, odom):
        rig.simulator._shapes.circles[:, 0] = rig.x - 0.8

    people = np.array([[-0.8, 0.3, 0.25], [-0.8, -0.3, 0.25]])
    assert set(Rig(long_hall(circles=people), follow).run(12).said) == {"driving", "arrived"}


@pytest.mark.parametrize("turn_rate", [0.0, 0.6])
def test_it_does_not_drive_into_a_sector_that_the_lidar_cannot_see(turn_rate):
    masked = replace(SCOUT, lidar=replace(SCOUT.lidar, self_hits=((0.15, 0.6, 0.15),)))

    def mast(rig, scan, odom):
        scan.ranges[(SCOUT.lidar.angles > 0.15) & (SCOUT.lidar.angles < 0.6)] = 0.12

    hidden = replace(ROOM, circles=np.array([[0.45, 0.18, 0.03]]))
    rig = Rig(hidden, mast, masked, policy=lambda _: np.array([[0.8, turn_rate]])).run(0.3)
    assert set(rig.said) == {"obstacle in the way"} and rig.x < 0.005  # a turn may show it the ground
    assert not rig.run(10).touched


def test_a_robot_that_is_blind_behind_turns_on_the_spot_and_backs_only_over_ground_that_it_has_seen():
    jackal, asked = load_robot("jackal"), np.array([[-0.3, 0.0]])
    rig = Rig(ROOM, robot=jackal, policy=lambda _: asked)
    assert rig.run(2).x == 0
    asked[0] = 0.8, 0
    turned_at = rig.run(2.5).x
    asked[0] = -0.5, 0
    assert -0.05 < rig.run(8).x < turned_at - 1
    asked[0] = 0, 1
    assert set(Rig(ROOM, robot=jackal, policy=lambda _: asked).run(3).said) == {"driving"}


def test_error_codes_under_the_shortest_range_are_no_obstacle():
    nosed = replace(SCOUT, lidar=replace(SCOUT.lidar, x=0.2, range_min=0.03))

    def codes(rig, scan, odom):
        scan.ranges[::9] = 0.015

    assert Rig(hall(), codes, nosed).run(12).said[-1] == "arrived"


@either_way
@pytest.mark.parametrize(
    ("frozen", "reason"),
    [("pose", "odometry frozen"), ("position", "odometry frozen"), ("everything", "base does not move")],
)
def test_odometry_that_keeps_coming_but_has_frozen_stops_it(frozen, reason, direct):
    def freeze(rig, scan, odom):
        old = rig.history[20][1].pose.pose
        odom.pose.pose.position = old.position
        if frozen != "position":
            odom.pose.pose.orientation = old.orientation
        if frozen == "everything":
            odom.twist = odometry_at().twist

    rig = Rig(long_hall(), after(2.05, freeze), goal=(4, 0), direct=direct).run(15)
    assert rig.stands and rig.x < 3 and rig.said[-1] == reason


def test_a_base_that_ignores_its_commands_is_named_and_not_surprised_later():
    rig = Rig(hall())
    rig.obeys = False
    assert rig.run(9).said[-1] == "base does not move" and "clock" in rig.supervisor.explanation
    rig.obeys = True
    assert rig.run(3).x == 0
    rig.enable()
    assert rig.run(3).x > 1


@pytest.mark.parametrize("mount", [{"yaw": math.pi}, {"yaw": math.pi / 2}, {"roll": math.pi}])
def test_a_lidar_that_is_not_mounted_as_the_profile_says_stops_it(mount):
    rig = Rig(
        replace(ROOM, start=np.array([0, 0, 0.0])),
        robot=replace(SCOUT, lidar=replace(SCOUT.lidar, **mount)),
        goal=(8, 8),
    )
    rig.pilot.robot = SCOUT
    assert not rig.run(15).touched and rig.stands and rig.said[-1] == "scans disagree with odometry"


@either_way
@pytest.mark.parametrize("heading_only", [False, True])
def test_a_goal_does_not_outlive_a_reset_of_the_odometry(heading_only, direct):
    rig = Rig(hall(), direct=direct).run(3)
    rig.simulator.odometry[0] = (*rig.simulator.odometry[0, :2], 1.0) if heading_only else 0
    assert rig.run(5).x < 2.6 and rig.stands and rig.said[-1] == "no goal"
    rig.give(tuple(rig.simulator.odometry[0, :2] + 0.9))
    assert not rig.run(1).stands


def test_a_goal_does_not_outlive_a_reboot_after_which_the_lidar_is_back_first():
    rig = Rig(hall()).run(3)
    supervisor, scan = rig.supervisor, rig.history[-1][0]
    assert supervisor.tick(4) == (0, 0)
    supervisor.hear_scan(scan, 20)
    rig.simulator.ticks, rig.command = 205, (0, 0)
    rig.simulator.odometry[0] = rig.simulator.velocity[0] = 0
    assert rig.run(2).stands and supervisor.explanation == "no goal: it was dropped when odometry jumped"


@either_way
@pytest.mark.parametrize("topic", ["scan", "odom"])
def test_two_senders_on_one_topic_stop_it_until_one_goes(topic, direct):
    def rival(rig, scan, odom):
        if len(rig.history) % 2 and topic == "scan":
            scan.header.frame_id = "rear_laser"
        elif len(rig.history) % 2:
            odom.child_frame_id, odom.pose = (
                "base_footprint",
                odometry_at(*np.multiply(pose_of(odom), 0.99)).pose,
            )

    rig = Rig(hall(), after(2, rival), direct=direct).run(6)
    assert rig.stands and rig.said[-1] == "two senders on a sensor topic"
    rig.spoil = None
    assert rig.run(12).said[-1] == "arrived"
