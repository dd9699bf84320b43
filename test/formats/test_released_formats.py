"""What a release stored must open in every later one. Add files here; never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest

from scenes import room_ranges, seen
from scout_learn import load_dynamics, load_pilot
from scout_learn.evaluation.study_plan import read_plan
from scout_learn.training.dagger import Recipe

V1, V2, V3 = (Path(__file__).with_name(name) for name in ("v1", "v2", "v3"))
SEEN = seen(room_ranges(ahead=1.2, left=0.8), goal=(2.0, 1.0))._replace(velocity=np.array([[0.1, 0.5]]))


@pytest.mark.parametrize(
    ("name", "command"),
    [("network", [0.69519, 0.22374]), ("trees", [0.45322, -0.06116]), ("lwlr", [0.45387, -0.06004])],
)
def test_version_1_policies_give_the_commands_they_gave(name, command):
    assert load_pilot(V1 / f"{name}.npz").policy(SEEN)[0] == pytest.approx(command, abs=1e-4)


def test_a_version_1_detector_and_dynamics_model_answer_as_they_did():
    detector = load_pilot(V1 / "trees.npz", detector=V1 / "detector.npz").detector
    assert detector.probability(SEEN.ranges) == pytest.approx([0.4032], abs=1e-4)
    end = load_dynamics(V1 / "dynamics.npz").rollout([[0.5, 0.3]] * 20)[-1]
    assert end == pytest.approx([0.82213, 0.23966, 0.54375], abs=1e-4)


def test_a_version_1_evaluation_gives_the_verdict_it_gave(scout):
    verdict = scout("compare", V1 / "evaluation.json")
    assert (verdict["verdict"], verdict["p_value"]) == ("run B", 2 / 2**8)


def test_the_sample_bag_opens_whole(scout):
    [bag] = scout("inspect", Path(__file__).parents[2] / "bags" / "sample")["bags"]
    assert (bag["scans"], bag["odometry"], bag["commands"], bag["problems"]) == (753, 753, 753, [])


def test_a_version_1_evaluation_is_replayed_by_todays_simulator_and_says_so(scout, tmp_path):
    shown = scout("replay", V1 / "evaluation.json", "--policy", "dwa", "--out", tmp_path / "episode.png")
    assert "driven again by this Scout" in shown["title"] and (tmp_path / "episode.png").stat().st_size


def test_a_version_1_study_opens_where_it_was_moved_to(scout, tmp_path):
    study = json.loads((V1 / "study" / "study.json").read_text())
    first, second = (V1 / "study" / recipe["runs"][0]["result"] for recipe in study["recipes"])
    means = [side["mean"] for side in scout("compare", first, second)["candidates"]]
    assert means == [recipe["runs"][0]["success"] for recipe in study["recipes"]]
    assert scout("replay", first, "--out", tmp_path / "episode.png")["seed"] == 0
    assert list(read_plan(V1 / "study.yaml", Recipe).recipes) == ["nominal", "randomised"]


def test_a_version_1_model_that_was_fitted_with_no_profile_has_an_assumed_body():
    assert load_pilot(V1 / "assumed.npz").robot.assumed_body
    assert not load_pilot(V1 / "network.npz").robot.assumed_body


def test_a_version_2_policy_and_detector_answer_as_they_did_also_when_saved_again(tmp_path):
    pilot = load_pilot(V2 / "network.npz", detector=V2 / "detector.npz")
    pilot.policy.save(tmp_path / "again.npz")
    for policy in pilot.policy, load_pilot(tmp_path / "again.npz").policy:
        assert policy(SEEN)[0] == pytest.approx([0.67110, 0.22811], abs=1e-4)
    assert pilot.detector.probability(SEEN.ranges) == pytest.approx([0.00895], abs=1e-4)


def test_a_version_2_evaluation_gives_the_verdict_it_gave(scout):
    verdict = scout("compare", V2 / "evaluation.json")
    assert (verdict["means"], verdict["sizes"], verdict["p_value"]) == ([0, 0], [4, 4], 1)


def test_a_version_3_policy_answers_as_it_did_to_movers_and_its_past_also_when_saved_again(tmp_path):
    """Its weights are random, so that every input counts."""
    movers = np.array(SEEN.movers)
    movers[0, 0] = 1.0, -0.5, -0.6, 0.4
    past = np.array([[[-0.2, 0, -0.3], [-0.6, 0.1, -0.5], [-0.8, 0, 0], [-1.5, 0.5, 4]]])
    load_pilot(V3 / "network.npz").policy.save(tmp_path / "again.npz")
    for path in V3 / "network.npz", tmp_path / "again.npz":
        policy, met = load_pilot(path).policy, SEEN._replace(movers=movers)
        assert policy(SEEN)[0] == pytest.approx([0.52069, -0.27736], abs=1e-4)
        assert policy(met)[0] == pytest.approx([0.57054, -0.27027], abs=1e-4)
        assert policy(met._replace(past=past))[0] == pytest.approx([0.57257, -0.27077], abs=1e-4)


def test_a_version_3_detector_answers_as_it_did():
    detector = load_pilot(V3 / "network.npz", detector=V3 / "detector.npz").detector
    ranges = np.vstack([SEEN.ranges, seen(room_ranges(ahead=6, left=0.8)).ranges])
    assert detector.probability(ranges) == pytest.approx([0.89290, 0.02969], abs=1e-4)


def test_a_version_3_evaluation_gives_the_verdict_it_gave(scout):
    verdict = scout("compare", V3 / "evaluation.json")
    assert (verdict["means"], verdict["sizes"], verdict["p_value"]) == ([0, 1], [2, 2], 0.5)
