"""Driving the scenes of a bag."""

import numpy as np
import pytest

from hall_drives import FURNISHED, HallDrive, box
from scout_learn.core.robot import Robot
from scout_learn.logs.place.rebuild import load_places
from scout_learn.logs.settings import BagSettings
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.scenes import SceneWorlds, held_out


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    """Two places that overlap in their own frames."""
    folder = tmp_path_factory.mktemp("bags")
    HallDrive(FURNISHED, seconds=15).write(folder / "a")
    HallDrive(box(-1, -0.6, 7, 0.8), seconds=15).write(folder / "b")
    return folder


def test_scenes_lie_side_by_side_and_tests_drive_only_what_is_held_out(bags):
    scenes = [scene for place in load_places([bags], BagSettings())[0].values() for scene in place.scenes]
    worlds, held, seen = SceneWorlds(scenes, Robot(), hold_out=True), held_out(scenes), set()
    for split in "train", "validation", "test":
        scenarios = [worlds.scenario(seed, split) for seed in range(12)]
        for scenario, scan in zip(scenarios, Simulator(scenarios, Robot()).scan(), strict=True):
            number, shift = worlds.locate(scenario.start)
            apart = np.linalg.norm(scenario.route[:, None] - shift - scenes[number].pose[:, :2], axis=2)
            assert apart.min(axis=1).max() < 0.1
            assert (held[number][apart.argmin(axis=1)] == (split == "test")).all()
            assert (np.quantile(scan[scan > 0], 0.3, method="lower") < 1.2) == (number == 1)
            seen.add((split, number))
    assert {("train", 0), ("train", 1), ("test", 1)} <= seen and ("test", 0) not in seen


def test_a_bag_is_a_world_for_every_command(bags, tmp_path, scout, refused):
    bag, out = (
        HallDrive(FURNISHED, seconds=8).write(tmp_path / "bag", ["/tf_static"]),
        tmp_path / "result.json",
    )
    result = scout("evaluate", "expert", "--world", bag, "--episodes", 4, "--out", out)
    assert result["policies"][0]["success"]["rate"] == 1
    assert scout("replay", out, "--out", tmp_path / "drive.png") and (tmp_path / "drive.png").exists()
    simulated = scout("simulate", "--world", bags, "--episodes", 3, "--noise", 0, "--out", tmp_path / "again")
    assert simulated["reached"] == 3
    with next(bag.glob("*.mcap")).open("ab") as file:
        file.write(b"more")
    assert "has changed" in refused("replay", out, "--out", tmp_path / "other.png")


def test_a_robot_too_wide_for_the_place_is_refused(bags, tmp_path, refused):
    (tmp_path / "wide.yaml").write_text("length: 1.5\nwidth: 1.5")
    assert "room for a robot 1.5 m wide" in refused(
        "evaluate", "expert", "--world", bags / "b", "--robot", tmp_path / "wide.yaml"
    )


@pytest.mark.parametrize(
    ("bag", "robot"), [("neato24_teleop", "neato"), ("ros1_tb3_wall_a.bag", "turtlebot3_burger")]
)
def test_the_expert_makes_real_drives(data, scout, bag, robot):
    result = scout("evaluate", "expert", "--world", data / "bags" / bag, "--robot", robot, "--episodes", 5)
    assert result["policies"][0]["success"]["rate"] == 1
