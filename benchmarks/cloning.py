"""CPU time to fit a network policy to the held-out error that a PyTorch loop reaches in five epochs."""

import tempfile
from pathlib import Path

import numpy as np
from timing import cpu_seconds, report, run_peer

from scout_learn.core.models.features import Features
from scout_learn.core.robot import Robot
from scout_learn.learn.estimators import fit_network
from scout_learn.sim.drivers.expert import expert_grid
from scout_learn.sim.worlds.corridors import Corridors
from scout_learn.training.practice import Practice

robot = Robot()
practice = Practice(Corridors(robot), robot)
parts = [practice.demonstrate(range(first, first + 275), None, 1.0) for first in range(0, 1375, 275)]
inputs = np.concatenate([Features()(observation) for observation, _ in parts])
targets = np.concatenate([labels for _, labels in parts]) @ expert_grid(robot).commands
inputs, targets = (((table - table.mean(0)) / table.std(0)).astype(np.float32) for table in (inputs, targets))
train, test = slice(100_000), slice(-len(parts[-1][1]), None)

with tempfile.TemporaryDirectory() as scratch:
    np.savez(Path(scratch, "rows.npz"), inputs[train], targets[train], inputs[test], targets[test])
    torch_seconds, torch_error = run_peer("torch_cloning.py", Path(scratch, "rows.npz"), 5)


def error_after(epochs):
    network = fit_network(inputs[train], targets[train], np.random.default_rng(0), (256, 128), epochs=epochs)
    return np.mean((network.predict(inputs[test]) - targets[test]) ** 2)


epochs = next(epochs for epochs in range(1, 100) if error_after(epochs) <= torch_error)
seconds = cpu_seconds(lambda: error_after(epochs))
report(
    f"Network fits to equal error ({epochs} epochs)",
    1 / seconds,
    "PyTorch, batches of 32",
    1 / torch_seconds,
    4,
)
