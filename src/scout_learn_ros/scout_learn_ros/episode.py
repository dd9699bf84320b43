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

from scout_learn.core.errors import ScoutError
from scout_learn.core.models.detector import load_detector
from scout_learn.core.models.policy import load_policy
from scout_learn.core.outputs import check_new
from scout_learn.core.types import Json
from scout_learn_ros.support import processes

_PATIENCE = 300  # s; enough to compile the simulator on a small, busy machine


def drive(policy: Path, detector: Path | None, out: Path, seed: int = 0, world: str = "corridor") -> Json:
    load_policy(policy)  # bad input is refused before the logger has made a bag
    if detector:
        load_detector(detector)
    check_new(out, [] if world == "corridor" else [Path(world).expanduser()])
    started, detecting = time.monotonic(), {"detector": detector} if detector else {}
    nodes: dict[str, Json] = {
        # In lock-step the robot cannot move while the machine stalls, so a stall is no fault.
        "policy_node": {"policy": policy, "enabled": True, "timeout": 10, "simulated": True, **detecting},
        "logger": {"output": out, "use_sim_time": True},
        **({"blocked_detector": detecting} if detector else {}),
    }
    with TemporaryDirectory(prefix="scout-") as folder:
        outcomes = Path(folder) / "outcomes"
        simulation = {"seed": seed, "world": world, "robot": policy, "episodes": 1, "outcomes": outcomes}
        nodes["scout_sim"] = simulation | {"speed": 50, "lockstep": True, "wait_for": list(nodes)}
        _run(nodes, Path(folder))
        if not outcomes.exists():
            raise ScoutError("the nodes did not finish the episode; check that DDS works on loopback")
        result = json.loads(outcomes.read_text())
    summary = {key: result[key] for key in ("seed", "outcome", "seconds", "commands")}
    return summary | {
        "nodes": list(nodes),
        "bag": str(out),
        "wall_seconds": round(time.monotonic() - started, 1),
    }


def _run(nodes: dict[str, Json], logs: Path) -> None:
    """Until one of them ends."""
    running, deadline = {}, time.monotonic() + _PATIENCE
    with processes.private_domain() as domain:
        environment = os.environ | domain | {"ROS_LOG_DIR": str(logs), "OPENBLAS_NUM_THREADS": "1"}
        try:
            for name, parameters in nodes.items():
                with (logs / name).open("w") as log:
                    command = processes.command(name, parameters)
                    running[name] = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
            while all(process.poll() is None for process in running.values()) and time.monotonic() < deadline:
                time.sleep(0.05)
            failed = [name for name, process in running.items() if process.returncode]
        finally:
            processes.stop(*running.values())
    for name in [*failed, *running]:
        if code := running[name].returncode:
            raise ScoutError(
                (logs / name).read_text().strip().rpartition("\n")[2] or f"{name} ended with {code}"
            )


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
