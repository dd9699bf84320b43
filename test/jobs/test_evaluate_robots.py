from dataclasses import replace

import pytest

from own_policies import save_seeker
from scout_learn.core.robot import load_robot

QUICK = "--episodes", 2, "--no-baseline"
SCOUT = load_robot("scout")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model(tmp_path, name, lidar=None, **changes):
    return save_seeker(tmp_path / name, replace(SCOUT, lidar=replace(SCOUT.lidar, **lidar or {}), **changes))


def test_results_are_compared_unless_their_robots_or_lidars_really_differ(
    scout, refused, short_episodes, tmp_path
):
    def evaluated(name, *flags, **changes):
        scout("evaluate", model(tmp_path, f"{name}.npz", **changes), *QUICK, *flags, "--out", f"{name}.json")
        return f"{name}.json"

    plain, remounted = evaluated("a"), {"yaw": 0.001, "self_hits": ((3.0, 3.1, 0.15),)}
    assert scout("compare", plain, evaluated("b", lidar=remounted))["paired"]
    assert "(width 0.36 against 0.5)" in refused("compare", plain, evaluated("c", width=0.5))
    assert "different lidar" in refused("compare", plain, evaluated("d", "--lidar", "tidy"))


def test_models_fitted_to_two_bags_of_one_robot_drive_together(scout, refused, short_episodes, tmp_path):
    first = model(tmp_path, "a.npz", max_speed=0.6)
    again = model(tmp_path, "b.npz", {"rate": 9.8, "self_hits": ((3.0, 3.1, 0.15),)}, delay=0.08)
    result = scout("evaluate", first, again, *QUICK)
    assert result["robot"]["max_speed"] == 0.8 and "delay 0.08 against 0.05" in result["notes"][1]
    backwards = model(tmp_path, "c.npz", {"yaw": 3.14}, length=0.6, max_speed=0.6)
    assert "length 0.42 against 0.6, lidar.yaw 0 against 3.14" in refused("evaluate", first, backwards)


def test_the_speed_limit_and_the_margin_are_those_that_the_robot_will_run_with(scout, refused, tmp_path):
    (tmp_path / "robot.yaml").write_text("lidar: {rate: 5}")  # half the steps

    def runs(policy, *flags):
        return scout("evaluate", policy, "--robot=robot.yaml", *QUICK, *flags)["policies"][0]["runs"]

    usual, slow = runs("expert"), runs("expert", "--max-speed", 0.25, "--out", "slow.json")
    assert slow["outcome"] == ["success"] * 2 and sum(slow["time"]) > 2 * sum(usual["time"])
    scout("replay", "slow.json", "--seed", 0, "--out", "slow.png")  # refused unless it drives the same
    assert sum(runs("expert", "--margin", 0.3)["safety_steps"]) > sum(usual["safety_steps"])
    assert "--no-safety" in refused("evaluate", "expert", "--no-safety", "--max-speed", 0.2)
