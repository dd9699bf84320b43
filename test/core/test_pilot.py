import math

import numpy as np
import pytest

from scenes import ANGLES, odometry_at, room_ranges, scan_of, seen
from scout_learn.core.control.back_off import BackOff
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.control.safety import SafetySettings
from scout_learn.core.models.detector import Detector, verdict
from scout_learn.core.models.features import Features
from scout_learn.core.models.network import Network
from scout_learn.core.reasons import Reason
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import BINS
from scout_learn.sim.drivers.go_to_goal import GoToGoal

ROBOT = Robot()


def asking(speed, turn_rate=0.0, robot=ROBOT, **options):
    return in_shadow(Pilot(lambda observation: np.array([[speed, turn_rate]]), robot, **options))


def in_shadow(pilot):
    """These robots stand still whatever they are told."""
    pilot.in_control = False
    return pilot


def answer(pilot, ranges, goal=(3.0, 0.0)):
    return pilot.answer(scan_of(ranges), odometry_at(), goal)


def settled(pilot, ranges, goal=(3.0, 0.0)):
    """The command and reason once the acceleration limit no longer binds."""
    decision = [answer(pilot, ranges, goal) for _ in range(20)][-1]
    return decision.command[0].tolist(), Reason(decision.reason[0])


def test_speed_and_acceleration_are_limited_on_the_same_arc():
    pilot = asking(4.0, 2.0, safety=SafetySettings(max_speed=0.4))
    assert answer(pilot, room_ranges()).command[0, 0] == pytest.approx(0.15)
    assert settled(pilot, room_ranges()) == (pytest.approx([0.4, 0.2]), Reason.DRIVING)


def test_it_slows_and_then_stops_for_a_wall():
    (speed, _), reason = settled(asking(0.8), room_ranges(ahead=0.5))
    assert 0 < speed < 0.8
    assert reason == Reason.SLOWED_FOR_OBSTACLE
    assert settled(asking(0.8), room_ranges(ahead=0.235)) == ([0, 0], Reason.OBSTACLE_IN_THE_WAY)


def test_moving_away_from_an_obstacle_just_ahead_is_allowed():
    assert settled(asking(-0.3), room_ranges(ahead=0.22)) == ([-0.3, 0], Reason.DRIVING)


def test_a_turn_that_would_swing_a_corner_into_a_wall_is_refused():
    assert settled(asking(0, 1.0), room_ranges(left=0.2))[0] == [0, 0]


def test_a_robot_that_may_not_turn_into_a_wall_still_slides_along_it():
    (speed, turn_rate), reason = settled(asking(0.4, 1.5), room_ranges(left=0.2))
    assert (speed > 0, turn_rate, reason) == (True, 0, Reason.OBSTACLE_IN_THE_WAY)


@pytest.mark.parametrize("nothing", [math.inf, math.nan, 0.0])
def test_a_scan_with_no_return_stops_it_at_once(nothing):
    pilot = asking(0.8)
    settled(pilot, room_ranges())
    decision = answer(pilot, np.full(360, nothing))
    assert (decision.command[0].tolist(), decision.reason[0]) == ([0, 0], Reason.LIDAR_BLIND)


def test_driving_out_past_the_last_obstacle_is_excused_only_briefly():
    pilot = asking(0.5)
    settled(pilot, np.where(abs(ANGLES - math.pi) < 0.5, 3.0, math.inf))
    assert answer(pilot, np.full(360, math.inf)).command[0, 0] == 0.5
    assert settled(pilot, np.full(360, math.inf)) == ([0, 0], Reason.LIDAR_BLIND)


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
    assert settled(asking(speed), room_ranges(), goal=goal) == ([0, 0], reason)


def certain(log_odds):
    model = Network(((np.zeros((BINS, 1), np.float32), np.array([log_odds], np.float32)),))
    return Detector(Features(goal=False), model, ROBOT, threshold=0.5)


def test_a_blocked_robot_waits_unless_its_goal_is_on_this_side():
    walled = room_ranges(ahead=1.0)
    assert settled(asking(0.3, detector=certain(9)), walled) == ([0, 0], Reason.CORRIDOR_BLOCKED)
    for goal in ((0.6, 0.0), (-5.0, 0.0)):
        assert settled(asking(0.3, detector=certain(9)), walled, goal=goal)[1] == Reason.DRIVING


def test_the_blocked_verdict_does_not_flicker_round_the_threshold():
    blocked, verdicts = np.array([False]), []
    for probability in (0.45, 0.55, 0.45, 0.3, 0.2, 0.45):
        blocked = verdict(np.array([probability]), 0.5, blocked)
        verdicts.append(bool(blocked[0]))
    assert verdicts == [False, True, True, True, False, False]


def test_drive_takes_the_goal_in_the_odom_frame():
    pilot = Pilot(GoToGoal(ROBOT), ROBOT, safety=None)
    facing_north = odometry_at(5, 5, math.pi / 2)
    assert pilot.drive(scan_of(room_ranges()), facing_north, goal=(5, 7)) == pytest.approx((0.8, 0))
    assert pilot.drive(scan_of(room_ranges()), facing_north, goal=(3, 5))[1] > 0
    assert pilot.drive(scan_of([], step=0.1), facing_north, goal=(5, 7)) == (0, 0)


@pytest.mark.parametrize(
    ("change", "backs"),
    [
        ({}, True),
        ({"ahead": 1.0}, False),
        ({"goal": 0.6}, False),
        ({"turn": 0.5}, False),
        ({"asks": 0.4}, False),
    ],
)
def test_only_a_policy_that_dithers_in_a_tight_spot_short_of_its_goal_backs_off(change, backs):
    case = {"ahead": 0.3, "goal": 8.0, "turn": 0.0, "asks": 0.0} | change
    driver = BackOff(lambda _: np.array([[case["asks"], 0.0]]), ROBOT, top_speed=2.0)
    observation = seen(room_ranges(ahead=case["ahead"]), goal=(case["goal"], 0.0))
    state, speeds = driver.start(1), []
    for _ in range(50):
        command, state = driver.step(observation._replace(velocity=np.array([[0, case["turn"]]])), state, 0.1)
        speeds.append(command[0, 0])
    assert min(speeds[:19] + speeds[37:]) >= 0
    assert min(*speeds, 0) == -0.25 * backs


class Counting:
    """Speeds up with every scan."""

    def start(self, robots):
        return np.zeros(robots)

    def step(self, observation, state, dt):
        return np.column_stack([state, 0 * state]), state + dt


def test_a_policy_carries_its_state_until_the_pilot_is_reset():
    pilot = Pilot(Counting(), ROBOT)
    assert [answer(pilot, room_ranges()).proposal[0, 0] for _ in range(3)] == pytest.approx([0, 0.1, 0.2])
    pilot.reset()
    assert answer(pilot, room_ranges()).proposal[0, 0] == 0
