import json
import tarfile

import numpy as np
import pytest

from own_policies import save_room, save_seeker
from scout_learn.cli import main
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.portable import relative_to
from scout_learn.core.robot import load_robot
from scout_learn.evaluation import results, trial
from scout_learn.evaluation.conditions import MAX_EPISODES, Conditions
from scout_learn.evaluation.worlds import open_worlds
from scout_learn.jobs import evaluate
from scout_learn.sim.drivers.go_to_goal import GoToGoal
from scout_learn.sim.rollout import rollout
from scout_learn.sim.simulator import Simulator
from tiny_models import wall_detector

QUICK = "--no-safety", "--no-baseline"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words(result):
    return str(evaluate.describe(result, evaluate.Settings(policies=())))


def test_policies_are_listed_in_order_beside_a_baseline(scout, tmp_path):
    result = scout(
        "evaluate",
        save_seeker(tmp_path / "a.npz"),
        "expert",
        "--episodes",
        8,
        "--no-safety",
        "--out",
        "r.json",
    )
    seeker, expert = result["policies"]
    assert (expert["name"], result["baseline"]["name"]) == ("expert", "go-to-goal")
    assert expert["success"]["rate"] > 0.8 > seeker["success"]["rate"]
    assert sum(seeker[outcome]["rate"] for outcome in results.OUTCOMES) == 1
    assert expert["time_to_goal"]["mean"] > 5 and expert["clearance"]["mean"] > seeker["clearance"]["mean"]
    assert result["steps"] == sum(sum(p["runs"]["steps"]) for p in (seeker, expert, result["baseline"]))
    assert result["comparison"]["verdict"] == "run B"
    saved = results.load(tmp_path / "r.json")
    assert saved["policies"][0].pop("file") == str(tmp_path / "a.npz")
    assert saved == relative_to(tmp_path, result)


def test_the_safety_stage_can_be_left_out_and_says_how_often_it_acted(scout):
    guarded, bare = (
        scout("evaluate", "go-to-goal", "--episodes", 5, flag)["policies"][0]
        for flag in ("--safety", "--no-safety")
    )
    assert guarded["collision"]["rate"] < bare["collision"]["rate"]
    assert guarded["safety"]["stops_per_episode"] > bare["safety"]["share_of_steps"] == 0


def test_all_policies_meet_the_same_noise(scout):
    result = scout("evaluate", "go-to-goal", "go-to-goal", "--episodes", 6, "--floor", "randomised", *QUICK)
    assert result["policies"][0]["runs"] == result["policies"][1]["runs"]


def test_seeds_share_no_scenario():
    first, second = (Conditions(seed=seed, episodes=MAX_EPISODES).seeds for seed in (0, 1))
    assert first[-1] < second[0]


def test_workers_change_nothing_and_a_policy_that_prints_leaves_the_json_whole(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(trial, "CHUNK", 5)
    command = [
        "evaluate",
        str(save_seeker(tmp_path / "a.npz")),
        "own_policies:fussy",
        "--episodes",
        "12",
        *QUICK,
    ]
    printed = []
    for workers in "12":
        assert main([*command, "--workers", workers, "--json"]) == 0
        printed.append(json.loads(capfd.readouterr().out))
    assert printed[0] == printed[1]


def test_a_model_drives_the_robot_it_was_made_for(scout, refused, tmp_path):
    jackal, usual = save_seeker(tmp_path / "j.npz", "jackal"), save_seeker(tmp_path / "s.npz")
    assert scout("evaluate", jackal, "--episodes", 1, *QUICK)["robot"]["name"] == "jackal"
    assert "--robot" in refused("evaluate", jackal, usual)
    (note,) = scout("evaluate", jackal, usual, "--robot", "scout", "--episodes", 1, *QUICK)["notes"]
    assert "j.npz" in note


def test_a_policy_that_raises_fails_only_those_episodes_and_is_named(scout):
    result = scout("evaluate", "own_policies:seek", "own_policies:fussy", "--episodes", 12, *QUICK)
    plain, fussy = result["policies"]
    raised = np.array(fussy["runs"]["outcome"]) == "error"
    assert 0 < fussy["error"]["rate"] == raised.mean() < 1
    assert np.array_equal(
        np.array(fussy["runs"]["steps"])[~raised], np.array(plain["runs"]["steps"])[~raised]
    )
    assert "RuntimeError: too far left (own_policies.py, line" in words(result)


def test_a_class_is_built_for_each_episode_and_a_bad_answer_is_an_error(scout):
    tiring, speechless = scout(
        "evaluate", "own_policies:Tiring", "own_policies:speechless", "--episodes", 3, *QUICK
    )["policies"]
    assert tiring["runs"]["steps"] == [3, 3, 3]
    assert "returned None" in speechless["errors"][0]["message"]


def test_a_slow_hung_or_crashed_call_fails_its_episode_and_the_others_keep_their_state(scout):
    robot, seeds = load_robot("scout"), Conditions(episodes=6).seeds
    goals = Simulator([open_worlds("corridor", robot).scenario(seed) for seed in seeds], robot).goal()
    np.savez("mishaps.npz", dawdle=goals[0], hang=goals[2], exit=goals[4])
    result = scout("evaluate", "own_policies:Counting", "own_policies:Unlucky", "--episodes", 6, *QUICK)
    lucky, unlucky = (policy["runs"] for policy in result["policies"])
    assert unlucky["error"][::2] == [
        "a call took longer than 0.15 s",
        "it hung",
        "its process crashed or exited",
    ]
    assert all(unlucky[name][1::2] == column[1::2] for name, column in lucky.items())


def test_a_module_in_the_current_folder_is_found(scout, tmp_path):
    (tmp_path / "rash.py").write_text("def go(observation):\n    return 1, 0\n")
    result = scout("evaluate", "rash:go", "./rash.py:go", "--episodes", 2, *QUICK)
    assert [policy["collision"]["rate"] for policy in result["policies"]] == [1, 1]


def test_files_of_one_name_in_two_folders_stay_two_policies(scout, tmp_path):
    for folder, speed in ("old", 0.2), ("new", 0.8):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "tuning.py").write_text(f"SPEED = {speed}")
        (tmp_path / folder / "mine.py").write_text("import tuning\ngo = lambda seen: (tuning.SPEED, 0)")
    old, new = scout("evaluate", "old/mine.py:go", "new/mine.py:go", "--episodes", 1, *QUICK)["policies"]
    assert old["steps"] > 2 * new["steps"]


def test_blocked_corridors_are_counted_and_a_detector_makes_the_robot_wait(scout, tmp_path):
    wall_detector().save(tmp_path / "d.npz")
    command = "evaluate", "go-to-goal", "--episodes", 8, "--blocked-share", 1, *QUICK
    rash, wary = scout(*command), scout(*command, "--detector", "d.npz")
    assert f"blocked in {sum(rash['scenarios']['blocked'])} episodes" in words(rash)
    assert wary["policies"][0]["waited"]["rate"] > rash["policies"][0]["waited"]["rate"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["expret"], "did you mean 'expert'"),
        (["missing.npz"], "no such file"),
        (["room.yaml"], "not a Scout model"),
        (["no_such_module:policy"], "ModuleNotFoundError"),
        (["lost.py:policy"], "FileNotFoundError"),
        (["own_policies:random"], "not a function"),
        (["dwa", "--episodes", 0], "at least 1"),
        (["dwa", "--world", "nowhere.yaml"], "no such file"),
        (["dwa", "--detector", "a.npz"], "give a detector model"),
        (["dwa", "--world", "room.yaml", "--blocked-share", 0.5], "only corridors"),
        (["a.npz", "--report", "a.npz"], "also an input"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(refused, tmp_path, arguments, cause):
    save_room(tmp_path), save_seeker(tmp_path / "a.npz")
    assert cause in refused("evaluate", *arguments, "--out", "r.json")
    assert not (tmp_path / "r.json").exists()


def test_episodes_scored_elsewhere_pair_with_an_evaluation(scout, refused, tmp_path):
    conditions, robot = Conditions(episodes=4, safety=False), load_robot("scout")
    scenarios = [open_worlds("corridor", robot).scenario(seed) for seed in conditions.seeds]
    episodes = [rollout(Simulator([s], robot), Pilot(GoToGoal(robot), robot, safety=None)) for s in scenarios]
    live = results.from_episodes("nav2", conditions, robot, scenarios, episodes)
    evaluate.conclude(
        live, evaluate.Settings(policies=(), out=tmp_path / "live.json", report=tmp_path / "live.html")
    )
    ours = scout("evaluate", "go-to-goal", "--episodes", 4, "--out", "ours.json", *QUICK)
    assert live["policies"][0]["runs"] == ours["policies"][0]["runs"]
    assert scout("compare", "live.json", "ours.json")["paired"]
    assert "live controller" in refused("replay", "live.json", "--out", "x.png")


def test_barn_is_scored_by_world(scout, data, tmp_path):
    wanted = tuple(
        name for number in (0, 6, 7, 12) for name in (f"/world_{number}.world", f"/path_{number}.npy")
    )
    with tarfile.open(data / "barn.tar.xz", "r|xz") as archive:
        archive.extractall(
            members=(member for member in archive if member.name.endswith(wanted)), filter="data"
        )
    result = scout(
        "evaluate", "go-to-goal", "expert", "--world", "barn", "--robot", "jackal", "--episodes", 12, *QUICK
    )
    expert, optimal = result["policies"][1], np.array(result["scenarios"]["optimal_time"])
    scores = optimal / np.clip(expert["runs"]["time"], 2 * optimal, 8 * optimal)
    assert expert["score"]["mean"] == pytest.approx(
        np.mean(scores * (np.array(expert["runs"]["outcome"]) == "success"))
    )
    assert expert["score"]["n"] == result["comparison"]["candidates"][0]["n"] == 3
    assert expert["success"]["low"] < 0.6 and result["comparison"]["verdict"] == "cannot say"
    assert "easier than Gazebo" in words(result)
