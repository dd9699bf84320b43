"""What lists of scores and sheets of runs have in common: headings, ids, and rows that are no trial."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import read_text
from scout_learn.core.types import Array
from scout_learn.logs.formats.delimited import MISSING, Sheet, plain, read_delimited

MAX_ROWS = 100_000
IDS = ("seed", "run", "trial", "episode", "id", "index", "")  # the most telling first
_MAX_MEGABYTES = 20
_FILLERS = {
    "n",
    "nr",
    "num",
    "number",
    "count",
    "total",
    "of",
    "id",
    "name",
    "the",
    "was",
    "is",
    "has",
    "had",
}
_SUMMARY = re.compile(
    r"(grand )?(mean|average|avg|ave|totals?|sum|summary|median|std|stdev|stddev|sd|sem|variance|min|max|"
    r"minimum|maximum|count|overall|all)\b[\W_]*(score|rate|dev\w*|runs|seeds)?\W*"
)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # a spreadsheet's #N/A is no comment
_NUMBER = re.compile(r"[-+]?(\d*\.?\d+|\d+,\d+|\d+\.)(e[-+]?\d+)? ?%?")


def read_sheet(path: Path) -> Sheet:
    """A table, or a bare list of numbers, in which every row is one trial."""
    text = read_text(path, _MAX_MEGABYTES)
    sheet = _bare_list(path, text) or read_delimited(path, max_megabytes=_MAX_MEGABYTES)
    if not 0 < len(sheet.lines) <= MAX_ROWS:
        raise ScoutError(
            f"{path}: holds {len(sheet.lines):,} scores; give from 1 to {MAX_ROWS:,}, one a line"
        )
    if len(sheet.columns) == 1:
        _refuse_empty_lines(sheet, text.splitlines())
    refuse_summaries(sheet)
    return sheet


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+|[✓✔✅✗✘❌]", plain(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text)))


def headings(sheet: Sheet) -> list[str]:
    """Each column's heading, with `Run_ID` as "run". A sheet without a header has none."""
    names = map(words, sheet.names or ())
    return [" ".join([word for word in name if word not in _FILLERS] or name) for name in names]


def columns_headed(sheet: Sheet, names: Iterable[str]) -> list[int]:
    """In the order of `names`."""
    known = headings(sheet)
    return [column for name in names for column, heading in enumerate(known) if heading == name]


def keys(cells: Sequence[str]) -> list[str]:
    """Ids that are equal however they are written: 7, 07 and 7.0."""
    return [re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", plain(cell)) for cell in cells]


def without_suffix(sheet: Sheet, column: int, suffix: str) -> Sheet:
    """The sheet with a pattern, such as a unit, taken off the end of one column's cells."""
    columns = list(sheet.columns)
    columns[column] = [re.sub(rf"(?<=\d)\s*({suffix})\s*$", "", cell) for cell in columns[column]]
    return replace(sheet, columns=tuple(columns))


def shares(sheet: Sheet, column: int, *, allow_missing: bool = False) -> Array:
    """A column's numbers, with 80% as 0.8."""
    if not in_percent(sheet, column):
        return sheet.numbers(column, allow_missing=allow_missing)
    return np.divide(without_suffix(sheet, column, "%").numbers(column, allow_missing=allow_missing), 100)


def in_percent(sheet: Sheet, column: int) -> bool:
    return all(cell.rstrip().endswith("%") for cell in sheet.columns[column] if plain(cell) not in MISSING)


def _bare_list(path: Path, text: str) -> Sheet | None:
    """Numbers one a line or all in a row, as people type them and programs print them; None for a table."""
    text = _COMMENT.sub("", text)
    cells = [(line, plain(row).rstrip(",;")) for line, row in enumerate(text.splitlines(), 1) if row.strip()]
    hole = None
    if len(cells) == 1 or text.lstrip().startswith("["):
        # "0,8; 0,9" and "0,8" have decimal commas; "0.8,0.9" and "80,90,85" have not.
        decimal_commas = "." not in text and all(word.count(",") < 2 for word in re.split(r"[\s;]", text))
        word = r"[^\s;\[\]]+" if decimal_commas else r"[^\s;,\[\]]+"
        cells = [(line, found.rstrip(",")) for line, row in cells for found in re.findall(word, row)]
        hole = re.search(r"(^|[,;\[])\s*[,;]|\d\t\t+\d", text.rstrip().rstrip(",;"))
    elif len({cell.split(",")[0] for _, cell in cells if "," in cell}) == len(cells) > 0:
        return None  # "1,80" and "2,85" may be seeds with their scores
    if not all(_NUMBER.fullmatch(cell) or cell in ("nan", "inf", "-inf") for _, cell in cells):
        return None
    if hole:
        raise ScoutError(f"{path}: a score in the row is empty; fill it in, or delete its separator")
    return Sheet(path, None, ([cell for _, cell in cells],), [line for line, _ in cells])


def _refuse_empty_lines(sheet: Sheet, lines: list[str]) -> None:
    """In a single column, an empty cell is saved as an empty line, or as a pair of quotes."""
    first, last = sheet.lines[0], sheet.lines[-1]
    if len(sheet.lines) > 2 and set(np.diff(sheet.lines)) == {2}:  # double-spaced
        return
    start = (
        max((n for n in range(1, first) if lines[n - 1].strip(' ",;\t')), default=first)
        if sheet.names
        else first
    )
    for number, line in enumerate(lines, 1):
        if line.strip() == '""' or (start < number < last and not line.strip(" ,;\t")):
            raise ScoutError(f"{sheet.path}, line {number}: is empty; fill in its value, or delete the line")


def refuse_summaries(sheet: Sheet) -> None:
    for column, cells in enumerate(sheet.columns):
        texts = [plain(cell) for cell in cells]
        for row, text in enumerate(texts):
            if _SUMMARY.fullmatch(text) and texts.count(text) == 1:
                raise sheet.error(row, column, "is a summary, not a trial; delete the row")
    for column in columns_headed(sheet, IDS[:-1]):  # a summary in any language, or with no label
        odd = [row for row, key in enumerate(keys(sheet.columns[column])) if not re.search(r"\d", key)]
        if odd and sheet.is_numeric(column):
            raise sheet.error(
                odd[0], column, "is not numbered as the others are; if it is a summary, delete the row"
            )
