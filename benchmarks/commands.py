"""CPU time and memory of the commands that read bags or tables, on three sizes: `commands.py [ROS_2_BAG]`.

Each is a process of its own, so its imports count. Each first runs untimed, to compile its kernels.
"""

import os
import shlex
import sys
from pathlib import Path
from subprocess import DEVNULL, Popen
from tempfile import TemporaryDirectory

import numpy as np
from recordings import chosen_bags, repeat

MINUTES, ROWS, EPISODES = (1, 6, 60), (100, 5000, 50_000), (20, 1000, 10_000)
LOAD = """
import sys
from scout_learn.logs.load import load_demonstrations
from scout_learn.logs.settings import BagSettings
load_demonstrations([sys.argv[1]], BagSettings())
"""


def measure(*arguments: object) -> tuple[float, float]:
    """Python's seconds and megabytes. It runs in an empty folder, where a command may leave its output."""
    with TemporaryDirectory() as folder:
        command, environment = [sys.executable, *map(str, arguments)], os.environ | {"OMP_NUM_THREADS": "1"}
        child = Popen(command, cwd=folder, env=environment, stdout=DEVNULL, stderr=DEVNULL)
        _, failed, usage = os.wait4(child.pid, 0)
    if failed:
        raise SystemExit(f"this failed: {shlex.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def write_table(path: Path, rows: int) -> Path:
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, 6))
    target = np.sin(inputs).sum(axis=1) + rng.normal(0, 0.1, rows)
    np.savetxt(path, np.column_stack([inputs, target]), "%.4f", ",", header="a,b,c,d,e,f,y", comments="")
    return path


def write_scores(path: Path, episodes: int, mean: float) -> Path:
    np.savetxt(path, np.random.default_rng(episodes).normal(mean, 1, episodes), "%.4f")
    return path


def time_commands(source: Path, folder: Path) -> None:
    bags = [[repeat(source, folder, "sqlite3", minutes)] for minutes in MINUTES]
    tables = [[write_table(folder / f"{rows}.csv", rows)] for rows in ROWS]
    scores = [[write_scores(folder / f"{mean}_{n}.txt", n, mean) for mean in (5, 5.2)] for n in EPISODES]
    scout = "-m", "scout_learn"
    for name, command, flags, sizes in (
        ("load_demonstrations", ["-c", LOAD], [], bags),
        ("inspect", [*scout, "inspect"], [], bags),
        ("rebuild", [*scout, "rebuild"], ["--out", "maps"], bags),
        ("fit dynamics", [*scout, "fit", "dynamics"], [], bags),
        ("fit policy", [*scout, "fit", "policy"], ["--rollouts", 0], bags),
        ("fit table", [*scout, "fit", "table"], ["--target", "y"], tables),
        ("compare", [*scout, "compare"], [], scores),
    ):
        seconds, memory = zip(
            *(measure(*command, *files, *flags) for files in [sizes[0], *sizes]), strict=True
        )
        print(f"{name:22}", *(f"{one:6.2f} s" for one in seconds[1:]), f"{memory[-1]:6.0f} MB", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        bag, *_ = chosen_bags(Path(scratch), "bags/neato23_obstacle_avoider")
        time_commands(bag, Path(scratch))
