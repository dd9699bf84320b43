"""TF between real nodes."""

import signal

import pytest

from scout_learn.logs.formats.bags import open_bag

IN_NAMESPACE = "-r", "__ns:=/robot1"
GLOBAL_TF = "-r", "tf:=/tf", "-r", "tf_static:=/tf_static"


def test_nodes_in_a_namespace_take_the_mount_and_the_map_from_the_global_tf(
    graph, stand_ins, trained, scout, tmp_path
):
    (tmp_path / "backwards.yaml").write_text("lidar: {yaw: 3.14159265}")  # the policy's faced forwards
    graph.environment |= stand_ins
    logger = graph.start("logger", *IN_NAMESPACE, output="drive", use_sim_time=True)
    node = graph.start("policy_node", *IN_NAMESPACE, policy=trained.policy, enabled=True, timeout=10)
    episode = {"robot": "backwards.yaml", "goal": "map", "seed": trained.seed, "wait_for": ["logger"]}
    assert graph.simulate(*IN_NAMESPACE, *GLOBAL_TF, "-r", "clock:=/clock", **episode) == "success"
    assert "lidar mount (yaw 180°) from TF" in node.output

    logger.ends_cleanly(signal.SIGINT)
    with open_bag(tmp_path / "drive") as bag:
        counts = {topic.name: count for topic, count in bag.counts.items()}
    assert counts["/tf_static"] == 1 and counts["/tf"] > 50
    assert abs(scout("inspect", tmp_path / "drive")["bags"][0]["lidar_yaw"]) == pytest.approx(
        3.1416, abs=1e-3
    )
