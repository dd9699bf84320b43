"""Plain lists of scores, one a seed: a column of a table, or numbers in a row."""

import re
from dataclasses import replace
from pathlib import Path

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import read_text
from scout_learn.core.types import Array
from scout_learn.logs.formats.delimited import MISSING, Sheet, plain, read_delimited

MAX_SCORES = 100_000
_MAX_MEGABYTES = 20
_SEED_COLUMNS = ("seed", "run", "trial", "id", "index", "")
_SUMMARY_ROWS = ("mean", "average", "total", "sum", "median", "std")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # a spreadsheet's #N/A is no comment
_NUMBER = re.compile(r"[-+]?(\d*\.?\d+|\d+,\d+)(e[-+]?\d+)? ?%?")


def read_scores(path: Path, column: str | None = None) -> tuple[Array, list[str] | None]:
    """The scores, and their seeds if the file names them."""
    sheet = _bare_list(path) or read_delimited(path, max_megabytes=_MAX_MEGABYTES)
    if not 0 < len(sheet.lines) <= MAX_SCORES:
        raise ScoutError(
            f"{path}: holds {len(sheet.lines):,} scores; give from 1 to {MAX_SCORES:,}, one a line"
        )
    names = [plain(name) for name in sheet.names or ()]
    if len(names) == 1 and (names[0] in MISSING or re.search(r"\d[.,]|[.,]\d|^#\S+[!?]$", names[0])):
        raise ScoutError(f"{path}: {names[0]!r} is neither a score nor a heading; correct the first line")
    for index, cells in enumerate(sheet.columns):
        if plain(cells[-1]).rstrip(":") in _SUMMARY_ROWS:
            raise sheet.error(len(cells) - 1, index, "is a summary, not a seed; delete the row")
    seeds = [plain(cell) for cell in sheet.columns[names.index("seed")]] if "seed" in names else None
    if seeds and len(set(seeds)) < len(seeds):
        raise ScoutError(f"{path}: a seed occurs twice; give one score for each seed")
    index = sheet.find(column) if column and names else _score_column(sheet, names)
    if not all(cell.rstrip().endswith("%") for cell in sheet.columns[index]):
        return sheet.numbers(index), seeds
    columns = tuple([cell.rstrip("% ") for cell in cells] for cells in sheet.columns)
    return replace(sheet, columns=columns).numbers(index) / 100, seeds


def _bare_list(path: Path) -> Sheet | None:
    """Numbers one a line or all in a row, as people type them and programs print them; None for a table."""
    text = _COMMENT.sub("", read_text(path, _MAX_MEGABYTES))
    cells = [(line, plain(row).rstrip(",;")) for line, row in enumerate(text.splitlines(), 1) if row.strip()]
    if len(cells) == 1 or text.lstrip().startswith("["):
        # "0,8; 0,9" and "0,8" have decimal commas; "0.8,0.9" and "80,90,85" have not.
        decimal_commas = "." not in text and all(word.count(",") < 2 for word in re.split(r"[\s;]", text))
        word = r"[^\s;\[\]]+" if decimal_commas else r"[^\s;,\[\]]+"
        cells = [(line, found.rstrip(",")) for line, row in cells for found in re.findall(word, row)]
    elif len({cell.split(",")[0] for _, cell in cells if "," in cell}) == len(cells) > 0:
        return None  # "1,80" and "2,85" may be seeds with their scores
    if not all(_NUMBER.fullmatch(cell) or cell in ("nan", "inf", "-inf") for _, cell in cells):
        return None
    return Sheet(path, None, ([cell for _, cell in cells],), [line for line, _ in cells])


def _score_column(sheet: Sheet, names: list[str]) -> int:
    choices = [index for index in range(len(sheet.columns)) if not names or names[index] not in _SEED_COLUMNS]
    if len(choices) > 1:
        choices = [index for index in choices if sheet.is_numeric(index) or "%" in sheet.columns[index][0]]
    if len(choices) != 1:
        remedy = f"pick one of {', '.join(names)} with --column" if names else "give each column a heading"
        raise ScoutError(f"{sheet.path}: cannot tell which column holds the scores; {remedy}")
    return choices[0]
