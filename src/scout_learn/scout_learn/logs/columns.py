"""A sheet's columns as the inputs and the target of a fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array
from scout_learn.logs.formats.delimited import MISSING, Sheet, plain

_MAX_CATEGORIES = 20  # of a text input
_MAX_CODES = 10  # distinct whole numbers that are taken for classes
_LARGEST = 1e30


class Columns(NamedTuple):
    """The rows of one or two sheets, end to end. A missing value is NaN."""

    sheets: Sequence[Sheet]

    def numbers(self, name: str) -> Array:
        parts = []
        for sheet in self.sheets:
            parts.append(sheet.numbers(column := sheet.find(name), allow_missing=True))
            if (huge := np.abs(parts[-1]) > _LARGEST).any():
                raise sheet.error(int(huge.argmax()), column, "is too large to fit; rescale or empty it")
        return np.concatenate(parts)

    def classes(self, name: str) -> tuple[Array, list[str]]:
        """Each row's index among the column's values, and those values. Case and spacing do not count."""
        if self.is_numeric(name):
            numbers = self.numbers(name)
            values = np.unique(numbers[np.isfinite(numbers)])
            indices = np.where(np.isfinite(numbers), np.searchsorted(values, numbers), np.nan)
            return indices, [f"{value:.12g}" for value in values]
        cells = [cell for sheet in self.sheets for cell in sheet.columns[sheet.find(name)]]
        keys = {cell: _label(cell) for cell in dict.fromkeys(cells)}
        spellings = {key: cell.strip() for cell, key in reversed(keys.items()) if key}
        places = {key: index for index, key in enumerate(sorted(spellings))}
        return np.array([places.get(keys[cell], np.nan) for cell in cells], float), [
            spellings[key] for key in places
        ]

    def is_numeric(self, name: str) -> bool:
        return self.sheets[0].is_numeric(self.sheets[0].find(name))

    def is_label(self, name: str) -> bool:
        """Text is a label, and so are a few whole numbers that each come often."""
        if not self.is_numeric(name):
            return True
        numbers = self.numbers(name)
        values = np.unique(numbers[np.isfinite(numbers)])
        return 1 < len(values) <= min(_MAX_CODES, len(numbers) // 5) and bool(
            (values == values.round()).all()
        )

    def inputs(self, names: Sequence[str], notes: list[str]) -> dict[str, Array]:
        """Numbers as they are, and a column of 0 and 1 for each value of a text column."""
        columns = {}
        for name in names:
            if self.is_numeric(name):
                columns[name] = self.numbers(name)
                continue
            indices, values = self.classes(name)
            if 0 < len(values) <= min(_MAX_CATEGORIES, len(indices) // 2):
                columns |= {f"{name}={value}": (indices == index) * 1.0 for index, value in enumerate(values)}
            else:
                notes.append(
                    f"Column {name!r} is left out: it holds neither numbers nor a few repeated values."
                )
        if not columns:
            raise ScoutError(f"{self.sheets[0].path}: no other column holds numbers to learn from; add one")
        return columns


def _label(cell: str) -> str:
    """What a cell says, or nothing. "None" is a class, although it is no number."""
    text = plain(cell).rstrip(".\0")
    return "" if text in MISSING - {"none", "-"} else text
