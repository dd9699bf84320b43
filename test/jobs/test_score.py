import pytest

from bag_factory import edited, restamped, usual_drive, with_fields, write_bag
from scout_learn.core.robot import Lidar, Robot
from tiny_models import steady_policy, wall_detector


@pytest.fixture
def policy(tmp_path):
    """Small, and content with the front half of a scan, so that it suits every bag's robot."""
    robot = Robot(length=0.2, width=0.2, lidar=Lidar(field_of_view=3.0))
    steady_policy(goal=False, robot=robot).save(tmp_path / "policy.npz")
    return tmp_path / "policy.npz"


def test_a_sound_bag_has_no_faults_for_a_policy_or_a_detector(scout, policy, tmp_path):
    bag = write_bag(tmp_path / "bag", usual_drive())
    wall_detector().save(tmp_path / "detector.npz")
    for model in policy, tmp_path / "detector.npz":
        result = scout("score", model, bag)
        assert (result["scans"], result["sensor_faults"]) == (200, 0)
        assert sum(result["reasons"].values()) == pytest.approx(1) and result["reasons"]["driving"] > 0.9


def test_each_bags_faults_are_named_with_their_share(scout, policy, tmp_path):
    sent = usual_drive()
    old = next(one.message.ranges for one in sent if one.topic == "/scan" and one.time >= 10)
    spoilt = {
        "scans frozen": edited(
            sent, "/scan", lambda one: with_fields(one, ranges=old) if one.time > 10 else one
        ),
        "scans late": edited(sent, "/odom", lambda one: restamped(one, one.time + 2 * (one.time > 10))),
    }
    result = scout("score", policy, *(write_bag(tmp_path / name, bag) for name, bag in spoilt.items()))
    for reason, bag in zip(spoilt, result["bags"], strict=True):
        assert bag["reasons"][reason] == pytest.approx(0.5, abs=0.04) == bag["sensor_faults"]
    assert result["scans"] == 400


def test_a_model_that_cannot_drive_is_refused(refused, tmp_path):
    (tmp_path / "notes.npz").write_text("not a model")
    assert "not a Scout model" in refused("score", tmp_path / "notes.npz", tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "bags/tb4_mac_first_floor",
        "bags/neato23_obstacle_avoider",
        "bags/neato24_teleop",
        "bags/ros1_neato_wall_gaps.bag",
        "bags/ros1_tb3_person.bag",
        "more_bags/ros1_people_walking.bag",
        "more_bags/ros1_hokuyo_error_codes.bag",
    ],
)
def test_it_does_not_cry_wolf_on_real_bags(scout, policy, data, name):
    result = scout("score", policy, data / name)
    assert result["sensor_faults"] <= 0.01 and result["reasons"]["driving"] > 0.5
