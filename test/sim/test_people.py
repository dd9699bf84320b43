from dataclasses import replace

import numpy as np
import pytest

from scout_learn.core.robot import Lidar, Robot
from scout_learn.sim.rollout import Scorekeeper
from scout_learn.sim.simulator import HIT, Outcome, Simulator
from scout_learn.sim.worlds.corridors import Corridors
from scout_learn.sim.worlds.planner import CELL, Field
from scout_learn.sim.worlds.scenario import PERSON_RADIUS, Person, Rules, Scenario, walls_round
from scout_learn.sim.worlds.wanderers import with_wanderers

ROBOT = Robot(lidar=Lidar(noise=0, dropout=0))
BOUNDS = np.array([[-10.0, -10], [10, 10]])
ROOM = Scenario(0, np.zeros(3), np.array([9.0, 9]), 60, BOUNDS, walls_round(BOUNDS))


def walker(start, end, room=0.0, **traits):
    """At 1 m/s."""
    return Person(
        np.array([[*start, room], [*end, room]], float), np.hypot(*np.subtract(end, start)), **traits
    )


def meet(person, seconds, speed=0.0, bumps_count=True):
    """The scores of a robot that holds its speed, and the person's place at each step."""
    simulator = Simulator([replace(ROOM, people=(person,), rules=Rules(bumps_count=bumps_count))], ROBOT)
    scores, places, command = Scorekeeper(simulator), [], np.array([[speed, 0]])
    while simulator.time < seconds and not simulator.outcome[0]:
        simulator.step(command)
        scores.record(command)
        places.append(simulator.people()[0, 0, :2])
    return scores.episodes(), np.array(places)


def test_the_lidar_sees_two_legs_that_swing_and_not_a_body():
    simulator, gaps = Simulator([replace(ROOM, people=(walker((2, 0), (9, 0)),))], ROBOT), []
    for _ in range(10):
        beams = np.flatnonzero(np.isfinite(scan := np.roll(simulator.scan()[0], 90)))
        left, right = np.split(scan[beams], np.flatnonzero(np.diff(beams) > 1) + 1)
        gaps.append(left.min() - right.min())
        simulator.step(np.zeros((1, 2)))
    assert min(gaps) < -0.1 < 0.1 < max(gaps)


def test_someone_polite_steps_aside_where_there_is_room():
    episodes, places = meet(walker((4, 0.1), (-6, 0.1), room=1), 9)
    assert not episodes.bumps[0] and places[-1, 0] < -2
    assert 0.5 < places[:, 1].max() <= 1.1 and places[-1, 1] == pytest.approx(0.1, abs=0.01)


def test_with_no_room_they_wait_and_then_turn_back():
    episodes, places = meet(walker((4, 0), (-6, 0)), 7)
    assert not episodes.bumps[0] and places[-1, 0] > 3
    assert 14 <= np.sum(places[:, 0] == places[:, 0].min()) <= 18


@pytest.mark.parametrize(("speed", "hit"), [(0, "walked into"), (0.5, "person")])
def test_a_contact_is_the_robots_doing_if_it_was_moving_towards_them(speed, hit):
    episodes, _ = meet(walker((4, 0), (-6, 0), gives_way=False), 9, speed)
    assert (episodes.outcome[0], HIT[episodes.hit[0]], episodes.bumps[0]) == (
        Outcome.COLLISION,
        hit,
        not speed,
    )


def test_where_bumps_do_not_end_the_episode_they_are_counted_and_driving_into_someone_still_does():
    rude = walker((4, 0), (-6, 0), gives_way=False)
    episodes, places = meet(rude, 6, bumps_count=False)
    assert (episodes.outcome[0], episodes.bumps[0]) == (Outcome.RUNNING, 1) and places[-1, 0] > 1
    assert meet(rude, 6, 0.5, bumps_count=False)[0].outcome[0] == Outcome.COLLISION


def test_a_recorded_person_comes_and_goes_and_never_appears_beside_the_robot():
    recorded = {"clock": -1.0, "gives_way": False, "returns": False}
    present = np.isfinite(meet(walker((4, 0), (6, 0), **recorded), 4)[1][:, 0])
    assert not present[:9].any() and present[11:29].all() and not present[31:].any()
    assert np.isnan(meet(walker((1, 0), (6, 0), **recorded), 4)[1]).all()


def test_wanderers_fill_the_floor_and_walk_in_groups_at_up_to_two_metres_a_second():
    field = Field(ROOM, ROBOT)
    crowds = [with_wanderers(ROOM, field, 10, np.random.default_rng(seed)).people for seed in range(8)]
    people = [person for crowd in crowds for person in crowd]
    assert 32 < len(people) / 8 < 44
    assert 0.3 < np.mean([person.gives_way for person in people]) < 0.7
    paces = [np.hypot(*np.diff(person.track[:, :2], axis=0).T) / person.spacing for person in people]
    speeds = np.concatenate(paces)
    assert 1.9 < speeds.max() <= 2.001 and 0.03 < np.mean(speeds == 0) < 0.3
    assert max(pace[[0, -1]].max() for pace in paces) < 0.01  # they turn round at rest
    early = np.array([person.track[:12, :2] for person in crowds[0]])
    companions = (np.linalg.norm(early[:, None] - early, axis=3).max(axis=2) < 1).sum(axis=1) > 1
    assert 0.25 < companions.mean() < 0.9


def test_nobody_is_ever_in_a_wall_even_when_stepping_aside():
    scenarios = [replace(Corridors(ROBOT).scenario(seed), people=()) for seed in range(6)]
    fields = [Field(scenario, ROBOT) for scenario in scenarios]
    rng = np.random.default_rng(0)
    simulator = Simulator(
        [with_wanderers(*both, 4, rng) for both in zip(scenarios, fields, strict=True)], ROBOT
    )
    places = []
    for _ in range(700):
        simulator.crowd.walk(simulator.pose, ROBOT.period)
        places.append(simulator.people()[..., :2])
    for field, own in zip(fields, np.swapaxes(places, 0, 1), strict=True):
        assert field.clearance_at(own[np.isfinite(own[..., 0])]).min() > PERSON_RADIUS - 2 * CELL
