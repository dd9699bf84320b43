"""TF between real nodes. On the rclpy wheels, a stand-in for tf2_msgs is built first."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from scout_learn.logs.formats.bags import open_bag

pytest.importorskip("rclpy", reason="rclpy is not installed")


@pytest.fixture(scope="module")
def with_tf(tmp_path_factory):
    """The environment in which a node finds tf2_msgs."""
    if importlib.util.find_spec("tf2_msgs"):
        return {}
    if not (shutil.which("cmake") and shutil.which("c++") and importlib.util.find_spec("ament_package")):
        pytest.skip(
            "tf2_msgs is not installed, and building it needs cmake, a C++ compiler and the dev extra"
        )
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("tf2_msgs")
    options = {
        "CMAKE_PREFIX_PATH": sys.prefix,
        "CMAKE_INSTALL_PREFIX": prefix,
        "Python3_EXECUTABLE": sys.executable,
    }
    for arguments in (
        [
            "-S",
            Path(__file__).with_name("tf2_msgs"),
            "-B",
            build,
            *(f"-D{k}={v}" for k, v in options.items()),
        ],
        ["--build", build, "--target", "install", "--parallel", "2"],
    ):
        subprocess.run(["cmake", *arguments], check=True, env=os.environ | {"AMENT_PREFIX_PATH": sys.prefix})
    found = {"LD_LIBRARY_PATH": prefix / "lib", "PYTHONPATH": next(prefix.glob("lib/python*/site-packages"))}
    return {name: os.pathsep.join(filter(None, [str(path), os.getenv(name)])) for name, path in found.items()}


def test_the_mount_and_a_goal_in_the_map_come_through_tf(graph, with_tf, trained, scout, tmp_path):
    (tmp_path / "backwards.yaml").write_text("lidar: {yaw: 3.14159265}")
    graph.environment |= with_tf
    logger = graph.start("logger", output="drive", use_sim_time=True)
    node = graph.start(
        "policy_node", policy=trained.policy, enabled=True, timeout=10
    )  # fitted facing forwards
    assert (
        graph.simulate(robot="backwards.yaml", goal="map", seed=trained.seed, wait_for=["logger"])
        == "success"
    )
    assert "lidar mount (yaw 180°) from TF" in node.output

    logger.ends_cleanly(signal.SIGINT)
    with open_bag(tmp_path / "drive") as bag:
        counts = {topic.name: count for topic, count in bag.counts.items()}
    assert counts["/tf_static"] == 1 and counts["/tf"] > 50
    assert abs(scout("inspect", tmp_path / "drive")["bags"][0]["lidar_yaw"]) == pytest.approx(
        3.1416, abs=1e-3
    )
