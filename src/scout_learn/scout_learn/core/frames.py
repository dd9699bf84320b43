"""The tree of coordinate frames, with each frame's latest transform."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from transforms3d.euler import mat2euler
from transforms3d.quaternions import quat2mat

from scout_learn.core.robot import Robot
from scout_learn.core.types import Array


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

    def mounted(self, robot: Robot, base: str, lidar: str) -> Robot | None:
        """The profile with its lidar where the transforms put it, if they do."""
        matrix = self.lookup(base, lidar)
        if matrix is None or base.lstrip("/") == lidar.lstrip("/"):
            return None
        x, y, z, roll, pitch, yaw = np.round([*matrix[:3, 3], *mat2euler(matrix)], 4).tolist()
        return replace(robot, lidar=replace(robot.lidar, x=x, y=y, z=z, roll=roll, pitch=pitch, yaw=yaw))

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
