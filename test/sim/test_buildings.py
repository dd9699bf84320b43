from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.control.route import ROUTE_SPACING
from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Lidar, Robot
from scout_learn.evaluation import results
from scout_learn.evaluation.conditions import SimulationSettings
from scout_learn.jobs import evaluate
from scout_learn.report import outcomes
from scout_learn.sim.drivers.relay import expert_for
from scout_learn.sim.rollout import Scorekeeper, rollout
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.planner import Field
from scout_learn.sim.worlds.scenario import Scenario, walls_round
from scout_learn.sim.worlds.tours import headings

LARGE = Robot(length=0.9, width=0.6, lidar=Lidar(x=0.42, field_of_view=4.712))
HEADER = "start_x,start_y,goal_x,goal_y\n"


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    """A ring of corridors 2.4 m wide, round a room with a door of 0.6 m, and a sealed one."""
    folder, pixels = tmp_path_factory.mktemp("ward"), np.zeros((100, 140), np.uint8)
    pixels[2:-2, 2:-2] = 254
    pixels[26:-26, 26:-26] = 0
    pixels[28:-28, 28:68] = pixels[28:-28, 72:-28] = pixels[26:28, 45:51] = 254
    Image.fromarray(pixels[::-1]).save(folder / "map.pgm")
    (folder / "map.yaml").write_text(
        "image: map.pgm\nresolution: 0.1\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\n"
        "free_thresh: 0.2"
    )
    return str(folder / "map.yaml")


def scenarios(ward, count, robot=LARGE, **contents):
    worlds = SimulationSettings(world=ward, **contents).worlds(robot)
    return [worlds.scenario(seed) for seed in range(count)]


def own_routes(ward, folder, text, robot=LARGE):
    (folder / "routes.csv").write_text(text)
    return scenarios(ward, 3, robot, routes=folder / "routes.csv")


def test_a_long_route_has_its_length_never_doubles_back_and_fits_the_robot(ward):
    for scenario in scenarios(ward, 8, route_length=60):
        route = scenario.route
        assert np.hypot(*np.diff(route, axis=0).T).sum() == pytest.approx(60, abs=0.3)
        steps = round(4 / ROUTE_SPACING)
        assert np.hypot(*(route[steps:] - route[:-steps]).T).min() > 2
        assert Field(scenario, LARGE).body_clearance(np.column_stack([route, headings(route)])).min() > 0


def test_carts_leave_the_route_as_it_was_and_the_expert_drives_all_of_it_round_them(ward):
    bare, furnished = (scenarios(ward, 2, route_length=40, carts=carts) for carts in (0, 20))
    assert all(
        np.array_equal(a.route, b.route) and b.furniture >= 20 for a, b in zip(bare, furnished, strict=True)
    )
    empty, seen = (Simulator(each, LARGE).scan() for each in (bare, furnished))
    assert (seen < empty - 0.3).any() and not (seen > empty + 0.1).any()
    simulator = Simulator(furnished, LARGE)
    episodes = rollout(simulator, Pilot(expert_for(simulator), LARGE))
    assert episodes.rate(Outcome.SUCCESS) == 1 and episodes.distance.min() > 35


def test_carts_never_plug_the_way(ward):
    for scenario in scenarios(ward, 10, route_length=60, carts=30):
        field = Field(scenario, LARGE)
        reached = field.region(scenario.start, LARGE.radius)
        assert all(
            field.at(reached, place) for place in scenario.route[field.clearance_at(scenario.route) > 0.8]
        )


def test_people_are_as_many_as_asked_for_and_the_same_for_the_same_seed(ward):
    first, again = (scenarios(ward, 30, people=10) for _ in range(2))
    assert 8 < np.mean([len(scenario.people) for scenario in first]) < 12  # on 112 m²
    assert np.array_equal(first[7].people[0].track, again[7].people[0].track)
    assert not first[0].rules.bumps_count


def test_people_are_added_to_corridors_but_carts_are_not():
    (usual,), (busy,) = scenarios("corridor", 1), scenarios("corridor", 1, people=20)
    assert len(busy.people) > len(usual.people) and np.array_equal(busy.walls, usual.walls)
    assert usual.rules.bumps_count and not busy.rules.bumps_count
    with pytest.raises(ScoutError, match="--carts is for maps"):
        scenarios("corridor", 1, carts=5)


def test_the_users_routes_are_driven_in_turn(ward, tmp_path):
    text = (
        "Name;Start X (m);start y;start_yaw;goal-x;goal_y\nlab;1,4;1,4;0,5;12,5;8,5\nback;12,5;1,4;;2;1,4\n"
    )
    first, second, third = own_routes(ward, tmp_path, text)
    assert [*first.start, *first.goal] == pytest.approx([1.4, 1.4, 0.5, 12.5, 8.5], abs=0.04)
    assert abs(second.start[2]) == pytest.approx(np.pi, abs=0.2) and np.array_equal(third.route, first.route)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "1.4,1.4,9,1.4\n7,5,9,1.4", r"line 3: the start \(7, 5\) is in a wall"),
        (HEADER + "1.4,1.4,900,1.4", r"line 2: the goal \(900, 1.4\) is in a wall"),
        (HEADER + "1.4,1.4,9,5", "line 2: no way"),
        (HEADER + "1.4,1.4,5,5", "no way .* has room for a robot of 0.9 by 0.6 m"),
        (HEADER + "1.4,1.4,1.5,1.5", "starts at its goal"),
        ("start_yaw," + HEADER + "90,1.4,1.4,9,1.4", "radians"),
        ("1.4,1.4,9,1.4", "no header"),
    ],
)
def test_a_route_that_cannot_be_driven_gets_one_clear_error(ward, tmp_path, text, cause):
    with pytest.raises(ScoutError, match=cause):
        own_routes(ward, tmp_path, text)


def test_a_smaller_robot_is_routed_through_the_narrow_door(ward, tmp_path):
    assert own_routes(ward, tmp_path, HEADER + "1.4,1.4,5,5", Robot())[0].goal == pytest.approx(
        [5, 5], abs=0.04
    )


def test_waiting_at_a_closed_door_is_no_failure(ward, scout, tmp_path):
    conditions = "--world", ward, "--route-length", 8, "--closed-doors", 1, "--episodes", 3, "--no-baseline"
    result = scout("evaluate", "expert", *conditions, "--min-success", 0.4, "--out", tmp_path / "r.json")
    (expert,) = result["policies"]
    assert expert["endings"] == {"waited at a blockage": 3} and not expert["failures"]
    assert (expert["success"]["rate"], expert["completed"]["rate"], result["gate"]["passed"]) == (0, 1, True)
    said = str(evaluate.describe(result, evaluate.Settings(policies=())))
    assert "waits at a real blockage in 100.0%" in said
    verdict = scout("compare", tmp_path / "r.json", tmp_path / "r.json")
    assert [side["mean"] for side in verdict["candidates"]] == [1, 1]


def test_an_older_result_opens_but_its_blockages_are_not_compared_with_todays(scout, refused, tmp_path):
    result = scout(
        "evaluate",
        "go-to-goal",
        "--blocked-share",
        1,
        "--episodes",
        3,
        "--no-safety",
        "--out",
        tmp_path / "new.json",
    )
    for key in ("waited", "completed"):
        del result["policies"][0][key]
    results.save(result | {"format_version": 2}, tmp_path / "old.json")
    assert results.load(tmp_path / "old.json")["policies"][0]["waited"]["rate"] == 0
    assert "evaluate the older one again" in refused("compare", tmp_path / "old.json", tmp_path / "new.json")


@pytest.mark.parametrize(
    ("blocked_at", "speed", "waited"),
    [((1.5, 0), 0, True), ((4, 0), 0, False), ((0, 2), 0, False), ((2.5, 0), 0.4, False), (None, 0, False)],
    ids=["at it", "short of it", "behind a wall", "still driving", "nothing in the way"],
)
def test_only_a_robot_that_stands_at_the_blockage_has_waited(blocked_at, speed, waited):
    bounds = np.array([[-1.0, -1], [6, 1]])
    hall = Scenario(0, np.zeros(3), np.array([9.0, 0]), 5, bounds, walls_round(bounds))
    simulator = Simulator([replace(hall, blocked_at=blocked_at and np.array(blocked_at, float))], Robot())
    scores, command = Scorekeeper(simulator), np.array([[speed, 0.0]])
    while not simulator.outcome[0]:
        simulator.step(command)
        scores.record(command)
    assert scores.episodes().waited[0] == waited


def test_contacts_are_counted_for_the_distance_driven(ward, scout, refused, tmp_path):
    command = "evaluate", "go-to-goal", "--world", ward, "--episodes", 30, "--no-safety", "--route-length", 10
    result = scout(*command, "--people", 15, "--out", tmp_path / "busy.json")
    (policy,) = result["policies"]
    contacts, runs = policy["contacts"], policy["runs"]
    rate = contacts["drove_into_per_10_km"]
    assert contacts["drove_into"] == policy["endings"]["hit a person"] > 0
    assert rate["low"] < rate["rate"] == pytest.approx(1e4 * contacts["drove_into"] / sum(runs["distance"]))
    untouched = [
        outcome == "success" and not bumps
        for outcome, bumps in zip(runs["outcome"], runs["bumps"], strict=True)
    ]
    assert contacts["arrived_untouched"]["rate"] == np.mean(untouched)
    jostled = results.Runs(runs | {"bumps": [2] * 30, "error": [None] * 30})
    jostled = results.summarise("it", result["scenarios"], [jostled])
    assert (jostled["success"], jostled["contacts"]["walked_into"]) == (policy["success"], 60)
    assert "arrives untouched in 0.0%" in outcomes.sentence("it", jostled)
    assert "Contacts with people" in str(evaluate.describe(result, evaluate.Settings(policies=())))
    scout(*command, "--out", tmp_path / "empty.json")
    assert "different people" in refused("compare", tmp_path / "busy.json", tmp_path / "empty.json")
