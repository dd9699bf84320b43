"""TF between real nodes."""

import signal

import pytest

from scout_learn.logs.formats.bags import open_bag


def test_the_mount_and_a_goal_in_the_map_come_through_tf(graph, stand_ins, trained, scout, tmp_path):
    (tmp_path / "backwards.yaml").write_text("lidar: {yaw: 3.14159265}")
    graph.environment |= stand_ins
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
