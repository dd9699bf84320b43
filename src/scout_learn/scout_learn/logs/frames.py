"""What Scout needs from a bag's transforms: where the lidar sits, and where the map lies."""

import numpy as np
from transforms3d.euler import mat2euler
from transforms3d.quaternions import quat2mat

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import compose
from scout_learn.core.robot import Mount
from scout_learn.core.types import Array
from scout_learn.logs.recording import Recording, planar
from scout_learn.logs.series import latest

_BASE_NAMES = ("base_footprint", "base_link", "base", "chassis", "chassis_link")


def find_mount(recording: Recording) -> Mount | None:
    """The scan's frame in the base frame, through any chain of transforms."""
    chain = _ancestry(recording, recording.streams["scan"].frame)
    bases = [f for f in chain if f == recording.base_frame or f.rpartition("/")[2] in _BASE_NAMES]
    if not bases:
        return None
    position, axes = np.zeros(3), np.eye(3)
    for child, parent in zip(chain, chain[1 : chain.index(bases[-1]) + 1], strict=False):
        values = recording.transforms[parent, child].values
        last = values[-1]  # a static transform that is sent again replaces the one before
        turned = np.abs(values[:, 3:] @ last[3:]) < 0.998 * (last[3:] @ last[3:])
        if len(values) > 10 and turned.mean() > 0.2:
            raise ScoutError(f"the lidar turns on the robot ({parent} → {child}); Scout needs a fixed mount")
        rotation = quat2mat(np.roll(last[3:], 1))
        position, axes = rotation @ position + last[:3], rotation @ axes
    numbers = np.round([*position, *mat2euler(axes)], 9) + 0.0  # adding zero turns -0.0 into 0.0
    try:
        return Mount(**dict(zip(("x", "y", "z", "roll", "pitch", "yaw"), numbers.tolist(), strict=True)))
    except ScoutError as error:
        raise ScoutError(
            f"the transform from {bases[-1]} to {chain[0]} is no lidar mount: {error}"
        ) from error


def odom_frame_in(recording: Recording, frame: str, at: Array) -> Array | None:
    """The pose (len(at), 3) of the odom frame in `frame` at those times, if the bag tells."""
    odom = recording.streams["odom"].frame
    pose = np.zeros((len(at), 3))
    if frame in ("", odom):
        return pose
    chain = _ancestry(recording, odom)
    if frame not in chain:
        return None
    for child, parent in zip(chain, chain[1 : chain.index(frame) + 1], strict=False):
        edge = recording.transforms[parent, child]
        pose = compose(planar(edge.values)[np.maximum(latest(edge.heard, at), 0)], pose)
    return pose


def _ancestry(recording: Recording, frame: str) -> list[str]:
    """A frame, its parent, and so on. Drivers often leave off a prefix that the transforms have, or add one."""
    parents = {child: parent for parent, child in recording.transforms}
    alike = [child for child in parents if f"/{child}".endswith(f"/{frame}") or frame.endswith(f"/{child}")]
    chain = [alike[0] if len(alike) == 1 else frame]
    while chain[-1] in parents and parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain
