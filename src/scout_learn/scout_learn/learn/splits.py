"""Splits by time block or by group. Neighbouring rows of a log are near copies, so never by row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scout_learn.core.types import Array

TEST_SHARE = 0.3


class Split(NamedTuple):
    train: Array  # (N,) masks
    test: Array


def split_by_time(time: Array, share: float = TEST_SHARE, gap: float = 0.0) -> Split:
    """Hold out the last `share` of the time. The `gap` before it goes to neither side."""
    cut = time.max() - share * np.ptp(time)
    return Split(time <= cut - gap, time > cut)


def split_by_group(groups: Array, share: float = TEST_SHARE) -> Split:
    """Hold out the last groups to appear, about `share` of the rows. Needs two groups or more."""
    _, first, group, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    latest = np.argsort(-first)
    held = 1 + np.argmin(np.abs(np.cumsum(sizes[latest])[:-1] - share * len(groups)))
    test = np.isin(group, latest[:held])
    return Split(~test, test)


def blocked_folds(rows: int, folds: int = 4, gap: int = 0) -> Iterator[Split]:
    """Hold out each run of consecutive rows in turn. The `gap` rows on either side are not trained on."""
    index = np.arange(rows)
    for block in np.array_split(index, min(folds, rows)):
        test = (index >= block[0]) & (index <= block[-1])
        train = (index < block[0] - gap) | (index > block[-1] + gap)
        if train.any():
            yield Split(train, test)
