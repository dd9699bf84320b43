"""Where a robot has come from, in a few numbers. They tell a policy that it is dithering, and the way out.

The first rows are its mean pose over each of `RECALL`, with the heading not wrapped. The others are anchors,
which it drags behind it on each of `TETHERS`: their place, and the seconds for which they have lain still.
"""

import numpy as np

from scout_learn.core.sensing.odometry import change_of_frame
from scout_learn.core.types import Array

RECALL = np.array([1.0, 3.0])  # s
TETHERS = np.array([0.8, 2.5])  # m
PAST_SHAPE = (len(RECALL) + len(TETHERS), 3)
MIRRORED_PAST = np.array(len(RECALL) * [(1, -1, -1)] + len(TETHERS) * [(1, -1, 1)], np.float32)
_MEANS, _ANCHORS = slice(len(RECALL)), slice(len(RECALL), None)
_AT_REST = 0.02  # m/s; rounding alone drags an anchor whose tether is taut
_LONG_WAY = 10.0  # m that it could have driven, from which a longer wait says no more


def moved_on(past: Array, before: Array, pose: Array, dt: float) -> Array:
    """The past (N, ·, 3) that was seen from `before`, as it is seen from `pose`."""
    turn, shift = change_of_frame(before[:, None], pose[:, None])
    places = (past[..., 0] + 1j * past[..., 1]) * turn + shift
    past = np.stack([places.real, places.imag, past[..., 2]], axis=2)
    past[:, _MEANS, 2] += np.angle(turn)
    past[:, _MEANS] *= np.exp(-dt / RECALL)[:, None]
    stretch = np.maximum(np.abs(places[:, _ANCHORS]) / TETHERS, 1)
    past[:, _ANCHORS, :2] /= stretch[..., None]
    past[:, _ANCHORS, 2] = (past[:, _ANCHORS, 2] + dt) * ((stretch - 1) * TETHERS < _AT_REST * dt)
    return past


def as_shares(past: Array, top: tuple[float, ...]) -> Array:
    """(N, inputs) from -1 to 1, for a robot with this top speed and turn rate."""
    speed, turn_rate = top
    scales = [(time * speed, time * speed, time * turn_rate) for time in RECALL]
    scales += [(length, length, _LONG_WAY / speed) for length in TETHERS]
    return np.minimum(np.maximum(past / scales, -1), 1).reshape(len(past), -1)
