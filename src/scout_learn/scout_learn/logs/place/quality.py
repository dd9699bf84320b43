"""What scans that a map never saw say about the map, and about the lidar."""

import numpy as np

from scout_learn.core.robot import Lidar
from scout_learn.core.scene import LidarQuality
from scout_learn.core.types import Array

_JUDGED_WITHIN, _GIVEN_BACK_WITHIN = 4.0, 0.1  # m
_BAND = 0.25  # m of range
_FEWEST_BEAMS = 50


def fidelity(measured: Array, given_back: Array) -> float:
    """The share of returns within 4 m that are given back within 10 cm; NaN if too few are to tell."""
    judged = measured <= _JUDGED_WITHIN
    if judged.sum() < _FEWEST_BEAMS:
        return np.nan
    return float(np.mean(np.abs(measured[judged] - given_back[judged]) <= _GIVEN_BACK_WITHIN))


def measure_lidar(measured: Array, given_back: Array, lidar: Lidar) -> LidarQuality:
    """From ranges (scans, beams), and those of the walls that they were aimed at."""
    aimed = (given_back < lidar.range_max) & (given_back > lidar.range_min) & ~np.isnan(measured)
    distance, returned = given_back[aimed], measured[aimed] < np.inf
    bands = (distance / _BAND).astype(int)
    beams, returns = np.bincount(bands), np.bincount(bands, returned)
    # The reach is the range that best parts beams which mostly return from those which mostly do not.
    surplus = np.cumsum(returns - beams * returned.mean() / 2)
    fades = surplus.max() - surplus[-1] > _FEWEST_BEAMS / 2
    reach = _BAND * (int(surplus.argmax()) + 1) if fades else lidar.range_max
    return LidarQuality(_noise(measured), reach, 1 - float(returned[distance < reach].mean()))


def _noise(ranges: Array) -> float:
    """From how far each return lies off the line through its neighbours, which no error of pose changes."""
    before, middle, after = ranges[:, :-2], ranges[:, 1:-1], ranges[:, 2:]
    smooth = (middle <= _JUDGED_WITHIN) & (before + after < np.inf)
    before, middle, after = before[smooth], middle[smooth], after[smooth]
    off = (middle - 2 * before * after / (before + after)) / np.sqrt(1.5)
    noise = _GIVEN_BACK_WITHIN
    for _ in range(10):  # edges and corners are clipped away
        noise = float(np.sqrt(np.mean(np.append(off[np.abs(off) <= 3.5 * noise], 0) ** 2)))
    return noise
