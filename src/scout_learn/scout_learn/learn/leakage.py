"""Refuses test data that the fit has seen. Rows are compared, so a converted or trimmed copy counts too."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations, product
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array

_HARMLESS_SHARE = 0.01  # of the test rows
_BY_CHANCE = 1e-6  # how often fresh data may be taken for a copy


def check_unseen(learnt_from: Mapping[Path, Array], tested_on: Mapping[Path, Array]) -> None:
    """Each array is one file's (rows, columns). With no test files, any one may be held out."""
    if not tested_on and len(learnt_from) < 2:
        return
    train, test = (
        [(path, _counted(rows)) for path, rows in files.items()] for files in (learnt_from, tested_on)
    )
    for (source, seen), (path, rows) in product(train, test) if test else combinations(train, 2):
        if _repeats(rows, seen):
            raise ScoutError(
                f"{path}: repeats the data in {source}, "
                "which would be used both to learn from and to test on; leave one of them out"
            )


def _counted(rows: Array) -> Counter[int]:
    return Counter(hash(row.tobytes()) for row in np.ascontiguousarray(rows + 0.0))  # -0.0 becomes 0.0


def _repeats(rows: Counter[int], seen: Counter[int]) -> bool:
    """Whether more rows are shared than chance explains.

    Coarse data repeats by itself: a fresh row is among those seen about as often as a seen one has a twin.
    """
    shared = len(rows.keys() & seen.keys())
    if shared <= _HARMLESS_SHARE * len(rows):
        return False
    from scipy.stats import betabinom

    alone = sum(count == 1 for count in seen.values())
    chance = betabinom.sf(shared - 1, len(rows), seen.total() - alone + 1, alone + 1)
    return rows == seen or bool(chance < _BY_CHANCE)
