"""Splits by time block or by group. Neighbouring rows of a log are near copies, so never by row."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array

TEST_SHARE = 0.3
_FEWEST_SCANS = 20
_TIME_BLOCK = 5.0  # s of a bag that count as one independent observation


class Split(NamedTuple):
    train: Array  # (N,) masks
    test: Array


def split_by_time(time: Array, share: float = TEST_SHARE, gap: float = 0.0) -> Split:
    """Hold out the last `share` of the time. The `gap` before it goes to neither side."""
    cut = time.max() - share * np.ptp(time)
    return Split(time <= cut - gap, time > cut)


def split_scans(*times: Array, tested: Sequence[bool] = ()) -> Split:
    """The scans of bags, end to end. Holds out the `tested` bags or, with none, the end of each."""
    if any(tested):
        test = np.repeat(tested, [len(time) for time in times])
    else:
        test = np.concatenate([split_by_time(time).test for time in times])
    if np.sum(~test) < _FEWEST_SCANS or not test.any():
        raise ScoutError(
            f"only {np.sum(~test)} usable scans to learn from and {test.sum()} to test on; "
            "record a longer drive"
        )
    return Split(~test, test)


def split_by_group(groups: Array, share: float = TEST_SHARE) -> Split:
    """Hold out the last groups to appear, about `share` of the rows. A lone group is not held out."""
    _, first, group, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    latest = np.argsort(-first)
    held = 1 + np.argmin(np.abs(np.cumsum(sizes[latest]) - share * len(groups)))
    test = np.isin(group, latest[: min(int(held), len(sizes) - 1)])
    return Split(~test, test)


def time_blocks(times: Sequence[Array]) -> Array:
    """A group for each scan of these bags, end to end."""
    return np.concatenate([1e6 * index + time // _TIME_BLOCK for index, time in enumerate(times)])


def split_labelled(blocked: Array, groups: Array) -> list[Array]:
    """The detector's training, validation and test rows, in that order of time. Each needs both answers."""
    parts = [np.arange(len(blocked))]
    for share in (TEST_SHARE, 0.2):
        if np.ptp(groups[parts[0]]) > 0:
            parts[:1] = (parts[0][side] for side in split_by_group(groups[parts[0]], share))
    if len(parts) < 3 or not all(0 < blocked[part].mean() < 1 for part in parts):
        raise ScoutError(
            f"{blocked.sum()} of {len(blocked)} scans are labelled blocked, but for a detector the start, "
            "the middle and the last 30% of the recording each need blocked and clear stretches; "
            "record more, or fit it with no bags, in the simulator"
        )
    return parts


def blocked_folds(rows: int, folds: int = 4, gap: int = 0) -> Iterator[Split]:
    """Hold out each run of consecutive rows in turn. The `gap` rows on either side are not trained on."""
    index = np.arange(rows)
    for block in np.array_split(index, min(folds, rows)):
        test = (index >= block[0]) & (index <= block[-1])
        train = (index < block[0] - gap) | (index > block[-1] + gap)
        if train.any():
            yield Split(train, test)


def split_rows(targets: Array, groups: Array | None, share: float) -> Split:
    """Hold out the last groups, or else the last rows: of each class, if integer targets come sorted."""
    if groups is not None:
        return split_by_group(groups, share)
    starts = np.flatnonzero(np.append(True, targets[1:] != targets[:-1]))
    if targets.dtype.kind == "f" or len(starts) > len(np.unique(targets)):
        starts = starts[:1]
    sizes = np.diff(starts, append=len(targets))
    held = np.minimum(np.ceil(share * sizes - 1e-9), sizes - 1)
    test = np.arange(len(targets)) >= np.repeat(starts + sizes - held, sizes)
    return Split(~test, test)
