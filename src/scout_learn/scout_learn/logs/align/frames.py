"""What Scout needs from a bag's transforms: where the lidar sits, and where the map lies."""

from itertools import pairwise

import numpy as np
from transforms3d.euler import mat2euler

from scout_learn.core.errors import ScoutError
from scout_learn.core.frames import Frames
from scout_learn.core.geometry import compose
from scout_learn.core.robot import Mount
from scout_learn.core.types import Array
from scout_learn.logs.align.recording import Recording, planar
from scout_learn.logs.align.series import latest

_BASE_NAMES = ("base_footprint", "base_link", "base", "chassis", "chassis_link")


def find_mount(recording: Recording) -> Mount | None:
    """The scan's frame in the base frame, through any chain of transforms."""
    frames, chain = _ancestry(recording, recording.streams["scan"].frame)
    bases = [f for f in chain if f and (f == recording.base_frame or f.rpartition("/")[2] in _BASE_NAMES)]
    matrix = frames.lookup(bases[-1], chain[0]) if bases else None
    if matrix is None:
        return None
    for child, parent in pairwise(chain[: chain.index(bases[-1]) + 1]):
        turns = recording.transforms[parent, child].values[:, 3:]
        if len(turns) > 10 and np.mean(np.abs(turns @ turns[-1]) < 0.998 * (turns[-1] @ turns[-1])) > 0.2:
            raise ScoutError(f"the lidar turns on the robot ({parent} → {child}); Scout needs a fixed mount")
    numbers = np.round([*matrix[:3, 3], *mat2euler(matrix)], 9) + 0.0  # adding zero turns -0.0 into 0.0
    try:
        return Mount(**dict(zip(("x", "y", "z", "roll", "pitch", "yaw"), numbers.tolist(), strict=True)))
    except ScoutError as error:
        raise ScoutError(f"the transform from {bases[-1]} to {chain[0]} is no mount: {error}") from error


def odom_frame_in(recording: Recording, frame: str, at: Array) -> Array | None:
    """The pose (len(at), 3) of the odom frame in `frame` at those times, if the bag tells."""
    odom, pose = recording.streams["odom"].frame, np.zeros((len(at), 3))
    if frame in ("", odom):
        return pose
    _, chain = _ancestry(recording, odom)
    if frame not in chain:
        return None
    for child, parent in pairwise(chain[: chain.index(frame) + 1]):
        edge = recording.transforms[parent, child]
        pose = compose(planar(edge.values)[np.maximum(latest(edge.heard, at), 0)], pose)
    return pose


def _ancestry(recording: Recording, frame: str) -> tuple[Frames, list[str]]:
    """Drivers often leave off a prefix that the transforms have, or add one."""
    frames = Frames()
    for (parent, child), edge in recording.transforms.items():
        frames.add(parent, child, edge.values[-1])
    children = {child for _, child in recording.transforms}
    alike = [child for child in children if f"/{child}".endswith(f"/{frame}") or frame.endswith(f"/{child}")]
    return frames, frames.ancestry(alike[0] if len(alike) == 1 else frame)
