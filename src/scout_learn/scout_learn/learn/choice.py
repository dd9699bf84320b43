"""The one rule for choosing among models: the simplest that is not clearly worse than the best."""

import math
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from scout_learn.core.types import Array

_BLOCKS = 10
_FEWEST_LOSSES = 5  # fewer give no standard error worth the name
_ROUNDING = 1e-12  # share of the worst loss, within which two exact fits are equal
_Name = TypeVar("_Name")


def choose(losses: Mapping[_Name, Array]) -> _Name:
    """The first model whose mean loss is within one standard error of the least.

    `losses` has the simplest model first. Each has a loss for the same validation rows, in time order. These
    are held out of the training data; the test data must have no part in them.
    """
    names, table = list(losses), np.array(list(losses.values()), float)
    if table.shape[1] < _FEWEST_LOSSES:
        return names[0]
    means = np.nan_to_num(table.mean(axis=1), nan=np.inf, posinf=np.inf)
    # Neighbouring rows are near copies, so the error is taken over blocks of them.
    blocks = [block.mean() for block in np.array_split(table[means.argmin()], min(_BLOCKS, table.shape[1]))]
    margin = np.std(blocks, ddof=1) / math.sqrt(len(blocks))
    rounding = _ROUNDING * means.max(initial=0, where=means < np.inf)
    return names[int(np.argmax(means <= means.min() + margin + rounding))]
