"""Steps a second of irsim-x in a world file: one robot, or its batch mode."""

import sys
from pathlib import Path

import irsim
import numpy as np
import yaml
from timing import cpu_seconds

world, robots, steps = sys.argv[1], int(sys.argv[2]), 200
options = (
    {"batch_size": robots}
    if robots > 1
    else {"display": False, "disable_all_plot": True, "log_level": "ERROR"}
)
environment = irsim.make(world, **options)
if robots > 1:  # batch mode reads no obstacles from the file
    for obstacle in yaml.safe_load(Path(world).read_text())["obstacle"]:
        shape, (x, y, _) = obstacle["shape"], obstacle["state"]
        size = {"radius": 0.3} if shape["name"] == "circle" else {"half_w": 0.3, "half_h": 0.3}
        environment.add_obstacle({"type": "circle" if "radius" in size else "rect", "x": x, "y": y, **size})
    assert np.nanmin(environment.get_lidar_scan()) < 3
command = np.tile(np.float32([0.3, 0.6, 0]), (robots, 1)) if robots > 1 else np.array([[0.3], [0.6]])


def drive():
    for _ in range(steps):
        environment.step(command)
        environment.get_lidar_scan()


print(robots * steps / cpu_seconds(drive))
