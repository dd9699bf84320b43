"""Small operations on series in time order."""

import numpy as np

from scout_learn.core.types import Array

SAME_INSTANT = 1e-5  # s; wider than the rounding of a stamp that is decades from its receive time


def period(times: Array) -> float:
    """The usual step. Bursts and gaps do not count."""
    lag = min(5, len(times) - 1)
    return float(np.median(times[lag:] - times[:-lag])) / lag if lag > 0 else 0.0


def longest_step(times: Array) -> float:
    """Anything longer is a gap."""
    return min(max(1.0, 5 * period(times)), 10.0)


def latest(times: Array, at: Array) -> Array:
    """The last row at or before each of `at`; -1 where there is none."""
    return np.searchsorted(times, at + SAME_INSTANT, side="right") - 1


def latest_or_first(times: Array, at: Array) -> Array:
    return np.maximum(latest(times, at), 0)


def scattered(count: int) -> Array:
    """Numbers from 0 to 1, of which any first few lie evenly: multiples of the golden ratio need no seed."""
    return np.arange(count) * 0.618034 % 1


def least_ahead(values: Array, rows: int) -> Array:
    """The minimum over each row and the `rows` after it."""
    values, reach = values.copy(), 0
    while reach < rows:
        step = min(reach + 1, rows - reach)
        values[:-step] = np.minimum(values[:-step], values[step:])
        reach += step
    return values


def stretches(starts_anew: Array) -> list[slice]:
    """Rows split before each True."""
    edges = np.union1d(np.flatnonzero(starts_anew), [0, len(starts_anew)]).tolist()
    return list(map(slice, edges[:-1], edges[1:]))


def pose_at(times: Array, poses: Array, at: Array) -> Array:
    columns = poses[:, 0], poses[:, 1], np.unwrap(poses[:, 2])
    return np.column_stack([np.interp(at, times, column) for column in columns])
