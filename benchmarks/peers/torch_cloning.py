"""Behaviour cloning as the `imitation` library runs it: Adam at 0.001 on batches of 32.

Prints the CPU seconds, then the held-out error.
"""

import sys
import time

import numpy as np
import torch

torch.set_num_threads(1)
torch.manual_seed(0)
with np.load(sys.argv[1]) as given:
    inputs, targets, test_inputs, test_targets = (torch.from_numpy(given[f"arr_{i}"]) for i in range(4))
layers = [torch.nn.Linear(inputs.shape[1], 256), torch.nn.ReLU(), torch.nn.Linear(256, 128), torch.nn.ReLU()]
network = torch.nn.Sequential(*layers, torch.nn.Linear(128, 2))
optimiser = torch.optim.Adam(network.parameters(), 1e-3)
start = time.process_time()
for _ in range(int(sys.argv[2])):
    for rows in torch.randperm(len(inputs)).split(32):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(network(inputs[rows]), targets[rows]).backward()
        optimiser.step()
seconds = time.process_time() - start
print(seconds, torch.nn.functional.mse_loss(network(test_inputs), test_targets).item())
