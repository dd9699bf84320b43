"""Drives one episode through the real nodes, each in its own process, and prints the outcome as JSON."""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scout_learn.core.errors import ScoutError
from scout_learn.core.policy import load_policy
from scout_learn.core.types import Json
from scout_learn_ros import processes

_PATIENCE = 300  # s; enough to compile the simulator on a small, busy machine


def drive(policy: Path, detector: Path | None, out: Path, seed: int = 0, world: str = "corridor") -> Json:
    """Sets this process's ROS domain, so it can be called only once."""
    from scout_learn_ros.recorder import unused

    load_policy(policy)  # refused here, before the logger has made a bag
    out, started = unused(out), time.monotonic()
    with TemporaryDirectory(prefix="scout-") as folder, processes.private_domain() as environment:
        scratch = Path(folder)
        os.environ.update(environment, ROS_LOG_DIR=folder, OPENBLAS_NUM_THREADS="1")
        detecting = {"detector": detector} if detector else {}
        nodes: dict[str, Json] = {
            # In lock-step the robot cannot move while the machine stalls, so a stall is no fault.
            "policy_node": {"policy": policy, "enabled": True, "timeout": 10, **detecting},
            "logger": {"output": out, "use_sim_time": True},
            **({"blocked_detector": detecting} if detector else {}),
        }
        simulation = {"seed": seed, "world": world, "robot": policy, "episodes": 1}
        nodes["scout_sim"] = simulation | {"speed": 50, "lockstep": True, "wait_for": list(nodes)}
        running = {}
        try:
            for name, parameters in nodes.items():
                with (scratch / name).open("w") as log:
                    running[name] = subprocess.Popen(
                        processes.command(name, parameters), stdout=log, stderr=log
                    )
            result = _outcome(running)
        finally:
            processes.stop(*running.values())
        for name, process in running.items():
            if process.returncode:
                last_words = (scratch / name).read_text().strip().rpartition("\n")[2]
                raise ScoutError(last_words or f"{name} ended with code {process.returncode}")
    if not result:
        raise ScoutError(
            "the nodes did not finish the episode; check that DDS works on the loopback interface"
        )
    summary = {key: result[key] for key in ("seed", "outcome", "seconds", "commands")}
    return summary | {
        "nodes": list(nodes),
        "bag": str(out),
        "wall_seconds": round(time.monotonic() - started, 1),
    }


def _outcome(running: dict[str, subprocess.Popen[Any]]) -> Json | None:
    import rclpy
    from rclpy.signals import SignalHandlerOptions
    from std_msgs.msg import String

    from scout_learn_ros.node import LATCHED

    heard: list[Any] = []
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node, deadline = rclpy.create_node("episode"), time.monotonic() + _PATIENCE
        node.create_subscription(String, "outcome", heard.append, LATCHED)
        alive = True
        while alive and not heard and time.monotonic() < deadline:
            alive = all(process.poll() is None for process in running.values())
            rclpy.spin_once(node, timeout_sec=0.2)
    finally:
        rclpy.shutdown()
    return json.loads(heard[0].data) if heard else None


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scout_learn_ros.episode", description=__doc__)
    parser.add_argument("--policy", type=Path, required=True, help="the policy's model file")
    parser.add_argument("--detector", type=Path, help="a detector's model file")
    parser.add_argument("--out", type=Path, required=True, help="the bag that the logger writes")
    parser.add_argument("--seed", type=int, default=0, help="the test scenario")
    parser.add_argument("--world", default="corridor", help="as for scout_sim")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the nodes are stopped
    try:
        print(json.dumps(drive(**vars(parser.parse_args()))))
    except ScoutError as error:
        print("episode:", error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
