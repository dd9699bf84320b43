"""CPU time on one core, and the line that sets Scout beside a peer."""

import io
import json
import os
import subprocess
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of a few runs, so that compiling and cold caches do not count for either side."""
    best = float("inf")
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            work()
            best = min(best, time.process_time() - start)
    return best


def scout(*arguments: object) -> Any:
    """A whole command's JSON. It runs in this process, since neither side is charged for its imports."""
    from scout_learn.cli import main  # the peers' environment has no Scout

    with redirect_stdout(io.StringIO()) as output:
        if main([*map(str, arguments), "--json"]):
            raise SystemExit(1)
    return json.loads(output.getvalue())


def run_peer(script: str, *arguments: object) -> list[float]:
    """The numbers that a script in peers/ prints last, run in the peers' own environment."""
    here = Path(__file__).parent
    command = [here / ".peers/bin/python", here / "peers" / script, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(here), "OMP_NUM_THREADS": "1", "MPLBACKEND": "agg"}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [float(word) for word in output.splitlines()[-1].split()]


def report(work: str, rate: float, peer: str, peer_rate: float, target: float | None = None) -> None:
    """Rates are per CPU second; the target is the ratio to reach."""
    ratio = rate / peer_rate
    verdict = "" if target is None else f"  target {target:g}×: {'met' if ratio >= target else 'MISSED'}"
    print(f"{work:46}{rate:>12,.1f}/s  {peer:22}{peer_rate:>10,.1f}/s {ratio:>7.1f}×{verdict}", flush=True)
