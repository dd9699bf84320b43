"""The tree of coordinate frames, with each frame's latest transform."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from transforms3d.euler import mat2euler
from transforms3d.quaternions import quat2mat

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Mount
from scout_learn.core.types import Array

_BASE_NAMES = ("base_footprint", "base_link", "base", "chassis", "chassis_link")


class Frames:
    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Sequence[float]]] = {}

    def add(self, parent: str, child: str, pose: Sequence[float]) -> None:
        """`pose` is the child's position x, y, z and orientation x, y, z, w in the parent."""
        if np.isfinite(pose).all():
            self._links[child.lstrip("/")] = parent.lstrip("/"), pose

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to the root."""
        line = [frame.lstrip("/")]
        while line[-1] in self._links and self._links[line[-1]][0] not in line:
            line.append(self._links[line[-1]][0])
        return line

    def lookup(self, target: str, source: str) -> Array | None:
        """The 4×4 matrix that takes points from `source` to `target`, if the two are connected."""
        up, down = self.ancestry(source), self.ancestry(target)
        shared = next((frame for frame in up if frame in down), None)
        if shared is None:
            return None
        return np.linalg.solve(self._chain(down[: down.index(shared)]), self._chain(up[: up.index(shared)]))

    def mount(self, lidar: str, base: str) -> Mount | None:
        """Where the transforms put the lidar's frame: on `base` or, failing that, on a base's usual name."""
        chain = self.ancestry(self.known_as(lidar))
        usual = [frame for frame in reversed(chain) if frame.rpartition("/")[2] in _BASE_NAMES]
        for frame in filter(None, [base, *usual]):
            if (matrix := self.lookup(frame, chain[0])) is not None:
                numbers = np.round([*matrix[:3, 3], *mat2euler(matrix)], 9) + 0.0  # -0.0 becomes 0.0
                try:
                    return Mount(
                        **dict(zip(("x", "y", "z", "roll", "pitch", "yaw"), numbers.tolist(), strict=True))
                    )
                except ScoutError as error:
                    raise ScoutError(
                        f"the transform from {frame} to {chain[0]} is no mount: {error}"
                    ) from error
        return None

    def known_as(self, frame: str) -> str:
        """Drivers often leave off a prefix that the transforms have, or add one."""
        frame = frame.lstrip("/")
        alike = [
            name for name in self._links if f"/{name}".endswith(f"/{frame}") or frame.endswith(f"/{name}")
        ]
        return alike[0] if len(alike) == 1 else frame

    def _chain(self, frames: list[str]) -> Array:
        matrix = np.eye(4)
        for frame in frames:
            pose, link = self._links[frame][1], np.eye(4)
            link[:3, :3], link[:3, 3] = quat2mat([pose[6], *pose[3:6]]), pose[:3]
            matrix = link @ matrix
        return matrix


def pose_numbers(position: Any, turn: Any) -> tuple[float, ...]:
    """A message's position and quaternion, as `Frames.add` takes them."""
    return position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w
