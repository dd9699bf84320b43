"""Two policies drive scout_sim through the nodes, and the logger's bags are compared."""

import json
import signal

import pytest

from ros_graph import wait

EPISODES = 2


@pytest.mark.long
def test_the_bags_give_the_simulators_own_counts(graph, trained, tiny, scout, tmp_path):
    (tmp_path / "robot.yaml").write_text("lidar: {rate: 5}")  # half the messages
    truth = []
    for name, policy in ("old", tiny.seeker), ("new", trained.policy):
        running = [
            graph.start("logger", output=name, use_sim_time=True),
            graph.start(
                "policy_node", policy=policy, robot="robot.yaml", enabled=True, timeout=10, patience=5
            ),
        ]
        wait(lambda: graph.node.count_subscribers("/diagnostics"))
        graph.simulate(
            robot="robot.yaml", seed=trained.seed, episodes=EPISODES, speed=100, wait_for=["logger"]
        )
        for node in running:
            node.ends_cleanly(signal.SIGINT)
        truth.append(
            [json.loads(line) for line in (tmp_path / "outcomes").read_text().splitlines()[-EPISODES:]]
        )

    old, new = (side["runs"] for side in scout("compare", tmp_path / "old", tmp_path / "new")["candidates"])
    words = {"success": "success", "timeout": "gave up", "collision": "unfinished"}
    for runs, episodes in zip((old, new), truth, strict=True):
        assert runs["outcome"] == [words[episode["outcome"]] for episode in episodes]
        assert runs["collided"] == [None] * EPISODES and runs["interventions"] == [0] * EPISODES
        for time, episode in zip(runs["time"], episodes, strict=True):
            assert episode["outcome"] != "success" or abs(time - episode["seconds"]) < 1
    assert "gave up" in old["outcome"] and "success" in new["outcome"]
