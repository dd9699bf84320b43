"""The fixtures that the tests of the nodes and of the launch files share."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from scout_learn_ros.support.processes import private_domain
from tiny_models import steady_policy, wall_detector


@pytest.fixture
def graph(tmp_path):
    from ros_graph import Graph

    with private_domain() as environment:
        graph = Graph(tmp_path, environment | {"OPENBLAS_NUM_THREADS": "1"})
        yield graph
        graph.close()


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    models = {
        "aimless": steady_policy(goal=False),
        "seeker": steady_policy(goal=True),
        "detector": wall_detector(),
    }
    for name, model in models.items():
        model.save(folder / f"{name}.npz")
    return SimpleNamespace(**{name: folder / f"{name}.npz" for name in models})


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A briefly trained policy, a test seed on which it reaches the goal, and the steps that takes."""
    from scout_learn import load_pilot
    from scout_learn.sim.rollout import rollout
    from scout_learn.sim.simulator import Outcome, Simulator
    from scout_learn.sim.worlds.catalogue import open_worlds

    policy = tmp_path_factory.mktemp("trained") / "policy.npz"
    train = ["train", "--rounds=3", "--episodes=40", "--workers=1", f"--out={policy}"]
    subprocess.run([sys.executable, "-m", "scout_learn", *train], check=True, capture_output=True)
    pilot = load_pilot(policy)
    worlds = open_worlds("corridor", pilot.robot)
    episodes = rollout(Simulator([worlds.scenario(seed) for seed in range(20)], pilot.robot), pilot)
    # The roomiest success does not hinge on rounding.
    seed = int(((episodes.outcome == Outcome.SUCCESS) * episodes.clearance).argmax())
    return SimpleNamespace(policy=policy, seed=seed, steps=int(episodes.steps[seed]))
