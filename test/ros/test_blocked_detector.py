import signal

import numpy as np
import pytest

from ros_graph import Base, wait

# isort: split
from std_msgs.msg import Bool, Float32


def test_it_classifies_scans_and_its_threshold_changes_while_it_runs(graph, tiny):
    base, said = Base(graph), graph.diagnostics()
    verdicts = graph.listen(Bool, "blocked", convert=lambda message: message.data)
    probabilities = graph.listen(Float32, "blocked_probability", convert=lambda message: message.data)
    node = graph.start("blocked_detector", detector=tiny.detector)
    assert probabilities.next() == pytest.approx(0.16, abs=0.01) and not verdicts.next()

    base.ranges = np.full(360, 0.5)
    verdicts.next(bool)
    assert graph.set("blocked_detector", threshold=0.9).successful  # above 0.84, within the hysteresis
    verdicts.next(lambda blocked: not blocked)
    assert "threshold must be at most 1" in graph.set("blocked_detector", threshold=2).reason

    base.ranges = np.full(360, np.inf)
    wait(lambda: "no verdict: lidar blind" in said)
    node.ends_cleanly(signal.SIGTERM)
