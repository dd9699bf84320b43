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


def test_results_are_compared_unless_their_robots_or_lidars_really_differ(scout, refused, tmp_path):
    def evaluated(name, *flags, **changes):
        scout("evaluate", model(tmp_path, f"{name}.npz", **changes), *QUICK, *flags, "--out", f"{name}.json")
        return f"{name}.json"

    plain, remounted = evaluated("a"), {"yaw": 0.001, "self_hits": ((3.0, 3.1, 0.15),)}
    assert scout("compare", plain, evaluated("b", lidar=remounted))["paired"]
    assert "(width 0.36 against 0.5)" in refused("compare", plain, evaluated("c", width=0.5))
    assert "different lidar" in refused("compare", plain, evaluated("d", "--lidar", "tidy"))
