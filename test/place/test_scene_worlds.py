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
