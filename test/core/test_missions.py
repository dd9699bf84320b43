"""Paths whose sender waits for the outcome, plans that expire, and shadow beside another driver."""

import math
from dataclasses import replace

import numpy as np
import pytest

from rig import SCOUT, Rig
from scenes import hall, outline
from scout_learn.core.control.mission import Attendance, Ending, Mission
from scout_learn.core.control.request import Request
from scout_learn.core.control.supervisor import STOP
from scout_learn.core.geometry import wrap
from scout_learn.core.robot import load_robot
from tiny_models import nimble_policy

ROOM = replace(hall(), walls=outline(-2, -2, 6, 6))
PLAN = (0, 0), (9, 0)


def under_nav2(world=None, **settings):
    return Rig(world or hall(), nav2=True, **settings)


def send(rig, *points, heading=0.0, frame="odom"):
    mission = Mission(Request(frame, np.array(points or PLAN, float), math.nan, rig.time, heading))
    rig.command = rig.supervisor.undertake(mission, rig.time) or rig.command
    return mission


def navigate(rig, *goal, heading=0.0, seconds=40, frame="odom"):
    """A new path from the robot every second, until one of them ends."""
    for _ in range(seconds):
        mission = send(rig, rig.simulator.odometry[0, :2], *goal, heading=heading, frame=frame)
        for _ in range(round(1 / rig.simulator.robot.period)):
            if mission.ending:
                return mission
            rig.run(rig.simulator.robot.period)
    return mission


@pytest.mark.parametrize("robot", ["scout", "turtlebot3_burger", "jackal"])
@pytest.mark.parametrize(("goal", "heading"), [((3, 0), 3.1), ((1, 2), -1), ((-0.3, 0.1), 0), ((0, 0), 2)])
def test_it_comes_to_rest_within_nav2s_stock_tolerances(robot, goal, heading):
    rig = under_nav2(ROOM, robot=load_robot(robot))
    assert navigate(rig, goal, heading=heading).ending == Ending.ARRIVED
    for pose in rig.simulator.odometry[0].copy(), rig.run(2).simulator.odometry[0]:
        assert math.dist(pose[:2], goal) < 0.25 and abs(wrap(pose[2] - heading)) < 0.25
    assert rig.stands


def test_the_last_turn_goes_through_the_safety_stage():
    rig = under_nav2(replace(ROOM, walls=outline(-2, -0.25, 6, 0.25)))
    assert navigate(rig, (2, 0), heading=1.5).ending in (Ending.BLOCKED, Ending.NO_PROGRESS)
    assert not rig.touched


@pytest.mark.parametrize(("heading", "faced"), [(0.0, math.pi / 2), (-2.0, -2.0)])
def test_a_goal_on_a_topic_has_a_heading_unless_that_was_left_at_zero(heading, faced):
    rig = Rig(ROOM)
    rig.supervisor.follow(Request("odom", np.array([[0.0, 4]]), math.nan, 0, heading))
    assert rig.run(14).said[-1] == "arrived" and rig.simulator.pose[0, 2] == pytest.approx(faced, abs=0.25)


def test_a_new_path_preempts_the_last_with_no_loss_of_speed():
    rig, speeds = under_nav2(), []
    last = send(rig)
    rig.run(2)
    for _ in range(30):
        new = send(rig, (rig.x, 0), (9, 0))
        speeds += [rig.command[0], rig.run(0.1).command[0]]
        assert last.ending == Ending.PREEMPTED and not new.ending
        last = new
    assert min(speeds) > 0.99 * SCOUT.max_speed and rig.supervisor.goals.taken == 1
    assert last.progress == pytest.approx((9 - rig.x, SCOUT.max_speed), abs=0.2)


def test_a_cancel_stops_it_at_once_and_no_topic_starts_it_again():
    rig = under_nav2()
    assert rig.run(1).stands
    mission = send(rig)
    rig.command = rig.run(2).supervisor.end(mission, Ending.CANCELLED, rig.time)
    assert rig.command == STOP
    rig.give(*PLAN)
    assert rig.run(2).stands and rig.supervisor.tick(rig.time) is None


def test_a_planner_that_outlives_the_client_does_not_drive_it():
    rig = Rig(hall())
    mission = send(rig)
    rig.command = rig.run(1).supervisor.end(mission, Ending.CLIENT_GONE, rig.time)
    rig.give(*PLAN)
    assert rig.run(2).stands
    rig.enable()
    rig.give(*PLAN)
    assert not rig.run(1).stands


def test_a_closed_door_is_reported_and_another_way_is_taken_after_a_recovery():
    rig = under_nav2(hall((3, -1, 3.2, 1)), policy=nimble_policy())  # which would never turn round by itself
    assert navigate(rig, (9, 0), seconds=9).ending == Ending.BLOCKED
    rig.supervisor.hear_rival((0, 1.0), rig.time)
    assert navigate(rig, (0, 0)).ending == Ending.ARRIVED and not rig.touched


def test_a_policy_that_stands_and_a_base_that_is_held_are_no_progress():
    idle, held = under_nav2(policy=lambda _: np.zeros((1, 2))), under_nav2()
    held.obeys = False
    for rig in idle, held:
        assert navigate(rig, (5, 0), seconds=13).ending == Ending.NO_PROGRESS and rig.command == STOP
    held.obeys = True
    assert navigate(held, (2, 0)).ending == Ending.ARRIVED


@pytest.mark.parametrize(
    ("points", "frame", "ending"),
    [
        ([(5, 0)], "map", Ending.NO_TRANSFORM),
        ([(5, 0)], "", Ending.INVALID_PATH),
        ([(math.nan, 0)], "odom", Ending.INVALID_PATH),
        ([(1e12, 0)], "odom", Ending.INVALID_PATH),
    ],
)
def test_a_path_that_cannot_be_followed_also_ends_the_one_before(points, frame, ending):
    rig = under_nav2()
    send(rig)
    assert navigate(rig.run(1), *points, frame=frame, seconds=3).ending == ending and rig.run(1).stands


def test_a_silent_lidar_is_waited_for_briefly():
    rig = under_nav2()
    mission = send(rig)
    assert rig.run(1).supervisor.tick(rig.time + 0.5) == STOP
    for later in 0.6, 2.0, 3.0:
        assert not mission.ending
        rig.supervisor.tick(rig.time + later)
    assert mission.cause == "fault: scans have stopped"


@pytest.mark.parametrize(
    "take_over",
    [
        lambda rig: rig.supervisor.hear_teleop(STOP, rig.time),
        lambda rig: rig.supervisor.hear_rival((0.1, 0), rig.time),
        lambda rig: rig.enable(False),
    ],
)
def test_a_takeover_ends_the_mission_and_the_path_that_was_on_its_way(take_over):
    rig = under_nav2()
    mission = send(rig)
    take_over(rig.run(1))
    rig.command = STOP
    assert send(rig).ending == mission.ending == Ending.TAKEN_OVER
    rig.run(2).enable()
    assert rig.run(1).stands


def test_disabling_during_a_recovery_does_not_pass_that_drive_to_nav2():
    rig = under_nav2(hall((0.5, -1, 0.7, 1)))
    assert navigate(rig, (9, 0)).ending == Ending.BLOCKED
    rig.enable(False)
    assert [send(rig.run(3)).ending for _ in range(2)] == [Ending.TAKEN_OVER, Ending.IN_SHADOW]


def test_with_resume_a_correction_leaves_the_mission_standing():
    rig = under_nav2(resume=True)
    mission = send(rig, (0, 0), (3, 0))
    rig.run(1).supervisor.hear_teleop(STOP, rig.time)
    rig.run(9)
    assert mission.ending == Ending.ARRIVED


def test_in_shadow_it_declines_missions_and_reports_where_it_differs():
    rig = under_nav2(hall((5, -1, 5.2, 1)))
    rig.enable(False)
    assert send(rig).ending == Ending.IN_SHADOW
    for rig.command in [(0.5, 0)] * 40 + [(0, 1.0)] * 7 + [(0, -1.0)] * 7:
        rig.give(*PLAN)
        assert rig.supervisor.hear_rival(rig.command, rig.time) is None
        rig.run(0.1)
    first = rig.supervisor.differences.found[0]
    assert first.what == "steered more to the right" and first.x == pytest.approx(2, abs=0.2)
    rig.enable()  # while Nav2 drives: not even a zero gets in its way
    assert rig.supervisor.tick(rig.time) is None and rig.run(1).command == (0, -1.0)


@pytest.mark.parametrize(
    ("sent", "has_planner", "timeout", "expires"),
    [(2, True, 3, True), (1, False, 3, True), (1, True, 3, False), (2, False, 0, False)],
)
def test_a_plan_lasts_as_long_as_its_planner(sent, has_planner, timeout, expires):
    rig = Rig(hall(), plan_timeout=timeout, goal=(math.nan, 0))
    rig.supervisor.has_planner = has_planner
    for _ in range(sent):
        rig.give(*PLAN)
        rig.run(1)
    assert not rig.run(1.9).stands and rig.run(1.5).stands == expires
    assert ("expired" in rig.supervisor.explanation) == expires


def test_a_client_is_gone_when_it_leaves_or_stops_answering():
    attendance = Attendance()
    attendance.hear_path(0)
    attendance.hear_graph(1, True, 3)
    assert not attendance.is_gone(6) and attendance.is_gone(7)
    attendance.hear_graph(2, False, 8)  # restarted, while the killed one lingers
    attendance.hear_path(9)
    attendance.hear_graph(1, True, 9.5)
    assert not attendance.is_gone(10)
    attendance.hear_graph(0, True, 10.5)
    assert attendance.is_gone(10.5)
