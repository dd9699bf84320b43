"""Label files: a CSV of the times at which the way was blocked."""

from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array
from scout_learn.logs.formats.delimited import Sheet, plain, read_delimited

_BLOCKED = {
    "1": True,
    "true": True,
    "yes": True,
    "blocked": True,
    "0": False,
    "false": False,
    "no": False,
    "clear": False,
}


def read_labels(path: Path, time: Array) -> Array:
    """Whether each time, in seconds since the bag began, lies in a blocked interval.

    The columns are `start` and `end` and, if some rows are clear, `blocked`; without a header, in that order.
    """
    sheet = read_delimited(path, max_megabytes=10)
    if len(sheet.columns) < 2:
        raise ScoutError(f"{path}: needs the columns start and end, in seconds since the bag began")
    first, last = (sheet.find("start"), sheet.find("end")) if sheet.names else (0, 1)
    starts, ends = sheet.numbers(first), sheet.numbers(last)
    for row in np.flatnonzero(ends < starts).tolist():
        raise sheet.error(row, last, "is before the start of its interval")
    for row in np.flatnonzero(starts > time.max() + 5).tolist():
        raise sheet.error(
            row, first, f"is after the bag's end at {time.max():.1f} s; count from its beginning"
        )
    blocked = np.ones(len(starts), bool)
    for column in [index for index in range(len(sheet.columns)) if _says_blocked(sheet, index)][:1]:
        for row, cell in enumerate(sheet.columns[column]):
            if plain(cell) not in _BLOCKED:
                raise sheet.error(row, column, "must be blocked or clear, true or false, or 1 or 0")
            blocked[row] = _BLOCKED[plain(cell)]
    begun = np.searchsorted(np.sort(starts[blocked]), time, side="right")
    return begun > np.searchsorted(np.sort(ends[blocked]), time, side="left")


def _says_blocked(sheet: Sheet, column: int) -> bool:
    if not sheet.names:
        return column == 2
    cells = set(map(plain, sheet.columns[column]))
    return plain(sheet.names[column]) in ("blocked", "label") or "clear" in cells
