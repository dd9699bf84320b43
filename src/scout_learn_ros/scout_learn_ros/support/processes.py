"""Runs nodes as child processes, on a domain where they cannot reach a real robot."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from scout_learn.core.errors import ScoutError

_DOMAINS = range(32, 102)  # above those that people pick, and below the ones whose ports clash on Linux
_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


def loopback() -> dict[str, str]:
    """The environment that keeps ROS traffic on this machine."""
    humble = {"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", **dict.fromkeys(_WAYS_OUT, ""), **humble}


@contextmanager
def private_domain() -> Iterator[dict[str, str]]:
    """The environment of a loopback domain that nothing else on this machine is using."""
    for domain in random.sample(_DOMAINS, len(_DOMAINS)):
        port = "127.0.0.1", 7410 + 250 * domain  # DDS gives this UDP port to a domain's first process
        with socket.socket() as reservation:
            try:
                reservation.bind(port)
                with socket.socket(type=socket.SOCK_DGRAM) as trial:
                    trial.bind(port)
            except OSError:
                continue
            yield loopback() | {"ROS_DOMAIN_ID": str(domain)}
            return
    raise ScoutError("no ROS domain is free on this machine; stop some nodes")


def command(node: str, parameters: Mapping[str, Any]) -> list[str]:
    settings = [
        f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}" for name, value in parameters.items()
    ]
    flags = [word for setting in settings for word in ("-p", setting)]
    return [sys.executable, "-m", f"scout_learn_ros.{node}", "--ros-args", *flags]


def stop(*processes: subprocess.Popen[Any]) -> None:
    for process in processes:
        process.send_signal(signal.SIGINT)
    for process in processes:
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
