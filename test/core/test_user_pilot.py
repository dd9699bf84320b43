import pickle
from pathlib import Path

import pytest

from rig import Rig
from scenes import hall
from scout_learn import load_robot
from scout_learn.core.user.policy import UserPolicy, robot_for_user_policy

SAMPLE = Path(__file__).parents[2] / "bags" / "sample"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_body_is_assumed_unless_it_is_stated():
    Path("fast.yaml").write_text("max_speed: 1")
    Path("body.yaml").write_text("{length: 0.5, width: 0.4}")
    assumed = [robot_for_user_policy(name).assumed_body for name in (None, "fast.yaml", "body.yaml")]
    assert assumed == [True, True, False]
    assert robot_for_user_policy("turtlebot4") == load_robot("turtlebot4")


def test_one_bad_call_stops_it_for_a_second_and_the_safety_stage_has_the_last_word():
    policy = pickle.loads(pickle.dumps(UserPolicy("own_policies:moody", live=False)))  # as for a worker
    rig = Rig(hall(start=(8, 0, 0)), policy=policy).run(1)
    Path("mood.raise").touch()
    assert rig.run(0.9).stands and rig.said[-9:] == ["policy failed"] * 9
    assert rig.run(0.5).said[-1] == "driving"
    assert rig.run(6).x > 9.5 and not rig.touched


def test_it_is_not_called_without_a_goal():
    rig = Rig(hall(), policy=UserPolicy("own_policies:moody", live=False), goal=(float("nan"), 0))
    assert rig.run(0.3).said == ["no goal"] * 3 and not Path("pid").exists()


def test_score_takes_it_and_names_its_failure(scout):
    Path("late.py").write_text(
        "import time\ncalls = iter(range(10**6))\n"
        "def go(seen):\n    time.sleep(0.2 * (next(calls) == 5))\n    return 0.3, 0\n"
    )
    result = scout("score", "late:go", SAMPLE)
    assert result["reasons"]["policy failed"] * result["scans"] == pytest.approx(10, abs=1.5)
    assert result["sensor_faults"] < 0.01 and "took longer than 0.15 s" in result["notes"][-1]
