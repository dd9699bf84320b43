"""The fixtures that the tests of the nodes and of the launch files share."""

import fcntl
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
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
def stand_ins(pytestconfig):
    """The environment in which a node finds tf2_msgs and nav2_msgs. The rclpy wheels lack both."""
    missing = [package for package in ("nav2_msgs", "tf2_msgs") if not find_spec(package)]
    if not missing:
        return {}
    if not (shutil.which("cmake") and shutil.which("c++") and find_spec("ament_package")):
        pytest.skip(f"building a stand-in for {missing[0]} needs cmake, a C++ compiler and the dev extra")
    prefix = pytestconfig.cache.mkdir("stand_ins")  # one build serves every worker and every run
    options = {
        "CMAKE_PREFIX_PATH": sys.prefix,
        "CMAKE_INSTALL_PREFIX": prefix,
        "Python3_EXECUTABLE": sys.executable,
    }
    environment = os.environ | {"AMENT_PREFIX_PATH": sys.prefix}

    def build(package):
        source, folder = Path(__file__).with_name("ros") / package, prefix / "build" / package
        configure = ["-S", source, "-B", folder, *(f"-D{name}={value}" for name, value in options.items())]
        for arguments in configure, ["--build", folder, "--target", "install", "--parallel", "2"]:
            subprocess.run(["cmake", *arguments], check=True, env=environment)

    with (prefix / "lock").open("w") as lock, ThreadPoolExecutor() as pool:
        fcntl.flock(lock, fcntl.LOCK_EX)
        list(pool.map(build, missing))
    found = {"LD_LIBRARY_PATH": prefix / "lib", "PYTHONPATH": next(prefix.glob("lib/python*/site-packages"))}
    return {name: os.pathsep.join(filter(None, [str(path), os.getenv(name)])) for name, path in found.items()}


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
def trained(shipped):
    """The shipped policy, a test seed on which it reaches the goal, and the commands that it gives there."""
    from scout_learn import load_pilot
    from scout_learn.sim.rollout import record
    from scout_learn.sim.simulator import Outcome, Simulator
    from scout_learn.sim.worlds.corridors import Corridors

    pilot = load_pilot(shipped)
    scenarios = [Corridors(pilot.robot).scenario(seed) for seed in range(20)]
    # As in scout_sim, the lidar is the one that the world's rules name.
    episodes, traces = record(Simulator(scenarios, pilot.robot, lidar="auto"), pilot)
    # The roomiest success does not hinge on rounding.
    seed = int(((episodes.outcome == Outcome.SUCCESS) * episodes.clearance).argmax())
    return SimpleNamespace(policy=shipped, seed=seed, commands=traces[seed].demonstrated)
