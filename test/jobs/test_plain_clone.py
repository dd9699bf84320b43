import numpy as np
import pytest

from bag_factory import usual_drive, write_bag
from scout_learn.evaluation import roaming
from scout_learn.jobs import evaluate, fit_policy


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "weaving", usual_drive())


def words(result):
    return str(fit_policy.describe(result, fit_policy.Settings(bags=())))


@pytest.mark.parametrize("goals", ["hindsight", "none"])
def test_it_reports_what_evaluate_does(scout, bag, short_episodes, tmp_path, goals):
    out = tmp_path / "policy.npz"
    fitted = scout(
        "fit", "policy", bag, "--out", out, "--family=linear", "--rollouts=3", "--goal-source", goals
    )
    evaluated = scout("evaluate", out, "--episodes=3", "--no-baseline")
    (entry,) = evaluated["policies"]
    for key in "success", "collision", "steps", "roaming":
        assert fitted["corridors"].get(key) == entry.get(key)
    assert ("m an episode without contact" in words(fitted)) == (goals == "none")
    if goals == "none":
        assert entry["roaming"]["distance"]["mean"] > 0.5
        assert entry["roaming"]["likeness"]["angular"] == fitted["test"]["angular"]["r2"]
        assert "takes no goal" in evaluate.describe(evaluated, evaluate.Settings(policies=())).answer


def test_every_family_is_driven_before_one_is_chosen(scout, bag, short_episodes, tmp_path):
    families = scout("fit", "policy", bag, "--out", tmp_path / "p.npz", "--rollouts=2")["families"]
    assert sorted(family["name"] for family in families) == ["linear", "lwlr", "network", "trees"]
    assert all(family["success"] is not None for family in families)


def test_a_clone_that_always_arrives_is_not_said_to_have_learnt_nothing(scout, bag, tmp_path):
    result = scout("fit", "policy", bag, "--out", tmp_path / "p.npz", "--family=linear", "--rollouts=0")
    result["beats_baselines"] = False
    assert "Record longer" in words(result)
    always, never = {"rate": 1, "low": 0.84, "high": 1}, {"rate": 0, "low": 0, "high": 0.16}
    text = words(result | {"corridors": {"episodes": 20, "success": always, "collision": never}})
    assert "reaches the goal in 100.0%" in text and "Record longer" not in text and "not learnt" not in text


def test_distance_and_time_stuck():
    time = np.arange(201) / 10
    drives, waits = 0.5 * time, 0.5 * np.minimum(time, 8)
    poses = np.column_stack([np.column_stack([drives, waits]).ravel(), np.zeros((402, 2))])
    scores = roaming.columns(np.tile([0, 1], 201), poses, 0.1)
    assert scores["distance"] == [10, 4] and scores["stuck"] == pytest.approx([0, 12], abs=0.25)
