"""What Scout needs from a bag's transforms: where the lidar sits, and where the map lies."""

from difflib import get_close_matches
from itertools import pairwise

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.frames import Frames
from scout_learn.core.geometry import compose, wrap
from scout_learn.core.robot import Mount
from scout_learn.core.types import Array
from scout_learn.logs.align.recording import Recording, planar
from scout_learn.logs.align.series import latest_or_first


def find_mount(recording: Recording) -> Mount | None:
    """The scan's frame in the base frame, through any chain of transforms."""
    lidar = recording.streams["scan"].frame
    mount = _frames(recording, 1).mount(lidar, recording.base_frame)
    earlier = [
        _frames(recording, share).mount(lidar, recording.base_frame) for share in np.linspace(0, 0.9, 10)
    ]
    if mount and sum(abs(wrap(other.yaw - mount.yaw)) > 0.13 for other in earlier if other) > 2:
        raise ScoutError(f"the lidar ({lidar}) turns on the robot; Scout needs a fixed mount")
    return mount


def missing_link(recording: Recording) -> str | None:
    """Why the transforms give no mount, unless they were simply not recorded."""
    lidar, children = recording.streams["scan"].frame, sorted({child for _, child in recording.transforms})
    frames = _frames(recording, 1)
    if (root := frames.ancestry(frames.known_as(lidar))[-1]) != lidar:
        return f"its transforms lead from the scans' frame {lidar!r} only to {root!r}, and not to the base"
    if alike := get_close_matches(lidar, children, cutoff=0 if "tf_static" in recording.topics else 0.6):
        return f"its scans are in the frame {lidar!r}, but its transforms have {', '.join(map(repr, alike))}"
    return None


def base_rank(recording: Recording, frame: str) -> int:
    """How likely this is the robot's base: most if the lidar is mounted on it, and next by its name."""
    frames, scans = _frames(recording, 1), recording.streams.get("scan")
    carries = scans is not None and frame in frames.ancestry(frames.known_as(scans.frame))
    return 2 * carries + frame.rpartition("/")[2].startswith("base")


def odom_frame_in(recording: Recording, frame: str, at: Array) -> Array | None:
    """The pose (len(at), 3) of the odom frame in `frame` at those times, if the bag tells."""
    odom, pose = recording.streams["odom"].frame, np.zeros((len(at), 3))
    if frame in ("", odom):
        return pose
    frames = _frames(recording, 1)
    chain = frames.ancestry(frames.known_as(odom))
    if frame not in chain:
        return None
    for child, parent in pairwise(chain[: chain.index(frame) + 1]):
        edge = recording.transforms[parent, child]
        pose = compose(planar(edge.values)[latest_or_first(edge.heard, at)], pose)
    return pose


def _frames(recording: Recording, share: float) -> Frames:
    """The transforms as they stood this far through the bag."""
    frames = Frames()
    for (parent, child), edge in recording.transforms.items():
        frames.add(parent, child, edge.values[round(share * (len(edge) - 1))])
    return frames
