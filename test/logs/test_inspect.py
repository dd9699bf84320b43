import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from bag_factory import Sent, drive, edited, make, usual_drive, weaving, write_bag
from scout_learn.cli import main


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "[bold]$x^$", usual_drive())


def test_a_sound_bag_has_no_problems(good, scout):
    (bag,) = scout("inspect", good)["bags"]
    assert (bag["path"], bag["scans"], bag["odometry"], bag["commands"]) == (str(good), 200, 400, 200)
    assert (bag["lidar_yaw"], bag["usable_seconds"], bag["problems"]) == (0, pytest.approx(20), [])
    assert bag["can_fit"] == {"policy": True, "dynamics": True, "detector": True}
    assert {t["name"]: t["rate"] for t in bag["topics"]}["/odom"] == pytest.approx(20)
    assert bag["reply_time"] == pytest.approx(0.002)


def test_the_report_in_words(good, capsys):
    assert main(["inspect", str(good)]) == 0
    text = capsys.readouterr().out
    for fact in (
        str(good),
        "360 beams over 360°",
        "yaw 0°",
        "20.0 s in 1 episode",
        "goals from hindsight",
        "drive for longer",
    ):
        assert fact in text


@pytest.mark.parametrize(
    ("topic", "can_fit"),
    [
        ("scan", {"dynamics"}),
        ("odom", {"policy", "dynamics", "detector"}),
        ("cmd_vel", {"detector"}),
        ("tf_static", {"dynamics"}),
    ],
)
def test_it_says_what_can_be_fitted_and_what_to_record(tmp_path, scout, topic, can_fit):
    path = write_bag(tmp_path / "bag", edited(usual_drive(), f"/{topic}", lambda _: None))
    (bag,) = scout("inspect", path, "--plot", tmp_path / "bag.png")["bags"]
    assert {model for model, possible in bag["can_fit"].items() if possible} == can_fit
    assert topic in bag["advice"][0] and (topic == "odom" or topic in bag["problems"][0])
    assert main(["inspect", str(path)]) == 0


def test_the_advice_is_for_all_the_bags_together(tmp_path, scout):
    for side, turn in ("left", 0.5), ("right", -0.5):
        write_bag(tmp_path / side, drive([(time, v, turn) for time, v, _ in weaving(5)], 5))
    result = scout("inspect", tmp_path)
    assert "turn right more often" in result["bags"][0]["advice"]
    assert "more often" not in str(result["advice"]) and "drive for longer" in result["advice"][0]
    assert result["usable_seconds"] == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize(("blocked_until", "can_fit"), [(4, False), (np.inf, True)])
def test_it_promises_a_detector_only_if_the_fit_takes_the_labels(
    tmp_path, scout, refused, blocked_until, can_fit
):
    labels = [
        Sent("/blocked_truth", time, make("std_msgs/Bool", time % 5 < 2 and time < blocked_until))
        for time in np.arange(0, 20, 0.5).tolist()
    ]
    path = write_bag(tmp_path / "bag", [*usual_drive(), *labels])
    result, fit = scout("inspect", path), ("fit", "detector", path, "--out", tmp_path / "detector.npz")
    assert result["can_fit"]["detector"] == can_fit
    assert scout(*fit)["labels"] == "topic" if can_fit else result["advice"][-1] in refused(*fit)


@pytest.mark.parametrize("messages", range(1, 12))
def test_a_bag_of_a_few_messages(tmp_path, scout, messages):
    (bag,) = scout("inspect", write_bag(tmp_path / "bag", usual_drive()[:messages]))["bags"]
    assert bag["messages"] == messages and bag["usable_seconds"] < 0.31


def test_a_broken_profile_is_named(tmp_path, scout):
    path = write_bag(
        tmp_path / "bag", [*usual_drive(), Sent("/robot_profile", 0, make("std_msgs/String", "[1"))]
    )
    assert "--robot" in scout("inspect", path)["bags"][0]["problems"][0]
    assert not scout("inspect", path, "--robot", "scout")["bags"][0]["problems"]


def test_a_bad_bag_is_named_and_the_rest_go_on(good, tmp_path, scout):
    (bad := tmp_path / "bad.mcap").write_text("no")
    first, second = scout("inspect", bad, good, "--plot", tmp_path / "both.png")["bags"]
    assert (first["skipped"], second["skipped"]) == (False, True) and str(bad) in second["problems"][0]
    assert len(Image.open(tmp_path / "both.png").getcolors(10**6)) > 100


def test_what_is_no_bag_is_refused(good, tmp_path, refused):
    assert "holds no .mcap" in refused("inspect", tmp_path)
    (tmp_path / "empty.db3").touch()
    assert "empty file" in refused("inspect", tmp_path / "empty.db3")
    assert "no such file" in refused("inspect", good, tmp_path / "typo")
    assert "unknown robot" in refused("inspect", good, "--robot", "turtle")
    assert ".png" in refused("inspect", good, "--plot", tmp_path / "plot.yaml")


def test_it_loads_no_heavy_library(good):
    code = "import sys, scout_learn.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, "inspect", good], text=True).split()
    assert not {"matplotlib", "scipy", "sklearn", "numba", "joblib", "rosbags"} & set(loaded)
