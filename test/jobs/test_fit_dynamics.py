import numpy as np
import pytest

from motions import drive, random_commands, write_mrclam
from scout_learn import load_dynamics


def error(result, name, kind="position_error"):
    return next(row for row in result["models"] if row["name"] == name)[kind]["5"]


@pytest.fixture
def log(tmp_path):
    return write_mrclam(tmp_path / "log", drive(*random_commands(30), 0.1, 0.2))


def test_the_simulators_motors_are_recovered_from_a_bag_and_make_a_twin(scout, tmp_path):
    (tmp_path / "robot.yaml").write_text("delay: 0.17\nlag: 0.3\ngain: 0.85\n")
    scout("simulate", "--robot", tmp_path / "robot.yaml", "--episodes", 6, "--out", tmp_path / "real")
    twin = tmp_path / "twin.npz"
    real = scout("fit", "dynamics", tmp_path / "real", "--out", twin, "--family", "physical")
    simulated = scout("simulate", "--dynamics", twin, "--episodes", 6, "--out", tmp_path / "twin")
    again = scout(
        "fit", "dynamics", tmp_path / "twin", "--out", tmp_path / "again.npz", "--family", "physical"
    )
    assert f"{error(real, 'physical'):.3f} m" in simulated["twin"]
    for result in real, again:
        assert [row["value"] for row in result["parameters"][:3]] == pytest.approx([0.17, 0.3, 0.85], rel=0.1)


def test_learning_finds_what_the_physical_model_lacks(scout, tmp_path):
    def dead_band(v, w):
        return v, w * (abs(w) > 0.5)

    train, test = (
        write_mrclam(tmp_path / str(seed), drive(*random_commands(seconds, seed), 0.1, 0.2, dead_band))
        for seed, seconds in enumerate([400, 60])
    )
    out, plot = tmp_path / "dynamics.npz", tmp_path / "paths.png"
    result = scout("fit", "dynamics", train, "--test", test, "--out", out, "--plot", plot)
    names = [row["name"] for row in result["models"]]
    assert names == ["ideal", "physical", "lwlr-change", "lwlr-next", "network"]
    assert list(result["stretch"]["paths"]) == ["ground truth", *names]
    assert max(error(result, "lwlr-change"), error(result, "network")) < 0.7 * error(result, "physical")
    assert result["saved"] in ("lwlr-change", "network")
    assert abs(load_dynamics(out).rollout([[0.3, 0.2]] * 30)[-1, 2]) < 0.15
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_log_that_ends_at_rest_is_tested_on_driving(scout, tmp_path):
    time, commands = random_commands(20)
    motion = drive(np.append(time, [21, 60]), np.vstack([commands, np.zeros((2, 2))]), 0.1, 0.2)
    result = scout(
        "fit", "dynamics", write_mrclam(tmp_path, motion), "--out", tmp_path / "d.npz", "--family", "physical"
    )
    assert error(result, "ideal") > 5 * error(result, "physical") > 0


def test_bad_logs_are_named_and_nothing_is_written(refused, log, tmp_path):
    command = "fit", "dynamics", "--out", tmp_path / "dynamics.npz"
    truth = log.with_name("Robot1_Groundtruth.dat")
    assert "both to learn from and to test on" in refused(*command, log, "--test", log)
    assert "not a dynamics model" in refused("fit", "dynamics", log, "--out", truth)
    assert "give a RobotN_Odometry.dat" in refused(*command, truth)
    assert "no such file" in refused(*command, tmp_path / "Robot9_Odometry.dat")
    for text, cause in [
        ("1 0 0 0\n2 0 0 0\n", "record a longer drive"),
        ("1248444188 0 0 0\n", "record a longer drive"),
        ("1 2 3\n", "each line must hold time, x, y, heading"),
        ("1 2 3 four\n", "'four'"),
        ("", "not an MRCLAM file"),
    ]:
        truth.write_text(text)
        assert cause in refused(*command, log)
    truth.unlink()
    assert "put Robot1_Groundtruth.dat beside it" in refused(*command, log)
    assert not (tmp_path / "dynamics.npz").exists()


@pytest.mark.parametrize("family", ["lwlr-change", "lwlr-next", "network"])
def test_a_turtlebot4_is_capped_and_sensible_at_speeds_never_commanded(scout, data, tmp_path, family):
    bag = data / "bags/tb4_mac_first_floor"
    result = scout("fit", "dynamics", bag, "--out", tmp_path / "dynamics.npz", "--family", family)
    assert error(result, result["saved"]) < error(result, "ideal") / 3
    fast, slow = (load_dynamics(tmp_path / "dynamics.npz").rollout([[v, 0]] * 50) for v in (0.5, 0.1))
    assert np.hypot(*(fast[-1] - fast[-11])[:2]) == pytest.approx(0.306, rel=0.1)
    assert np.hypot(*(slow[-1] - slow[-11])[:2]) == pytest.approx(0.1, abs=0.02)


def test_the_test_log_has_no_say_in_the_choice(scout, log, tmp_path):
    ideal = write_mrclam(tmp_path / "ideal", drive(*random_commands(20, 1), 0, 0.001))
    result = scout("fit", "dynamics", log, "--test", ideal, "--out", tmp_path / "dynamics.npz")
    assert error(result, "ideal") < error(result, "physical") and result["saved"] == "physical"


def test_seconds_of_driving_give_the_physical_model(scout, data, tmp_path):
    result = scout("fit", "dynamics", data / "bags/tb4_mac_first_floor", "--out", tmp_path / "dynamics.npz")
    assert result["saved"] == "physical"


def test_mrclam(scout, data, tmp_path):
    train, test = (data / f"mrclam/MRCLAM_Dataset{number}/Robot2_Odometry.dat" for number in (6, 7))
    result = scout("fit", "dynamics", train, "--test", test, "--out", tmp_path / "dynamics.npz")
    assert error(result, "ideal") >= 4 * error(result, result["saved"])
    assert error(result, "ideal", "heading_error") >= 1.5 * error(result, result["saved"], "heading_error")
