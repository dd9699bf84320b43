"""Planar poses. A pose is (x, y, heading) on the last axis; leading axes broadcast."""

import math
from typing import Any

import numpy as np

from scout_learn.core.types import Array


def wrap(angle: Any) -> Any:
    """The same angle in [-π, π)."""
    return (angle + math.pi) % math.tau - math.pi


def yaw_of(x: Any, y: Any, z: Any, w: Any) -> Any:
    """The heading of a quaternion, normalised or not."""
    return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def to_local(pose: Array, point: Array) -> Array:
    """A point (..., 2) as seen from `pose`."""
    cos, sin = np.cos(pose[..., 2]), np.sin(pose[..., 2])
    dx, dy = point[..., 0] - pose[..., 0], point[..., 1] - pose[..., 1]
    return np.stack([cos * dx + sin * dy, cos * dy - sin * dx], axis=-1)


def to_world(pose: Array, point: Array) -> Array:
    """The inverse of `to_local`."""
    cos, sin = np.cos(pose[..., 2]), np.sin(pose[..., 2])
    x, y = point[..., 0], point[..., 1]
    return np.stack([pose[..., 0] + cos * x - sin * y, pose[..., 1] + sin * x + cos * y], axis=-1)


def compose(pose: Array, step: Array) -> Array:
    """The pose after a step (forward, left, turn) taken from `pose`."""
    return np.concatenate([to_world(pose, step), wrap(pose[..., 2:] + step[..., 2:])], axis=-1)


def between(start: Array, end: Array) -> Array:
    """The step that leads from `start` to `end`."""
    return np.concatenate([to_local(start, end), wrap(end[..., 2:] - start[..., 2:])], axis=-1)


def arc(command: Array, duration: Any) -> Array:
    """The step of an ideal differential drive that holds (v, ω) for `duration`."""
    turn = command[..., 1] * duration
    chord = command[..., 0] * duration * np.sinc(turn / math.tau)
    return np.stack([chord * np.cos(turn / 2), chord * np.sin(turn / 2), turn], axis=-1)
