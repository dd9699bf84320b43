import numpy as np
import pytest
from PIL import Image
from rosbags.highlevel import AnyReader

from own_policies import save_room, save_seeker
from scout_learn.evaluation import trial


@pytest.fixture
def result(scout, tmp_path, monkeypatch):
    """Made with relative paths in one folder, and replayed from another."""
    monkeypatch.setattr(trial, "CHUNK", 4)
    monkeypatch.chdir(tmp_path)
    save_room(tmp_path), save_seeker(tmp_path / "a.npz")
    policies = "a.npz", "own_policies:Tiring", "own_policies:jittery"
    flags = "--world", "room.yaml", "--episodes", 8, "--seed", 2, "--no-safety", "--workers", 1
    evaluated = scout("evaluate", *policies, *flags, "--out", "r.json")
    monkeypatch.chdir(tmp_path.parent)
    return tmp_path / "r.json", evaluated


def test_the_bag_holds_the_episode_that_was_evaluated(scout, result, tmp_path):
    path, evaluated = result
    scout("replay", path, "--seed", 2_000_006, "--out", tmp_path / "bag")
    with AnyReader([tmp_path / "bag"]) as bag:
        commands = [c for c in bag.connections if c.topic == "/cmd_vel"]
        turns = [bag.deserialize(raw, c.msgtype).angular.z for c, _, raw in bag.messages(commands)]
    runs = evaluated["policies"][0]["runs"]
    assert len(turns) == runs["steps"][6]
    roughness = 10 * np.sqrt(np.mean(np.diff(turns, prepend=0) ** 2))
    assert roughness == pytest.approx(runs["roughness"][6], abs=1e-4)


def test_the_first_failure_is_the_default_and_can_be_a_picture_or_an_animation(scout, result, tmp_path):
    path, _ = result
    shown = scout("replay", path, "--policy", "B", "--out", tmp_path / "x.gif")
    assert (shown["seed"], shown["outcome"]) == (2_000_000, "error") and "tired" in shown["error"]
    assert Image.open(tmp_path / "x.gif").n_frames == 3
    scout("replay", path, "--policy", "go-to-goal", "--out", tmp_path / "x.png")
    assert Image.open(tmp_path / "x.png").width > 300


def test_what_cannot_be_shown_truly_is_refused(refused, result, tmp_path):
    path, out = result[0], tmp_path / "x.png"
    assert "from 2000000 to 2000007" in refused("replay", path, "--seed", 3, "--out", out)
    assert "no policy 'dwa'" in refused("replay", path, "--policy", "dwa", "--out", out)
    assert ".gif" in refused("replay", path, "--out", tmp_path / "x.mp4")
    assert "is random" in refused("replay", path, "--policy", "C", "--out", out)
    save_seeker(tmp_path / "a.npz", "jackal")
    assert "a.npz has changed" in refused("replay", path, "--out", out)
    assert not out.exists()
