"""How people write the outcome of a run, and its collisions."""

import re
from functools import lru_cache

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array
from scout_learn.logs.formats.delimited import MISSING, Sheet, plain
from scout_learn.logs.score_sheets import headings, keys, shares, words

TRUTH = dict.fromkeys(("1", "true", "yes", "y", "✓", "✔", "✅"), True)
TRUTH |= dict.fromkeys(("0", "false", "no", "n", "✗", "✘", "❌"), False)
SUCCESS = (
    r"success(ful)?|succeeded|arrived|(goal )?reached( (the )?goal)?|goal|"
    r"ok(ay)?|pass(ed)?|completed?|done|finished"
)
COLLISION = r"colli(sions?|ded?)|crash(e[sd])?|bump(s|ed|er)?|contacts?|hits?"
_OBSTACLE = r"(wall|obstacle|object|person|people|door|chair|table|something)s?"
_OUTCOMES = {
    "success": SUCCESS,
    "collision": rf"({COLLISION})( (with|into) .+| (an? |the )?{_OBSTACLE})?",
    "timeout": r"timed? ?out",
    "gave up": r"g[ai]ve ?up|abort(ed)?|stuck|blocked|lost|cancell?ed",
    "taken over": r"(taken?|took) ?over|intervention|intervened|e ?stop",
    "error": "error",
    "failure": r"fail(ed|ure)?|unsuccessful|dnf",  # of any kind, a collision too
}


@lru_cache(maxsize=1024)
def outcome_in_words(cell: str) -> str | None:
    text = " ".join(words(cell))
    return next((outcome for outcome, pattern in _OUTCOMES.items() if re.fullmatch(pattern, text)), None)


def outcomes(sheet: Sheet, column: int) -> list[str]:
    found = []
    for row, key in enumerate(keys(sheet.columns[column])):
        outcome = ("failure", "success")[TRUTH[key]] if key in TRUTH else outcome_in_words(key)
        if not outcome:
            raise sheet.error(row, column, f"is not an outcome; write {', '.join(_OUTCOMES)}, or 1 or 0")
        found.append(outcome)
    return found


def is_in_words(sheet: Sheet, column: int) -> bool:
    cells = [cell for cell in sheet.columns[column] if plain(cell) not in MISSING]
    return 2 * sum(outcome_in_words(cell) is not None for cell in cells) > len(cells)


def counts(sheet: Sheet, column: int) -> Array:
    """Numbers from 0 up, or yes and no. NaN where a cell is empty."""
    answers: dict[str, float] = dict.fromkeys(MISSING, np.nan) | TRUTH | {"none": 0, "x": 1}
    cells = keys(sheet.columns[column])
    if all(cell in answers for cell in cells):
        return np.array([answers[cell] for cell in cells], float)
    values = shares(sheet, column, allow_missing=True)
    if (values < 0).any():
        raise sheet.error(int(np.nanargmin(values)), column, "is negative; correct it")
    return values


def collision_columns(sheet: Sheet, *, strict: bool) -> list[int]:
    """Those that count collisions. If `strict`, a heading that may or may not mean that is refused."""
    found = []
    for column, heading in enumerate(headings(sheet)):
        if re.fullmatch(
            rf"({_OBSTACLE} |any )?({COLLISION})( {_OBSTACLE}| rate| y| yes no| 1 0| 0 1)?", heading
        ):
            found.append(column)
        elif strict and re.search(rf"\b({COLLISION})\b", heading):
            raise ScoutError(
                f"{sheet.path}: cannot tell what column {heading!r} says of collisions; head it 'collisions' "
                "if it counts them, or else rename it"
            )
    return found


def collisions(sheet: Sheet, counted: list[int], worded: list[int]) -> Array:
    """Each row's share of collisions, by the columns that count them or name outcomes; NaN if none tells."""
    told = [np.full(len(sheet.lines), np.nan)]
    for column in counted:
        values = counts(sheet, column)
        told.append(np.sign(values) if (values > 1).any() else values)
    for column in worded:
        named = np.array([outcome_in_words(cell) or "" for cell in sheet.columns[column]])
        if "failure" not in named or set(named) - {"success", "failure", ""}:  # else it is only a yes or a no
            told.append(np.where(np.isin(named, ("failure", "")), np.nan, named == "collision"))
    return np.fmax.reduce(told)
