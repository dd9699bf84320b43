"""`scout learn`, from a bag to its folder."""

import shutil

import pytest

from bag_factory import Sent, drive, make, write_bag
from scout_learn.core.file_kinds import LEARNT
from scout_learn.core.folders import atomic_contents
from scout_learn.core.models.policy import load_policy
from scout_learn.core.robot import load_robot
from scout_learn.core.types import silent
from scout_learn.jobs import learn, simulate
from scout_learn.logs.settings import BagSettings
from scout_learn.sim.drivers.habits import NO_HABITS, Habits
from scout_learn.training import exam
from scout_learn.training.own_course import Teaching

QUICK = {"rounds": 1, "episodes": 10, "workers": 1}


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("bags") / "<left>"
    driver = {"speed": 0.6, "side": "left", "wall_distance": 0.5, "noise": 0, "blocked_share": 0}
    simulate.run(simulate.Settings(out=path, episodes=2, seed=1, **driver))
    return path


@pytest.fixture(scope="module")
def learnt(bag, quick_clone, tmp_path_factory):
    out = tmp_path_factory.mktemp("learnt") / "models"
    return out, learn.run(learn.Settings(bags=(bag,), out=out, speed=0.7, **QUICK))


def circling(path, speed, seconds, drivers=()):
    """`speed(t)` round the room. `drivers` are (time, who) on the topic that says who drives."""
    commands = [(t / 10, speed(t / 10), 0.7 * speed(t / 10)) for t in range(10 * seconds)]
    said = [Sent("/driver", time, make("std_msgs/String", who)) for time, who in drivers]
    return write_bag(path, drive(commands, seconds) + said)


def test_a_bag_gives_its_habits_unless_overruled_and_every_file(learnt):
    out, result = learnt
    driver, policy = result["habits"]["driver"], result["habits"]["policy"]
    assert (driver["speed"], policy["speed"]) == pytest.approx((0.6, 0.7), rel=0.07)
    assert driver["side"] == policy["side"] == "left"
    assert (driver["wall_distance"], policy["wall_distance"]) == pytest.approx((0.5, 0.5), abs=0.1)
    assert sorted(path.name for path in out.iterdir()) == sorted(LEARNT)
    assert load_robot(out / "robot.yaml") == load_policy(out / "policy.npz").robot
    assert [score["name"] for score in result["scores"]] == [
        "this policy",
        "never saw the bag",
        "plain clone",
    ]
    assert result["scores"][0]["held_out"]["success"]["rate"] >= 0.75
    page = (out / "report.html").read_text()
    assert "keeps left" in page and "--speed 0.7, as you asked" in page
    assert "&lt;left&gt;" in page and "<left>" not in page


def test_with_a_guessed_body_the_next_step_is_to_learn_again_with_the_true_one(bag, learnt):
    out, result = learnt
    settings = learn.Settings(bags=(bag,), out=out, side="left")
    words = learn.describe(result | {"robot": {"assumed_body": True}}, settings).next_step.command.words
    assert words[:3] == ["scout", "learn", str(bag)]
    assert dict(zip(words[3::2], words[4::2], strict=True)) == {
        "--side": "left",
        "--robot": str(out / "robot.yaml"),
        "--out": f"{out}-measured",
    }


def test_a_corrected_profile_is_never_replaced(refused, bag, learnt, tmp_path):
    out = shutil.copytree(learnt[0], tmp_path / "models")
    assert "no such file" in refused("learn", tmp_path / "gone", "--out", out)  # so the folder was accepted
    profile = out / "robot.yaml"
    profile.write_text(profile.read_text().replace("width: 0.36", "width: 0.4"))
    assert "robot.yaml: already exists" in refused("learn", bag, "--out", out)


def test_an_interrupted_run_leaves_nothing(bag, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("scout_learn.training.detector.quick_detector", lambda *_: None)
    monkeypatch.setattr(exam, "habits_of", interrupt)  # by when the dynamics have been written
    with pytest.raises(KeyboardInterrupt):
        learn.run(learn.Settings(bags=(bag,), out=tmp_path / "models", **QUICK))
    assert not list(tmp_path.iterdir())


def test_a_second_run_replaces_the_whole_set_or_none_of_it(tmp_path):
    for name in "a", "b", "c", "mine":
        (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_contents(tmp_path, "abc") as draft:
        (draft / "a").write_text("half")
        raise KeyboardInterrupt
    assert {path.read_text() for path in tmp_path.iterdir()} == {"old"}
    with atomic_contents(tmp_path, "abc") as draft:
        for name in "ac":
            (draft / name).write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a": "new",
        "c": "new",
        "mine": "old",
    }


@pytest.mark.parametrize("seconds", [2, 5])
def test_too_little_driving_gets_one_line_on_what_to_record(refused, tmp_path, seconds):
    bag = circling(tmp_path / "bag", lambda _: 0.3, seconds)
    assert "; record " in refused("learn", bag, "--robot=scout", "--out", tmp_path / "models")
    assert not (tmp_path / "models").exists()


def test_a_takeover_shapes_the_habits_and_its_scene_is_practised(tmp_path):
    first = circling(tmp_path / "first", lambda _: 0.6, 10)
    later = circling(tmp_path / "later", lambda t: 0.8 if t < 5 else 0.3, 15, [(0, "policy"), (5, "human")])
    before, after = (
        Teaching.of(bags, BagSettings(robot="scout"), NO_HABITS, silent) for bags in ([first], [first, later])
    )
    assert before.shown.speed == pytest.approx(0.6, abs=0.03)
    assert 0.3 < after.shown.speed < 0.5  # the policy's own 0.8 m/s taught nothing
    assert [len(teaching.worlds(teaching.pupil.robot)) for teaching in (before, after)] == [1, 2]


def test_a_real_wall_follower_is_read_as_one(data):
    bag, settings = data / "bags" / "ros1_tb3_wall_a.bag", BagSettings(robot="turtlebot3_burger")
    teaching = Teaching.of([bag], settings, Habits(speed=0.2), silent)
    assert (teaching.shown.side, teaching.shown.wall_distance) == ("left", pytest.approx(0.3, abs=0.05))
    assert teaching.shown.speed < 0.06 < 0.2 <= teaching.pupil.robot.max_speed
