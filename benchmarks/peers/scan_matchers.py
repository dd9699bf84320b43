"""Scans a second of KISS-ICP or small_gicp on the given runs of scans. The poses are saved beside them."""

import sys

import numpy as np
import small_gicp
from kiss_icp.config import KISSConfig
from kiss_icp.kiss_icp import KissICP
from timing import cpu_seconds

path, name, voxel = sys.argv[1], sys.argv[2], float(sys.argv[3])


def kiss_icp(clouds, steps):
    config = KISSConfig()
    config.data.max_range, config.data.deskew, config.registration.max_num_threads = 20.0, False, 1
    config.mapping.voxel_size = voxel
    config.adaptive_threshold.initial_threshold, config.adaptive_threshold.min_motion_th = voxel, 0.01
    matcher = KissICP(config)
    for cloud, step in zip(clouds, steps, strict=True):
        matcher.last_delta = step  # odometry, in place of its constant velocity
        matcher.register_frame(cloud, np.zeros(0))
        yield matcher.last_pose


def gicp(clouds, steps):
    seen, pose = small_gicp.GaussianVoxelMap(voxel), np.eye(4)
    for number, (points, step) in enumerate(zip(clouds, steps, strict=True)):
        cloud = small_gicp.voxelgrid_sampling(points, voxel / 4)
        small_gicp.estimate_covariances(cloud, num_neighbors=10)
        if number:
            pose = small_gicp.align(
                seen, cloud, pose @ step, max_correspondence_distance=voxel
            ).T_target_source
        seen.insert(cloud, pose)
        yield pose


def matrix(x, y, turn):
    cos, sin = np.cos(turn), np.sin(turn)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])


def match():
    poses[:] = [pose for run in runs for pose in {"KISS-ICP": kiss_icp, "small_gicp": gicp}[name](*run)]


with np.load(path) as given:
    clouds = [
        np.pad(scan[np.isfinite(scan[:, 0])], ((0, 0), (0, 1))).astype(float) for scan in given["points"]
    ]
    steps, ends = [matrix(*step) for step in given["steps"]], given["ends"]
runs, poses = [(clouds[a:b], steps[a:b]) for a, b in zip([0, *ends], ends, strict=False)], []
seconds = cpu_seconds(match, repeats=2)
np.save(f"{path}.npy", [(pose[0, 3], pose[1, 3], np.arctan2(pose[1, 0], pose[0, 0])) for pose in poses])
print(len(poses) / seconds)
