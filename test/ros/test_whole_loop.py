"""Drive, record, fit and evaluate, with every node in its own process."""

import json
import signal

import numpy as np
import pytest

from ros_graph import Base, wait

# isort: split
from geometry_msgs.msg import Twist
from std_msgs.msg import Bool

from scout_learn.core.models.detector import load_detector
from scout_learn.core.models.dynamics import load_dynamics
from scout_learn.core.models.policy import load_policy
from scout_learn.logs.load import load_demonstrations
from scout_learn.logs.settings import BagSettings
from scout_learn_ros.support import messages

PATIENT = {"enabled": True, "timeout": 10}  # in lock-step, a stall of the machine is no fault
QUICK_CLONE = {"family": "linear", "rollouts": 0}


def test_a_drive_is_recorded_fitted_and_evaluated(graph, trained, tiny, scout, tmp_path):
    verdicts = graph.listen(Bool, "blocked")
    running = [
        graph.start("logger", output="bags/drive", use_sim_time=True),
        graph.start("blocked_detector", detector=tiny.detector),
        graph.start("policy_node", policy=trained.policy, **PATIENT),
    ]
    wait(lambda: graph.node.count_publishers("/blocked"))
    assert graph.simulate(seed=trained.seed, wait_for=["logger", "blocked_detector"]) == "success"
    assert len(verdicts) > 10
    for node in running:
        node.ends_cleanly(signal.SIGINT)

    # The policy's own commands teach the dynamics, but never another policy.
    fitter = graph.start(
        "fitter", bags=["bags/drive"], out="own", models=["policy", "dynamics"], **QUICK_CLONE
    )
    assert "no policy: " in fitter.is_refused()
    assert [path.name for path in (tmp_path / "own").iterdir()] == ["dynamics.npz"]
    assert load_dynamics(tmp_path / "own" / "dynamics.npz").rollout(np.tile((0.5, 0), (20, 1)))[-1, 0] > 0.1

    logger = graph.start("logger", output="bags/expert", use_sim_time=True)
    graph.simulate(expert=True, episodes=2, split="train", wait_for=["logger"])
    logger.ends_cleanly(signal.SIGINT)
    scout("simulate", "--episodes", 12, "--blocked-share", 1, "--out", tmp_path / "blocked")
    graph.start("fitter", bags=["bags"], out="models", models=["policy"], **QUICK_CLONE).ends_cleanly()
    graph.start("fitter", bags=["blocked"], out="models", models=["detector"]).ends_cleanly()
    policy = load_policy(tmp_path / "models" / "policy.npz")
    assert policy.features.goal and [family["name"] for family in policy.provenance["families"]] == ["linear"]
    assert 0 < load_detector(tmp_path / "models" / "detector.npz").threshold < 1

    evaluator = graph.start("evaluator", policies=["models/policy.npz"], episodes=2, out="result.json")
    evaluator.ends_cleanly()
    success = json.loads((tmp_path / "result.json").read_text())["policies"][0]["success"]
    assert success["low"] <= success["rate"] <= success["high"] and "models/policy.npz" in evaluator.output


def test_only_the_humans_corrections_are_learnt_from(graph, tiny, tmp_path):
    base = Base(graph)
    base.pose = None  # it stands still, so odometry would show commands that were not obeyed
    logger = graph.start("logger", output="drive")
    graph.start("policy_node", policy=tiny.aimless, enabled=True, resume=True)
    teleop = graph.node.create_publisher(Twist, "cmd_vel_teleop", 10)
    wait(lambda: teleop.get_subscription_count() == 2 and graph.node.count_subscribers("/driver"))
    for human in False, True, False:
        until = len(base.commands) + (40 if human else 12)
        while len(base.commands) < until:
            if human:
                teleop.publish(messages.twist((0.1, 0.7)))
            base.commands.next()
            base.commands.next()
    logger.ends_cleanly(signal.SIGINT)
    (table,) = load_demonstrations([tmp_path / "drive"], BagSettings(robot="scout"))[0].values()
    assert len(table.commands) >= 5 and np.allclose(table.commands, (0.1, 0.7))


def test_the_fitter_learns_from_a_bag_that_is_being_played(graph, scout, tmp_path):
    scout("simulate", "--episodes", 1, "--blocked-share", 0, "--out", tmp_path / "bag")
    fitter = graph.start("fitter", out="models", models=["policy"], robot="scout", silence=1, **QUICK_CLONE)
    fitter.says("listening on /scan")
    as_recorded = "-r", "recorded_command:=cmd_vel"
    graph.start("player", *as_recorded, bag="bag", speed=10, wait_for=["fitter"]).ends_cleanly()
    fitter.ends_cleanly()
    heard, played = (scout("inspect", tmp_path / name)["bags"][0] for name in ("models/heard", "bag"))
    assert heard["scans"] == pytest.approx(played["scans"], rel=0.1)
    assert load_policy(tmp_path / "models" / "policy.npz").features.goal


@pytest.mark.long
def test_live_evaluation_scores_a_controller_as_the_batched_one_does(graph, trained, scout, tmp_path):
    graph.start("scout_sim", lockstep=True, speed=50)
    graph.start("policy_node", policy=trained.policy, **PATIENT)
    graph.start("evaluator", live=True, name="mine", episodes=3, seed=2, out="live.json").ends_cleanly()
    live = json.loads((tmp_path / "live.json").read_text())
    batched = scout(
        "evaluate", trained.policy, "--episodes", 3, "--seed", 2, "--out", tmp_path / "batched.json"
    )
    assert live["scenarios"] == batched["scenarios"] and live["policies"][0]["name"] == "mine"
    ours, theirs = (result["policies"][0]["runs"] for result in (live, batched))
    # A scan that overtakes its odometry sets one drive apart from its batched twin, but seldom all three.
    assert np.abs(np.subtract(ours["steps"], theirs["steps"])).min() <= 2
    assert scout("compare", tmp_path / "live.json", tmp_path / "batched.json")["verdict"] == "cannot say"


def test_a_controller_that_never_moves_is_not_running_and_gets_no_score(graph, tmp_path):
    graph.node.create_publisher(Twist, "cmd_vel", 1)
    graph.start("scout_sim", speed=100, goal="map")
    evaluator = graph.start("evaluator", live=True, name="nav2", episodes=1, out="live.json")
    assert "nav2 is not running: it never moved" in evaluator.is_refused()
    assert not (tmp_path / "live.json").exists()


def test_job_nodes_refuse_bad_input_and_can_be_interrupted(graph, tmp_path):
    missing, aimless = graph.start("fitter", bags=["gone"]), graph.start("evaluator")
    waiting = graph.start("fitter", out="listening")
    assert "gone: no such file or folder" in missing.is_refused()
    assert "give either policies, or live:=true" in aimless.is_refused()
    waiting.says("listening on")
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait(30) == 130 and "Traceback" not in waiting.output
    assert not list(tmp_path.rglob("*.npz"))
