import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from scenes import room_ranges, seen
from scout_learn import ScoutError, load_pilot
from scout_learn.core.models.features import Observation
from scout_learn.core.models.policy import CommandGrid, load_policy
from scout_learn.core.robot import Lidar, Robot
from scout_learn.learn.cloning import FAMILIES, Cloner, Rows


def fitted(family):
    rng = np.random.default_rng(0)
    gaps = rng.uniform(0.5, 2, (60, 2))
    observation = Observation.joined(seen(room_ranges(ahead=ahead, left=left)) for ahead, left in gaps)
    commands = (gaps - (0, 1)) * 0.3
    return Cloner(Robot(), True, 0).fit(
        family, FAMILIES[family][-1], Rows(observation, commands, commands)
    ), observation


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "policy.npz"
    fitted("linear")[0].save(path)
    return path


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_runs_from_its_file_without_a_training_library(tmp_path, family):
    policy, observation = fitted(family)
    policy.save(tmp_path / "policy.npz")
    np.savez(tmp_path / "seen.npz", *observation)
    script = """
import json, sys, numpy, scout_learn
from scout_learn.core.models.features import Observation
commands = scout_learn.load_pilot("policy.npz").policy(Observation(*numpy.load("seen.npz").values()))
print(json.dumps([commands.tolist(), list(sys.modules)]))
"""
    commands, modules = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    np.testing.assert_allclose(commands, policy(observation), atol=1e-5)
    assert not {"scipy", "sklearn", "numba", "matplotlib", "rosbags", "yaml"} & set(modules)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 4}, "format 4 is newer"),
        ({"kind": "detector"}, "holds a detector model"),
        ({"weights0": np.zeros((3, 2))}, "damaged"),
        ({"bias0": np.array([np.nan, 0])}, "not finite"),
        ({"bias0": np.array([print], object)}, "not a Scout model"),
    ],
)
def test_a_wrong_or_damaged_model_is_refused(saved, tmp_path, change, cause):
    arrays = dict(np.load(saved))
    header = json.loads(str(arrays["header"]))
    (header if change.keys() <= header.keys() else arrays).update(change)
    np.savez(tmp_path / "bad.npz", **arrays | {"header": json.dumps(header)})
    with pytest.raises(ScoutError, match=cause):
        load_pilot(tmp_path / "bad.npz")


def test_a_cut_file_is_refused(saved, tmp_path):
    (tmp_path / "cut.npz").write_bytes(saved.read_bytes()[:-200])
    with pytest.raises(ScoutError, match="not a Scout model"):
        load_policy(tmp_path / "cut.npz")


def test_naming_the_same_robot_keeps_the_self_hits_found_in_its_bags(saved, tmp_path):
    posts = ((0.7, 0.9, 0.3),)
    replace(load_policy(saved), robot=Robot(lidar=Lidar(self_hits=posts))).save(tmp_path / "p.npz")
    assert load_pilot(tmp_path / "p.npz", robot="scout").robot.lidar.self_hits == posts
    assert load_pilot(tmp_path / "p.npz", robot="turtlebot4").robot.lidar.self_hits == ()


def test_left_or_right_does_not_decode_to_straight_on():
    grid = CommandGrid.spanning(np.array([0, -2]), np.array([1, 2]))
    left, right = grid.encode(np.array([[0.5, 1.2], [0.5, -1.2]]))
    assert grid.decode(np.log(0.55 * left + 0.45 * right + 1e-9)[None])[0] == pytest.approx(
        [0.5, 1.2], abs=1e-4
    )
    np.testing.assert_allclose(grid.mirrored(left[None])[0], right, atol=1e-6)
