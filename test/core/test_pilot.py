import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenes import ANGLES, odometry_at, room_ranges, scan_of, seen
from scout_learn.core.control.pilot import Pilot, Reason
from scout_learn.core.control.safety import Safety, SafetySettings
from scout_learn.core.geometry import arc, to_local
from scout_learn.core.models.detector import Detector
from scout_learn.core.models.features import Features
from scout_learn.core.models.network import Network
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.sensing.scan import BIN_ANGLES, BINS
from scout_learn.sim.drivers.go_to_goal import GoToGoal
from tiny_models import steady_policy

ROBOT = Robot()


def asking(speed, turn_rate=0.0, robot=ROBOT, **options):
    return Pilot(lambda observation: np.array([[speed, turn_rate]]), robot, **options)


def settled(pilot, observation):
    """The command and reason once the acceleration limit no longer binds."""
    decision = [pilot.decide(observation) for _ in range(20)][-1]
    return decision.command[0].tolist(), Reason(decision.reason[0])


def test_speed_and_acceleration_are_limited_on_the_same_arc():
    pilot = asking(4.0, 2.0, safety=SafetySettings(max_speed=0.4))
    assert pilot.decide(seen(room_ranges())).command[0, 0] == pytest.approx(0.15)
    assert settled(pilot, seen(room_ranges())) == (pytest.approx([0.4, 0.2]), Reason.DRIVING)


def test_it_slows_and_then_stops_for_a_wall():
    (speed, _), reason = settled(asking(0.8), seen(room_ranges(ahead=0.5)))
    assert 0 < speed < 0.8
    assert reason == Reason.SLOWED_FOR_OBSTACLE
    assert settled(asking(0.8), seen(room_ranges(ahead=0.235))) == ([0, 0], Reason.OBSTACLE_IN_THE_WAY)


def test_moving_away_from_an_obstacle_just_ahead_is_allowed():
    assert settled(asking(-0.3), seen(room_ranges(ahead=0.22))) == ([-0.3, 0], Reason.DRIVING)


def test_a_turn_that_would_swing_a_corner_into_a_wall_is_refused():
    assert settled(asking(0, 1.0), seen(room_ranges(left=0.2)))[0] == [0, 0]


def test_a_robot_that_may_not_turn_into_a_wall_still_slides_along_it():
    (speed, turn_rate), reason = settled(asking(0.4, 1.5), seen(room_ranges(left=0.2)))
    assert (speed > 0, turn_rate, reason) == (True, 0, Reason.OBSTACLE_IN_THE_WAY)


def test_it_never_reverses_into_what_it_cannot_see():
    observation = seen(room_ranges())
    observation.ranges[0, 46:75] = np.nan
    assert settled(asking(-0.3, robot=load_robot("jackal")), observation)[0] == [0, 0]


@given(st.floats(-0.8, 0.8), st.floats(-1.8, 1.8), st.integers(0, BINS - 1), st.floats(0.33, 1.0))
def test_an_allowed_command_touches_nothing_before_the_robot_can_react(speed, turn_rate, bin, distance):
    ranges = np.full((1, BINS), 5, np.float32)
    ranges[0, bin] = distance
    command, _ = Safety(ROBOT, SafetySettings()).avoid(np.array([[speed, turn_rate]]), ranges)
    point = distance * np.array([math.cos(BIN_ANGLES[bin]), math.sin(BIN_ANGLES[bin])])
    assert ROBOT.clearance(*to_local(arc(command, np.linspace(0, 0.25, 50)), point).T).min() > 0


@pytest.mark.parametrize("nothing", [math.inf, math.nan, 0.0])
def test_a_scan_with_no_return_stops_it_at_once(nothing):
    pilot = asking(0.8)
    settled(pilot, seen(room_ranges()))
    decision = pilot.decide(seen(np.full(360, nothing)))
    assert (decision.command[0].tolist(), decision.reason[0]) == ([0, 0], Reason.LIDAR_BLIND)


def test_driving_out_past_the_last_obstacle_is_excused_only_briefly():
    pilot = asking(0.5)
    settled(pilot, seen(np.where(abs(ANGLES - math.pi) < 0.5, 3.0, math.inf)))
    assert pilot.decide(seen(np.full(360, math.inf))).command[0, 0] == 0.5
    assert settled(pilot, seen(np.full(360, math.inf))) == ([0, 0], Reason.LIDAR_BLIND)


@pytest.mark.parametrize(
    ("speed", "goal", "reason"),
    [
        (math.nan, (3.0, 0.0), Reason.INVALID_DATA),
        (math.inf, (3.0, 0.0), Reason.INVALID_DATA),
        (0.5, (math.nan, math.nan), Reason.NO_GOAL),
        (0.5, (0.1, 0.1), Reason.ARRIVED),
    ],
)
def test_it_stops_and_says_why(speed, goal, reason):
    assert settled(asking(speed), seen(room_ranges(), goal=goal)) == ([0, 0], reason)


def certain(log_odds):
    model = Network(((np.zeros((BINS, 1), np.float32), np.array([log_odds], np.float32)),))
    return Detector(Features(goal=False), model, ROBOT, threshold=0.5)


def test_a_blocked_robot_waits_unless_its_goal_is_on_this_side():
    walled = room_ranges(ahead=1.0)
    assert settled(asking(0.3, detector=certain(9)), seen(walled)) == ([0, 0], Reason.CORRIDOR_BLOCKED)
    for goal in ((0.6, 0.0), (-5.0, 0.0)):
        assert settled(asking(0.3, detector=certain(9)), seen(walled, goal=goal))[1] == Reason.DRIVING


def test_the_blocked_verdict_does_not_flicker_round_the_threshold():
    blocked, verdicts = np.array([False]), []
    for probability in (0.45, 0.55, 0.45, 0.3, 0.2, 0.45):
        blocked = certain(0).verdict(np.array([probability]), blocked)
        verdicts.append(bool(blocked[0]))
    assert verdicts == [False, True, True, True, False, False]


def test_drive_takes_the_goal_in_the_odom_frame():
    pilot = Pilot(GoToGoal(ROBOT), ROBOT, safety=None)
    facing_north = odometry_at(5, 5, math.pi / 2)
    assert pilot.drive(scan_of(room_ranges()), facing_north, goal=(5, 7)) == pytest.approx((0.8, 0))
    assert pilot.drive(scan_of(room_ranges()), facing_north, goal=(3, 5))[1] > 0
    assert pilot.drive(scan_of([], step=0.1), facing_north, goal=(5, 7)) == (0, 0)


@pytest.mark.parametrize(("ahead", "speed", "sides"), [(8, 0.2, {-1, 0, 1}), (1.5, 0.2, {0}), (8, 0, {0})])
def test_only_a_robot_that_circles_short_of_a_far_goal_tries_its_sides(ahead, speed, sides):
    pilot = Pilot(steady_policy(goal=True), ROBOT)
    observation = seen(room_ranges(), goal=(ahead, 0.0))._replace(velocity=np.array([[speed, 0.0]]))
    turns = [pilot.decide(observation).proposal[0, 1] for _ in range(250)]
    assert not any(turns[:85])
    assert set(np.sign(turns)) == sides
