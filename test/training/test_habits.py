"""Habits are read from a drive, taken on by the expert, and never mirrored."""

from dataclasses import replace

import numpy as np
import pytest

from scenes import box, outline
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.drivers.habits import Habits
from scout_learn.sim.rollout import record, ticks
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.corridors import Halls
from scout_learn.sim.worlds.scenario import Scenario
from scout_learn.training.base_policy import base_network
from scout_learn.training.course import Pupil
from scout_learn.training.habits import Driving, read_habits
from scout_learn.training.practice import Practice

ROBOT = Robot()


def hall(*boxes, half_width=1.4, y=0.0):
    walls = np.vstack([outline(-2, -half_width, 16, half_width), *(box(*corners) for corners in boxes)])
    bounds = np.array([[-2, -half_width], [16, half_width]])
    return Scenario(
        0, np.array([0, y, 0.0]), np.array([14.0, 0]), 100, bounds, walls, furniture=4 * len(boxes)
    )


def held(command, seconds, scenario):
    """What the robot sees while it holds one command."""
    simulator = Simulator([replace(scenario, time_limit=seconds)], ROBOT)
    pilot = Pilot(lambda _: np.array([command]), ROBOT, safety=None)
    seen = [tick.observation for tick in ticks(simulator, pilot)]
    ranges, velocity = (np.vstack([getattr(one, name) for one in seen]) for name in ("ranges", "velocity"))
    return Driving(ROBOT.period * np.arange(len(seen)), ranges, velocity)


def drive(policy_for, scenario):
    simulator = Simulator([scenario], ROBOT)
    episodes, (trace,) = record(simulator, Pilot(policy_for(simulator), ROBOT))
    assert episodes.outcome[0] == Outcome.SUCCESS
    return trace


@pytest.mark.parametrize(
    ("y", "side", "distance"), [(0.8, "left", 0.6), (-0.5, "right", 0.9), (0, "middle", None)]
)
def test_a_straight_drive_shows_its_speed_and_side_and_nothing_else(y, side, distance):
    habits = read_habits([held((0.4, 0), 10, hall(y=y))], ROBOT)
    assert (habits.side, habits.turn_rate, habits.room) == (side, None, None)
    assert habits.speed == pytest.approx(0.4, abs=0.01)
    assert habits.wall_distance == pytest.approx(distance, abs=0.05)


def test_no_side_is_told_from_both_sides_or_from_open_floor():
    assert read_habits([held((0.4, 0), 10, hall(y=y)) for y in (0.8, -0.8)], ROBOT).side is None
    assert read_habits([held((0.4, 0), 10, hall(half_width=6))], ROBOT).side is None


def test_turns_and_passes_are_read():
    assert read_habits([held((0, 0.9), 4, hall())], ROBOT) == Habits(turn_rate=0.9)
    carts = [(x, -1.0, x + 0.6, -0.48) for x in (1.5, 3.5, 5.5)]
    habits = read_habits([held((0.6, 0), 13, hall(*carts, half_width=3))], ROBOT)
    assert habits.room == pytest.approx(0.48 - ROBOT.width / 2, abs=0.06)


def test_a_short_correction_outweighs_a_longer_drive():
    first, correction = held((0.6, 0), 10, hall()), held((0.3, 0), 15, hall())
    assert read_habits([first, correction], ROBOT).speed > 0.55
    assert read_habits([first, correction._replace(weight=4)], ROBOT).speed < 0.35


def shipped(habits):
    pupil = Pupil(ROBOT, habits)
    return lambda _: pupil.policy(base_network(pupil))


def expert(habits):
    return lambda simulator: Expert(simulator, habits)


@pytest.mark.parametrize("driver", [expert, shipped])
@pytest.mark.parametrize(("side", "lane"), [("left", 0.8), ("right", -0.8), ("middle", 0)])
def test_a_lane_is_kept_at_its_speed_and_left_for_a_cart(driver, side, lane):
    habits = Habits(speed=0.5, side=side, wall_distance=0.6)
    trace = drive(driver(habits), hall((9, lane - 0.3, 10, lane + 0.3), y=0.3))
    settled = np.abs(trace.pose[:, 0] - 5) < 1.5
    assert trace.pose[settled, 1].mean() == pytest.approx(lane, abs=0.1)
    assert trace.velocity[settled, 0].mean() == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize("room", [0.15, 0.6])
def test_the_expert_leaves_the_room_it_is_told_to(room):
    trace = drive(expert(Habits(speed=0.5, room=room)), hall((6, -0.3, 7, 0.5), half_width=2.5))
    beside = trace.pose[np.abs(trace.pose[:, 0] - 6.5) < 0.5, 1]
    assert -0.3 - beside.max() - ROBOT.width / 2 == pytest.approx(room, abs=0.1)


@pytest.mark.parametrize(("side", "copies"), [("left", 1), ("middle", 2)])
def test_nothing_one_sided_is_mirrored(side, copies):
    pupil = Pupil(ROBOT, Habits(side=side))
    practice = Practice(Halls(ROBOT), ROBOT, habits=pupil.habits)
    assert len(pupil.lesson(practice, [1], None, 0)[0]) == copies * len(practice.demonstrate([1], None, 0)[1])


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        (Habits(speed=2), "above the robot's limit"),
        (Habits(wall_distance=0.5), "give --side"),
        (Habits(side="left", wall_distance=0.1), "needs at least 0.28 m"),
    ],
)
def test_what_cannot_be_driven_is_refused(asked, cause):
    with pytest.raises(ScoutError, match=cause):
        Habits(side="middle").overruled_by(asked, ROBOT)
