"""What becomes of a goal, and who may drive, in closed loop."""

import math
from dataclasses import replace

import numpy as np
import pytest

from rig import SCOUT, Rig
from scenes import hall, outline
from scout_learn.core.control.route import Routes, evenly_spaced
from scout_learn.core.control.supervisor import SHARED_TOPIC, STOP, TAKEN_OVER

ROOM = replace(hall(), walls=outline(-4, -4, 6, 6))
CIRCLE = [(1.6 * math.sin(angle), 1.6 - 1.6 * math.cos(angle)) for angle in np.linspace(0, math.tau, 60)]


def push_back(rig, metres=1.5):
    held, rig.obeys = rig.obeys, False
    for _ in range(round(metres / 0.03)):
        rig.simulator.pose[0, 0] -= 0.03
        rig.simulator.odometry[0, 0] -= 0.03
        rig.run(0.1)
    rig.obeys = held


@pytest.mark.parametrize(
    ("plan", "farthest"),
    [(CIRCLE, 2.6), ([(0, 0), (4, 0), (0, 0)], 3.0), ([(0, 0), (4, 0), (4, 0.2), (0, 0.2)], 3.0)],
)
@pytest.mark.parametrize("resent", [False, True])
def test_a_plan_that_ends_where_it_starts_is_driven_once(plan, farthest, resent):
    rig, reached = Rig(ROOM), 0
    rig.give(*plan)
    for _ in range(25):
        reached = max(reached, math.hypot(*rig.run(1).simulator.pose[0, :2]))
        if resent:
            rig.give(*plan)
    assert reached > farthest and rig.said[-1] == "arrived" and math.hypot(*rig.simulator.pose[0, :2]) < 0.5


def test_a_robot_that_gets_nowhere_beside_its_plan_is_led_back_onto_it_once():
    route = Routes([np.array([[0.0, 0], [20, 0]])], np.zeros((1, 2)))

    def aims_along(*corners):
        return [route.follow(place[None]) for place in evenly_spaced(np.array(corners, float))]

    wrong_turn = (3, 0), (4, 1), (8, 1), (7.5, 3), (7.5, 1), (8, 2)
    assert aims_along((0, 0), *wrong_turn)[-1].goal[0] == pytest.approx((6.2, 0), abs=0.4)
    way_back = aims_along((8, 2), (4, 1), (3, 0))
    assert way_back[-1].goal[0, 0] > 4.5
    assert way_back[-1].remaining < way_back[40].remaining < way_back[0].remaining
    assert aims_along(*wrong_turn)[-1].goal[0] == pytest.approx((9.5, 0), abs=0.15)


def test_a_robot_joins_a_plan_where_it_is_and_never_goes_back_along_it():
    route = Routes([np.array([[0.0, 0], [10, 0]])], np.array([[6.0, 0.2]]))
    ahead = [route.follow(np.array([[x, 0.2]])).goal[0, 0] for x in (6, 7, 5)]
    assert ahead == pytest.approx([7.5, 8.5, 8.5], abs=0.06)


@pytest.mark.parametrize("direct", [False, True])
def test_a_goal_is_spent_on_arrival(direct):
    rig = Rig(hall(), goal=(3, 0), direct=direct).run(6)
    push_back(rig)
    assert rig.run(2).stands and rig.said[-1] == "arrived"
    rig.enable(False)
    rig.enable()
    assert rig.run(2).stands
    rig.give((3, 0.5) if direct else (3, 0))
    assert rig.run(5).x > 2.6


def test_a_stream_of_one_goal_is_one_goal():
    rig = Rig(hall(), lambda rig, *_: rig.give((3, 0)), goal=(3, 0)).run(6)
    push_back(rig)
    assert rig.run(2).stands and rig.supervisor.goals.taken == 1


def test_a_goal_is_spent_on_disabling_but_one_given_in_shadow_waits():
    rig = Rig(hall()).run(2)
    rig.enable(False)
    rig.run(2).enable()
    assert rig.run(2).stands and rig.said[-1] == "no goal"
    rig.enable(False)
    rig.give((8, 0))
    rig.run(40).enable()
    assert rig.run(12).said[-1] == "arrived"


@pytest.mark.parametrize("resume", [False, True])
def test_after_one_press_of_the_stop_key_it_stays_off_unless_told_to_resume(resume):
    rig = Rig(hall(), resume=resume).run(2)
    rig.command = rig.supervisor.hear_teleop(STOP, rig.time)
    assert rig.run(3).stands != resume
    if not resume:
        assert rig.supervisor.explanation == TAKEN_OVER
        assert rig.supervisor.hear_teleop((-0.1, 0), rig.time) == (-0.1, 0)
        rig.run(40).enable()
    assert rig.run(12).said[-1] == "arrived"


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize("command", [None, (0.4, 1.2)])
def test_it_gives_up_on_a_goal_behind_a_wall_however_often_that_is_sent(command, direct):
    policy = command and (lambda _: np.array([command]))
    rig = Rig(ROOM, lambda rig, *_: rig.give((8, 0)), policy=policy, direct=direct, patience=5).run(16)
    assert rig.stands and set(rig.said[-30:]) == {"gave up"} and not rig.touched


def test_a_longer_plan_to_the_same_goal_is_not_a_lack_of_progress():
    rig = Rig(ROOM, goal=(5, 0), patience=3).run(1)
    rig.give((0.5, 0), (0.5, 4), (5, 4), (5, 0))
    assert rig.run(22).said[-1] == "arrived"


def test_it_will_not_share_its_topic_with_another_driver():
    rig = Rig(hall()).run(2)
    rig.command = rig.supervisor.hear_rival((0.2, 0), rig.time)
    assert rig.command == STOP and rig.supervisor.explanation == SHARED_TOPIC
    assert rig.supervisor.tick(rig.time) is None
    rig.enable()
    assert rig.run(3).stands
    rig.enable()
    assert rig.supervisor.hear_rival(STOP, rig.time) is None  # such as the last word of the one that left
    assert not rig.run(1).stands


@pytest.mark.parametrize("inside", [0.003, 0.012])
@pytest.mark.parametrize("place", [(0.1, 1), (0.19, 1), (-0.1, -1), (1, 0.1), (1, -0.16)])
def test_it_works_itself_free_of_a_post_inside_its_outline(place, inside):
    """The true body is smaller than the profile's, as it seems to be after a skid."""
    x, y = (
        np.sign(at) * (half + 0.02 - inside) if abs(at) == 1 else at
        for at, half in zip(place, (0.21, 0.18), strict=True)
    )
    world = replace(ROOM, circles=np.array([[x, y, 0.02]]))
    goal = (0, -3) if place[1] == -1 else (0, 3)
    rig = Rig(replace(world, rules=replace(world.rules, contact_body=(0.38, 0.32))), goal=goal).run(20)
    assert rig.said[-1] == "arrived" and not rig.touched


def test_where_its_turn_is_barred_it_makes_room_for_it():
    world = replace(ROOM, circles=np.array([[0.15, 0.235, 0.02]]))
    rig = Rig(world, goal=(-2, 2)).run(15)
    assert "working itself free" in rig.said and rig.said[-1] == "arrived" and not rig.touched


def test_it_waits_for_something_straight_ahead_and_does_not_rock_to_and_fro():
    rig = Rig(hall((2, -1, 2.2, 1)), robot=SCOUT).run(15)
    assert "working itself free" not in rig.said


def test_a_goal_given_to_drive_may_have_a_heading():
    rig = Rig(hall(), direct=True)
    rig.goal = (1.5, 0.2, 2.0)
    rig.run(12)
    assert rig.said[-1] == "arrived" and rig.stands
    assert rig.simulator.pose[0] == pytest.approx(rig.goal, abs=0.22)
