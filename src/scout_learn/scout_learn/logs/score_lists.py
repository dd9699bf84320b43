"""Plain lists of scores, one a seed: a column of a table, or numbers in a row."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array
from scout_learn.logs import outcome_words
from scout_learn.logs.formats.delimited import MISSING, Sheet, plain
from scout_learn.logs.score_sheets import IDS, columns_headed, headings, in_percent, keys, shares


class ScoreList(NamedTuple):
    sheet: Sheet
    column: int
    scores: Array
    collisions: Array  # each seed's share; NaN where the table does not tell

    def take(self, rows: Array) -> "ScoreList":
        return self._replace(scores=self.scores[rows], collisions=self.collisions[rows])


def read_lists(sheets: Sequence[Sheet], column: str | None, paired: bool) -> list[ScoreList]:
    """Lists of one measure. If `paired`, their seeds are in the same order."""
    lists = [read_scores(sheet, column) for sheet in sheets]
    _check_one_measure(lists)
    return _in_step(lists) if paired else lists


def read_scores(sheet: Sheet, column: str | None = None) -> ScoreList:
    names = [plain(name) for name in sheet.names or ()]
    if len(names) == 1 and (names[0] in MISSING or re.search(r"\d[.,]|[.,]\d|^#\S+[!?]$", names[0])):
        raise ScoutError(
            f"{sheet.path}: {names[0]!r} is neither a score nor a heading; correct the first line"
        )
    for seeds in columns_headed(sheet, ["seed"]):
        _ids(sheet, seeds)
    index = sheet.find(column) if column and names else _score_column(sheet)
    counted = [other for other in outcome_words.collision_columns(sheet, strict=False) if other != index]
    worded = [
        other
        for other, cells in enumerate(sheet.columns)
        if "collision" in map(outcome_words.outcome_in_words, cells)
        or other in columns_headed(sheet, ["outcome"])
    ]
    return ScoreList(sheet, index, shares(sheet, index), outcome_words.collisions(sheet, counted, worded))


def _score_column(sheet: Sheet) -> int:
    choices = sorted(set(range(len(sheet.columns))) - set(columns_headed(sheet, IDS)))
    if len(choices) > 1:
        choices = [index for index in choices if sheet.is_numeric(index) or "%" in sheet.columns[index][0]]
    if len(choices) != 1:
        remedy = "give each column a heading"
        if sheet.names:
            remedy = f"pick one of {', '.join(map(plain, sheet.names))} with --column"
        raise ScoutError(f"{sheet.path}: cannot tell which column holds the scores; {remedy}")
    return choices[0]


def _check_one_measure(lists: Sequence[ScoreList]) -> None:
    headed = {plain(one.sheet.names[one.column]): one.sheet.path for one in lists if one.sheet.names}
    if len({re.sub(r"[\s_-]", "", name) for name in headed}) > 1:
        holdings = " and ".join(f"{path} holds {name!r}" for name, path in headed.items())
        raise ScoutError(f"{holdings}; compare one measure, under the same heading in each file")
    percent = [one for one in lists if in_percent(one.sheet, one.column)]
    large = [one for one in lists if not in_percent(one.sheet, one.column) and np.abs(one.scores).max() > 1]
    if percent and large:
        raise ScoutError(
            f"{percent[0].sheet.path} is in percent, where 70% is 0.7, but {large[0].sheet.path} holds "
            f"{large[0].scores.max():g} with no % sign; write both the same way"
        )


def check_one_scale(lists: Sequence[ScoreList]) -> None:
    """Refuse what look like shares on one side and percentages on the other."""
    within = [one for one in lists if one.scores.min() >= 0 and one.scores.max() <= 100]
    small = [one for one in within if one.scores.max() <= 1]
    large = [one for one in within if np.median(one.scores) > 10]
    if small and large:
        raise ScoutError(
            f"{small[0].sheet.path} seems to run from 0 to 1, and {large[0].sheet.path} from 0 to 100; "
            "put both on one scale or, if they are, give a --min-effect of 1 or more"
        )


def _in_step(lists: list[ScoreList]) -> list[ScoreList]:
    ids = [
        None if column is None else _ids(one.sheet, column)
        for one, column in zip(lists, _id_columns(lists), strict=True)
    ]
    named = [(one.sheet.path, own) for one, own in zip(lists, ids, strict=True) if own]
    if len(named) < len(lists):
        for path, own in named:
            if own != sorted(own, key=lambda key: (len(key), key)):
                raise ScoutError(
                    f"{path}: its seeds are out of order, and cannot be paired with a list "
                    "that names none; name them in both"
                )
        return lists
    for path, own in named:
        if odd := set(own) ^ set(named[0][1]):
            raise ScoutError(
                f"seed {min(odd)!r} is in only one of {named[0][0]} and {path}; "
                "add it to the other, or leave out --paired"
            )
    return [one.take(np.argsort(own)) for one, (_, own) in zip(lists, named, strict=True)]


def _id_columns(lists: list[ScoreList]) -> list[int | None]:
    """The column headed as an id; or else one that holds the same labels, each once, in every list."""
    labels = [
        {
            frozenset(own): column
            for column, own in enumerate(map(keys, one.sheet.columns))
            if column != one.column and len(set(own)) == len(own) and headings(one.sheet)[column:][:1] != [""]
        }
        for one in lists
    ]
    common = [label for label in labels[0] if all(label in own for own in labels)]
    return [
        next(
            iter(
                [
                    *columns_headed(one.sheet, IDS[:-1]),
                    *map(own.get, common),
                    *columns_headed(one.sheet, [""]),
                ]
            ),
            None,
        )
        for one, own in zip(lists, labels, strict=True)
    ]


def _ids(sheet: Sheet, column: int) -> list[str]:
    ids, seen = keys(sheet.columns[column]), set()
    for row, key in enumerate(ids):
        if key in seen:
            raise sheet.error(row, column, "occurs twice; give one score for each seed")
        seen.add(key)
    return ids
