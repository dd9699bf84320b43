"""Simulate, fit, train and drive, through the command line."""

import json
from dataclasses import replace

import numpy as np
import pytest

from scenes import hall, odometry_at, scan_of
from scout_learn import load_pilot
from scout_learn.core.control.pilot import Pilot
from scout_learn.core.models.detector import load_detector
from scout_learn.core.robot import Robot
from scout_learn.core.types import silent
from scout_learn.jobs import simulate, train
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.formats.bags import open_bag
from scout_learn.logs.formats.traces import write_traces
from scout_learn.logs.load import load_scans
from scout_learn.logs.playback import ROLES, moments
from scout_learn.logs.settings import BagSettings
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.drivers.habits import NO_HABITS
from scout_learn.sim.rollout import record, rollout
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds.corridors import Corridors
from scout_learn.training.course import Pupil
from scout_learn.training.dagger import practised

ROBOT = Robot()


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("bags") / "expert"
    simulate.run(simulate.Settings(out=path, episodes=40, blocked_share=0.6))
    return path


def test_a_quickly_trained_policy_still_drives(scout, tmp_path):
    recipe = train.Recipe(
        rounds=4, trials=0, episodes=80, hidden=(128, 64)
    )  # other widths start from nothing
    practised(Pupil(ROBOT, NO_HABITS), recipe, None, silent, 1).save(tmp_path / "p.npz")
    [clone] = scout("evaluate", tmp_path / "p.npz", "--episodes=100", "--no-baseline")["policies"]
    assert clone["success"]["rate"] >= 0.7
    assert clone["collision"]["rate"] <= 0.03


def test_a_policy_drives_alike_at_5_10_and_50_scans_a_second(shipped, tmp_path):
    def drive(rate):
        (tmp_path / "robot.yaml").write_text(f"lidar: {{rate: {rate}}}")
        pilot = load_pilot(shipped, robot=tmp_path / "robot.yaml")
        empty = [replace(Corridors(ROBOT).scenario(seed), people=()) for seed in range(10)]
        episodes = rollout(Simulator([replace(one, time_limit=35) for one in empty], pilot.robot), pilot)
        assert not episodes.rate(Outcome.COLLISION)
        return np.median(episodes.time)

    assert [drive(5), drive(50)] == pytest.approx([drive(10)] * 2, rel=0.1)


def test_a_batch_one_pilot_and_a_replayed_bag_give_the_same_commands(shipped, tmp_path):
    scenarios = [Corridors(ROBOT).scenario(seed) for seed in range(5)]
    trace = record(Simulator(scenarios, ROBOT), load_pilot(shipped))[1][3]

    pilot, lidar = load_pilot(shipped), ROBOT.lidar
    alone = [
        pilot.drive(
            scan_of(scan, lidar.angles[0], lidar.angle_increment), odometry_at(*pose, *velocity), goal
        )
        for scan, pose, velocity, goal in zip(
            trace.scans, trace.odometry, trace.velocity, trace.goal, strict=True
        )
    ]
    np.testing.assert_allclose(alone, trace.demonstrated, atol=1e-3)

    write_traces(tmp_path / "bag", ROBOT, [trace])
    pilot.reset()
    with open_bag(tmp_path / "bag") as bag:
        replayed = [pilot.drive(*moment[:3]) for moment in moments(Drive(bag, BagSettings(), ROLES))]
    np.testing.assert_allclose(replayed, trace.demonstrated, atol=1e-3)


def test_training_does_not_depend_on_the_number_of_workers(tmp_path):
    simulate.run(simulate.Settings(out=tmp_path / "bag", episodes=1, noise=0, blocked_share=0))
    (tmp_path / "robot.yaml").write_text("lidar: {rate: 4}")  # few steps
    place = {"robot": str(tmp_path / "robot.yaml"), "bags": (tmp_path / "bag",), "floor": "randomised"}
    recipe = train.Recipe(rounds=3, episodes=2, hidden=(16,), **place)
    one, two = (train.train(recipe, workers=workers) for workers in (1, 2))
    np.testing.assert_array_equal(one.model.layers[0][0], two.model.layers[0][0])
    assert one.provenance["habits"]["driver"]["speed"] == pytest.approx(ROBOT.max_speed, rel=0.1)


@pytest.mark.long
def test_a_clone_uses_the_lidar_and_is_driven_before_it_is_chosen(scout, bag, tmp_path):
    result = scout("fit", "policy", bag, "--out", tmp_path / "p.npz", "--rollouts=20", "--family=trees")
    assert result["goal_source"] == "goal_pose"
    assert result["beats_baselines"]
    assert result["test"]["angular"]["rmse"] < 0.9 * result["scan_blanked"]["angular"]["rmse"]
    assert result["families"][0]["success"] > 0.2
    assert load_pilot(tmp_path / "p.npz").policy.provenance["test"] == result["test"]


def test_a_clone_of_drives_that_idle_at_both_ends_moves_off_at_once(scout, tmp_path):
    def idling(trace):
        rows = np.clip(np.arange(-100, len(trace.scans) + 100), 0, len(trace.scans) - 1)
        columns = {name: column[rows] for name, column in vars(trace).items() if np.ndim(column)}
        for name in ("velocity", "demonstrated", "applied"):
            columns[name][:100] = columns[name][-100:] = 0
        return type(trace)(**columns)

    simulator = Simulator([hall(start=(0, y, 0)) for y in (-0.3, 0, 0.3)], ROBOT)
    write_traces(tmp_path / "bag", ROBOT, map(idling, record(simulator, Pilot(Expert(simulator), ROBOT))[1]))
    scout("fit", "policy", tmp_path / "bag", "--out", tmp_path / "p.npz", "--rollouts=0")
    [trace] = record(Simulator([hall()], ROBOT), load_pilot(tmp_path / "p.npz"))[1]
    assert trace.pose[10, 0] > 0.1


@pytest.mark.parametrize("name", ["ros1_tb3_wall_b.bag", "ros1_tb3_person.bag"])
def test_real_controllers_are_cloned(scout, data, tmp_path, name):
    flags = "--robot=turtlebot3_burger", "--rollouts=0", "--out", tmp_path / "p.npz"
    result = scout("fit", "policy", data / "bags" / name, *flags)
    assert result["goal_source"] == "none"
    assert result["test"]["angular"]["rmse"] <= 0.3 * result["test"]["angular"]["baseline_rmse"]


def test_the_same_bag_cannot_be_its_own_test(refused, bag, tmp_path):
    assert "both to learn from and to test on" in refused(
        "fit", "policy", bag, "--test", bag, "--out", tmp_path / "p"
    )


@pytest.mark.long
def test_a_detector_from_the_simulator_beats_the_front_range_rule(scout, tmp_path):
    result = scout(
        "fit", "detector", "--episodes=200", "--out", tmp_path / "d.npz", "--plot", tmp_path / "d.png"
    )
    assert result["labels"] == "simulator"
    own, rule = result["test"]["events"], result["baselines"]["front_range"]["events"]
    assert own["flagged"]["rate"] > 0.7 and own["false_stops"] < 0.5 * rule["false_stops"]
    assert result["baselines"]["always_clear"]["recall"] == 0
    assert (tmp_path / "d.png").stat().st_size > 1000


def test_labels_from_a_csv_give_what_the_topic_gives(scout, refused, tmp_path):
    simulate.run(simulate.Settings(out=(bag := tmp_path / "bag"), episodes=12, blocked_share=1))
    [scans] = load_scans([bag], BagSettings())[0].values()
    edges = np.flatnonzero(np.diff(scans.labels, prepend=False, append=False)).reshape(-1, 2)
    lines = [f"{scans.time[a] - 0.01:.2f};{scans.time[b - 1] + 0.01:.2f}".replace(".", ",") for a, b in edges]
    (tmp_path / "labels.csv").write_text("\ufeffStart;End\n" + "\n".join(lines))
    flags = ("fit", "detector", bag, "--out", tmp_path / "d.npz", "--costs", 9, 1)
    topic, csv = scout(*flags), scout(*flags, "--labels", tmp_path / "labels.csv")
    assert (topic["labels"], csv["labels"]) == ("topic", "csv")
    assert json.dumps(csv["test"]) == json.dumps(topic["test"])
    assert load_detector(tmp_path / "d.npz").threshold == 0.1

    (tmp_path / "labels.csv").write_text("start,end\n1700000000,1700000005\n")
    assert "line 2" in refused(*flags, "--labels", tmp_path / "labels.csv")
