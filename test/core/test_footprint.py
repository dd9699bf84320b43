"""Bodies as Nav2 states them, in a profile, in the safety stage and in the simulator."""

from dataclasses import replace

import numpy as np
import pytest

from rig import Rig
from scenes import hall
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot, load_robot
from scout_learn.sim.drivers.dwa import Dwa
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.engine.contact import CLEARANCE_CAP, body_of, swept_clearance
from scout_learn.sim.rollout import rollout
from scout_learn.sim.simulator import Outcome, Simulator

FORK = [[0.6, 0.3], [-0.2, 0.3], [-0.2, -0.3], [0.6, -0.3], [0.6, -0.2], [0.1, -0.2], [0.1, 0.2], [0.6, 0.2]]
FORKLIFT = Robot(footprint=FORK)
ROUND = Robot(length=0.44, width=0.44, corner_radius=0.22)


def costmap(name, line):
    return f"{name}:\n  {name}:\n    ros__parameters:\n      width: 3\n      {line}\n"


@pytest.fixture
def read(tmp_path):
    def read(text, base=None):
        (tmp_path / "body.yaml").write_text(text)
        return load_robot(tmp_path / "body.yaml", base)

    return read


@pytest.mark.parametrize(
    ("text", "robot"),
    [
        (f"footprint: {FORK}", FORKLIFT),
        (f'footprint: "{[*FORK, FORK[0]]}"\nrobot_radius: 0.22\nlength: 1', FORKLIFT),
        ('robot_radius: 0.22\nfootprint: "[]"', ROUND),
        (
            'footprint: "[ [.3,+.1],[0.3, -0.1], [-0.1,-1e-1] , [-0.1, 0.1] ]"',
            Robot(length=0.4, width=0.2, centre=0.1),
        ),
        (
            costmap("global_costmap", "robot_radius: 0.3") + costmap("local_costmap", f'footprint: "{FORK}"'),
            FORKLIFT,
        ),
        (costmap("local_costmap", "height: 3") + costmap("global_costmap", "robot_radius: 0.22"), ROUND),
        ("/tb4/local_costmap/local_costmap:\n  ros__parameters: {robot_radius: 0.22}", ROUND),
        ("/**:\n  ros__parameters: {robot_radius: 0.22}", ROUND),
    ],
)
def test_a_body_in_nav2s_terms_replaces_an_assumed_one_and_nothing_else(read, text, robot):
    found = read(text, Robot(assumed_body=True, corner_radius=0.1, centre=0.05, max_speed=0.3))
    assert found == replace(robot, max_speed=0.3) == Robot.parse(found.as_json())


def test_a_stated_body_replaces_a_models_footprint(read):
    assert read("robot_radius: 0.22", FORKLIFT) == ROUND
    assert read("lag: 0.1", FORKLIFT) == FORKLIFT


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("footprint: [[1, 1], [-1, -0.5], [1, -1], [-1, 1]]", "crosses itself"),
        ("footprint: [[0, 0], [1, 0], [0.5, 0]]", "has no area"),
        ("footprint: [[1, 1], [0, 0]]", "from 3 to 64 corners"),
        ("footprint: [[210, 180], [-210, 180], [0, -180]]", "footprint must be at most 3 m"),
        ('footprint: "[[0,2, 0,1], [0, 1], [1, 0]]"', "footprint must be written"),
        ('footprint: "[[0 2, 1], [0, 1], [1, 0]]"', "footprint must be a number"),
        ("robot_radius: 22 cm", "robot_radius must be a number"),
        ("amcl:\n  ros__parameters: {alpha1: 0.2}", "no costmap in it"),
        (
            "/a/local_costmap: {ros__parameters: {robot_radius: 1}}\n"
            "/b/local_costmap: {ros__parameters: {robot_radius: 0.2}}",
            "different bodies",
        ),
    ],
)
def test_a_mistake_in_a_body_is_named(read, text, cause):
    with pytest.raises(ScoutError, match=f"body.yaml: .*{cause}"):
        read(text)


def test_clearance_follows_the_outline_into_a_notch():
    points = np.array([[0.4, 0], [0.7, 0.25], [0.4, 0.25], [-0.05, 0.2], [-0.5, 0.7], [-0.3, -0.2]])
    assert FORKLIFT.clearance(*points.T) == pytest.approx([0.2, 0.1, -0.05, -0.1, 0.5, 0.1])


@pytest.mark.parametrize("corners", [FORK, FORK[::-1], [[0.4, 0.1], [-0.2, 0.3], [-0.1, -0.15]]])
def test_the_simulator_and_the_safety_stage_measure_one_body(corners):
    robot, rng, pose = Robot(footprint=corners), np.random.default_rng(0), np.zeros((1, 3))
    nothing, no_map = np.zeros((0, 4)), (np.zeros((0, 0), bool), np.zeros(4))

    def simulated(walls, circles, *grid):
        spans = np.array([[[0, len(walls)], [0, len(circles)]]])
        return swept_clearance(pose, pose, body_of(robot), walls, circles, spans, *grid)[0]

    def expected(points, radius=0.0):
        return pytest.approx(min(max(robot.clearance(*points.T).min(), 0) - radius, CLEARANCE_CAP), abs=2e-3)

    for a, b in rng.uniform(-0.9, 0.9, (100, 2, 2)):
        cell = np.ones((1, 1), bool), np.array([*(a - 0.025), 0, 0.05])
        assert simulated(np.array([[*a, *b]]), nothing, *no_map) == expected(np.linspace(a, b, 1000))
        assert simulated(nothing, np.array([[*a, 0.02]]), *no_map) == expected(a[None], 0.02)
        assert simulated(nothing, nothing, *cell) == expected(a[None], 0.025)


@pytest.mark.parametrize("policy", [None, Dwa(FORKLIFT)])
def test_a_fork_drives_round_a_post_between_its_tines(policy):
    rig = Rig(hall(circles=np.array([[2.0, 0, 0.03]])), robot=FORKLIFT, policy=policy, goal=(1.9, 0)).run(8)
    assert rig.x > 1.55 and not rig.touched


def test_the_expert_drives_a_footprint():
    simulator = Simulator([hall((4, -1, 4.3, -0.1))], FORKLIFT)
    assert rollout(simulator, Pilot(Expert(simulator), FORKLIFT, safety=None)).rate(Outcome.SUCCESS) == 1


def test_a_fork_stops_for_a_post_before_a_tine():
    rig = Rig(hall(circles=np.array([[2.0, 0.25, 0.03]])), robot=FORKLIFT).run(4)
    assert 1.2 < rig.x < 1.37 and not rig.touched
