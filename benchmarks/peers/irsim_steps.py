"""Steps a second of irsim-x in a world file: one robot, or its batch mode."""

import sys

import irsim
import numpy as np
from timing import cpu_seconds

world, robots, steps = sys.argv[1], int(sys.argv[2]), 200
options = (
    {"batch_size": robots}
    if robots > 1
    else {"display": False, "disable_all_plot": True, "log_level": "ERROR"}
)
environment = irsim.make(world, **options)
command = np.tile(np.float32([0.3, 0.6]), (robots, 1)) if robots > 1 else np.array([[0.3], [0.6]])


def drive():
    for _ in range(steps):
        environment.step(command)
        environment.get_lidar_scan()


print(robots * steps / cpu_seconds(drive))
