"""Scans a second of raycast2d, from the given cells of a grid."""

import sys

import numpy as np
from raycast2D import Lidar2D
from timing import cpu_seconds

with np.load(sys.argv[1]) as given:
    lidar = Lidar2D(num_rays=360, FOV=360, ray_length=int(given["reach"]))
    lidar.set_map(np.where(given["solid"], 0, 255).astype(np.uint8))
    poses = [(int(x), int(y), 0.5) for x, y in given["cells"]]
print(len(poses) / cpu_seconds(lambda: [lidar.scan(pose) for pose in poses]))
