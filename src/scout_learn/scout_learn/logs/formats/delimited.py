"""CSV and TSV files, as loggers write them and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError, suggest
from scout_learn.core.files import read_text
from scout_learn.core.types import Array

MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_NOT_FINITE = MISSING | {sign + word for sign in ("", "+", "-") for word in ("nan", "inf", "infinity")}
_SAMPLE = 200  # rows that the layout is judged on
# A number in each of the two conventions, by decimal mark. 1,234 and 1.234 fit both.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def plain(text: str) -> str:
    """Text without the differences that people do not mean: case, spacing, the way an accent is stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("−", "-").split())


@dataclass(frozen=True)
class Sheet:
    path: Path
    names: tuple[str, ...] | None  # None without a header
    columns: tuple[Sequence[str], ...]
    lines: Sequence[int]  # each row's line in the file
    delimiter: str = ","  # semicolons come from places that write 1.234 for a thousand

    def find(self, name: str) -> int:
        """The column with this name, in any letter case unless that is all that tells two apart."""
        names = self.names or ()
        matches = [index for index, known in enumerate(names) if known == name]
        matches = matches or [index for index, known in enumerate(names) if plain(known) == plain(name)]
        if len(matches) > 1:
            raise ScoutError(f"{self.path}: {len(matches)} columns are named {name!r}; rename all but one")
        if not matches:
            raise ScoutError(f"{self.path}: no column named {name!r}; {suggest(name, names)}")
        return matches[0]

    def is_numeric(self, column: int) -> bool:
        """Whether most of the column's filled cells are numbers."""
        cells = list(
            islice((cell for cell in self.columns[column] if plain(cell) not in _NOT_FINITE), _SAMPLE)
        )
        return 2 * sum(bool(_readings(cell)) for cell in cells) > len(cells)

    def numbers(self, column: int, *, allow_missing: bool = False) -> Array:
        """Finite numbers; with `allow_missing`, NaN where a cell is empty, n/a or infinite."""
        values = np.array([self._number(row, column) for row in range(len(self.lines))], float)
        missing = ~np.isfinite(values)
        if missing.any() and not allow_missing:
            raise self.error(int(missing.argmax()), column, "is not a number; fill it in or delete the row")
        return np.where(missing, np.nan, values)

    def error(self, row: int, column: int, problem: str) -> ScoutError:
        """An error that names a cell's line, column and content."""
        name = repr(self.names[column]) if self.names else column + 1
        cell = self.columns[column][row].strip()[:40]
        return ScoutError(f"{self.path}, line {self.lines[row]}, column {name}: {cell!r} {problem}")

    def _number(self, row: int, column: int) -> float:
        cell = self.columns[column][row]
        if self._mark and ("." not in cell or self._mark == "."):
            with suppress(ValueError):  # the quick way, for a cell with no mark but the file's decimal one
                return float(cell.replace(self._mark, "."))
        readings = _readings(cell)
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        if self._mark in readings:
            return readings[self._mark]
        if readings:
            raise self.error(
                row, column, "may have a decimal or a thousands mark; write it as 1.2340 or 1234"
            )
        if plain(cell) in _NOT_FINITE:
            return math.nan
        raise self.error(row, column, "is not a number; correct it, or delete the row")

    @cached_property
    def _mark(self) -> str:
        """The file's decimal mark, or nothing if its cells do not agree on one."""
        cells = {cell for column in self.columns for cell in column[: 10 * _SAMPLE]}
        numbers = {cell: _readings(cell) for cell in cells}
        shown = {mark for readings in numbers.values() if len(readings) == 1 for mark in readings}
        if (
            not shown
            and self.delimiter != ";"
            and not any("," in cell for cell in filter(numbers.get, numbers))
        ):
            return "."
        return shown.pop() if len(shown) == 1 else ""


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number."""
    text = plain(cell)
    return {
        mark: float(re.sub(rf"[^-+\de{mark}]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }


def read_delimited(path: Path, *, header: bool | None = None, max_megabytes: float = 100) -> Sheet:
    """Read a table. Unless `header` says, the first row is one if it holds no number.

    Empty rows, unnamed empty columns and titles above the header are left out.
    """
    text = read_text(path, max_megabytes)
    if text.startswith(("PK\x03\x04", "\\xd0\\xcf\x11")):
        raise ScoutError(f"{path}: is a workbook or an archive; save the table as CSV")
    delimiter = max("\t;,", key=lambda delimiter: _regularity(path, text, delimiter))
    rows = list(_rows(path, text + "\n\n", delimiter))
    if rows and (open_cell := rows[-1][1][-1]).endswith("\n\n"):
        line = rows[-1][0] - open_cell.count("\n") + 1
        raise ScoutError(f"{path}, line {line}: a quote is never closed; close or delete it")
    rows = rows[_title_rows([row for _, row in rows[:_SAMPLE]]) :]
    if rows and header is None:
        header = not any(map(_readings, rows[0][1]))
    if len(rows) <= bool(header):
        raise ScoutError(f"{path}: holds no rows of data; check that it was saved whole")

    width = len(rows[0][1])
    for line, row in rows:
        if len(row) > width and "".join(row[width:]).strip():
            raise ScoutError(
                f"{path}, line {line}: {len(row)} fields where line {rows[0][0]} has {width}; "
                f"put quotes round any value with {delimiter!r} in it"
            )
        row += [""] * (width - len(row))
    lines, cells = zip(*rows, strict=True)
    columns = [column for column in zip(*cells, strict=False) if any(map(str.strip, column))]
    if not header:
        return Sheet(path, None, tuple(columns), lines, delimiter)
    names = tuple(column[0].removeprefix("# ").strip() for column in columns)
    return Sheet(path, names, tuple(column[1:] for column in columns), lines[1:], delimiter)


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something, each with its line."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(map(str.strip, row)) and not row[0].startswith(("```", "sep=")):
                yield reader.line_num, row
    except csv.Error as error:
        raise ScoutError(f"{path}, line {reader.line_num}: not CSV or TSV text: {error}") from error


def _regularity(path: Path, text: str, delimiter: str) -> int:
    """How many of the first rows a delimiter splits; none if it splits numbers but not their header."""
    rows = [row for _, row in islice(_rows(path, text[:100_000], delimiter), _SAMPLE)]
    split = [row for row in rows if len(row) > 1]
    if delimiter == "," and split and len(rows[0]) == 1 and all(_readings(",".join(row)) for row in split):
        return 0
    return len(split) if 2 * len(split) > len(rows) else 0


def _title_rows(rows: list[list[str]]) -> int:
    """How many rows stand above the header: they are narrower than the table, and it holds no number."""
    widths = [max(index for index, cell in enumerate(row) if cell.strip()) for row in rows]
    usual = max(Counter(widths).items(), key=lambda item: item[::-1], default=(0, 0))[0]
    first = next((index for index, width in enumerate(widths) if width >= usual), 0)
    return first if first and not any(map(_readings, rows[first])) else 0
