"""Label files: for each bag, a CSV of the times at which the way was blocked."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array
from scout_learn.logs.formats.delimited import Sheet, plain, read_delimited

# True is blocked. A state says so by itself; a flag says so only with its column's name.
_STATES = dict.fromkeys(("blocked", "obstructed", "not clear", "not free"), True) | dict.fromkeys(
    ("clear", "free", "open", "passable", "unblocked", "not blocked"), False
)
_FLAGS = {
    "1": True,
    "1.0": True,
    "true": True,
    "yes": True,
    "0": False,
    "0.0": False,
    "false": False,
    "no": False,
}
_REMARKS = re.compile(r"(note|comment|remark|description|reason|cause)s?|id|index|duration( s)?|")


def pair_labels(bags: Sequence[Path], files: Sequence[Path]) -> dict[Path, Path]:
    """Each bag's label file: the one that bears its name, or lies in a folder that does."""
    if len(bags) == len(files) == 1:
        return {bags[0]: files[0]}
    pairs: dict[Path, Path] = {}
    for file in files:
        likeness = {bag: _likeness(bag.absolute(), file.absolute()) for bag in bags}
        best = [bag for bag in bags if likeness[bag] == max(likeness.values()) and likeness[bag][0]]
        if len(best) != 1:
            cause = (
                f"could belong to {best[0]} or to {best[1]}" if best else "is named after none of the bags"
            )
            raise ScoutError(f"{file}: {cause}; name each label file after its bag, as run1.csv for run1")
        if pairs.setdefault(best[0], file) != file:
            raise ScoutError(f"{pairs[best[0]]} and {file} are both named after {best[0]}; give one of them")
    for bag in bags:
        if bag not in pairs:
            raise ScoutError(f"{bag}: no label file is named after it; add one, or leave the bag out")
    return pairs


def _likeness(bag: Path, file: Path) -> tuple[int, int, int]:
    """Whether the file (2) or its folder (1) has the bag's name, its length, and other shared words."""
    name = _words(re.sub(r"(\.(bag|mcap|db3|zstd?|active))+$", "", bag.name))
    stem = _words(file.stem)
    # run1_labels is named after run1; run1_2 is another run.
    in_stem = re.fullmatch(rf"(\D+ )?{re.escape(name)}( \D+)?", stem)
    where = 2 if in_stem else int(_words(file.parent.name) == name)
    return where, len(name), len(set(_words(str(bag)).split()) & set(_words(str(file)).split()))


def _words(text: str) -> str:
    """Run-01 and run_1 are both "run 1"."""
    return " ".join(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", plain(text)))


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
    blocked = _blocked_rows(
        sheet, [index for index in range(len(sheet.columns)) if index not in (first, last)]
    )
    begins, stops = np.sort(starts[blocked]), np.sort(ends[blocked])
    overlaps = np.searchsorted(begins, ends, side="left") > np.searchsorted(stops, starts, side="right")
    for row in np.flatnonzero(overlaps & ~blocked).tolist():
        raise sheet.error(
            row, first, "starts a clear interval that overlaps a blocked one; shorten one of them"
        )
    return np.searchsorted(begins, time, side="right") > np.searchsorted(stops, time, side="left")


def _blocked_rows(sheet: Sheet, columns: list[int]) -> Array:
    """All rows, unless a column says otherwise. One that might, but is not understood, is refused."""
    names = [_words(name) for name in sheet.names] if sheet.names else ["", "", "blocked"]
    readings = {column: _reading(sheet, column, names[column]) for column in columns if column < len(names)}
    understood = {column: rows for column, rows in readings.items() if rows is not None}
    if not understood:
        for column in readings:
            if not _REMARKS.fullmatch(names[column]):
                raise sheet.error(
                    0,
                    column,
                    "may or may not mean blocked; write blocked or clear, or name the column `note`",
                )
        return np.ones(len(sheet.lines), bool)
    blocked = next(iter(understood.values()))
    for column, rows in understood.items():
        for row in np.flatnonzero(rows != blocked).tolist():
            raise sheet.error(row, column, "disagrees with an earlier column; keep one of them")
    return blocked


def _reading(sheet: Sheet, column: int, name: str) -> Array | None:
    """Which rows this column calls blocked, if it speaks of that."""
    flagged = True if name == "label" else _STATES.get(name.removeprefix("is "))
    meanings = _STATES if flagged is None else _STATES | {flag: on == flagged for flag, on in _FLAGS.items()}
    cells = [plain(cell).replace("_", " ").rstrip(".") for cell in sheet.columns[column]]
    said = [meanings.get(cell) for cell in cells]
    if flagged is None and (False not in said if _REMARKS.fullmatch(name) else set(said) == {None}):
        return None
    if None in said:
        flags = "" if flagged is None else ", true or false, or 1 or 0"
        raise sheet.error(said.index(None), column, f"must be blocked or clear{flags}")
    return np.array(said)
