"""Sheets with a row for each run: its outcome and, if they were noted, its policy, route and measures."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array
from scout_learn.logs import outcome_words
from scout_learn.logs.field_runs import Run, Side
from scout_learn.logs.formats.delimited import MISSING, Sheet, plain
from scout_learn.logs.outcome_words import COLLISION, SUCCESS, TRUTH, is_in_words, outcome_in_words
from scout_learn.logs.score_sheets import IDS, columns_headed, headings, keys, without_suffix

_OUTCOME = re.compile(rf"(run |final )?(outcome|result|status|(?!goal$)({SUCCESS}))( y| yes no| 1 0| 0 1)?")
_POLICY = ("policy", "controller", "model", "planner", "method", "algorithm", "variant", "version", "side")
_ROUTE = ("route", "course", "scenario", "mission", "track", "path", "goal", "destination", "task")
_SECONDS = {
    "": 1,
    "s": 1,
    "sec": 1,
    "secs": 1,
    "seconds": 1,
    "ms": 1e-3,
    "min": 60,
    "mins": 60,
    "minutes": 60,
}
_METRES = {"": 1, "m": 1, "metres": 1, "meters": 1, "cm": 0.01, "mm": 1e-3, "km": 1e3, "ft": 0.3048}
# Each measure's headings, the most telling first, and its units.
_MEASURES: dict[str, tuple[Sequence[str], dict[str, float]]] = {
    "time": (
        (
            "time to goal",
            "duration",
            "elapsed",
            "elapsed time",
            "time taken",
            "travel time",
            "seconds",
            "time",
        ),
        _SECONDS,
    ),
    "distance": (("distance", "dist", "path length", "distance driven", "length"), _METRES),
    "interventions": (
        ("interventions", "intervention", "human interventions", "takeovers", "takeover", "disengagements"),
        {"": 1},
    ),
}
_LONGEST_RUN = 86_400  # s; anything longer is a date


def hold_runs(sheets: Sequence[Sheet], column: str | None) -> bool:
    """Whether these are sheets of runs, and not lists of scores. A list of rates can be all ones."""
    cells = [
        [key for index in _outcome_columns(sheet, column) for key in keys(sheet.columns[index])]
        for sheet in map(_with_first_row, sheets)
    ]
    if any((key.isalpha() and key in TRUTH) or outcome_in_words(key) for own in cells for key in own):
        return True
    return all(2 * sum(key in TRUTH for key in own) > len(own) for own in cells) and not any(
        re.search(r"\d[.,]\d|%", key) for own in cells for key in own
    )


def read_sides(sheets: Sequence[Sheet], column: str | None, needed: str | None, by_id: bool) -> list[Side]:
    """A side for each sheet or, if one names several policies, for each policy.

    `needed` is a measure that must be there. With `by_id`, a run's number stands in for a missing route.
    """
    read = [_read(_with_first_row(sheet), column, needed, by_id) for sheet in sheets]
    if all(len(set(keys(policies))) < 2 for _, policies in read):
        return [side for side, _ in read]
    sides: dict[str, Side] = {}
    for whole, policies in read:
        policies = policies or [whole.name] * len(whole.runs)
        for key, name, run in zip(keys(policies), policies, whole.runs, strict=True):
            sides.setdefault(key, Side(name.strip(), [], [])).runs.append(run)
        sides[keys(policies[:1])[0]].notes.extend(whole.notes)
    lettered = all(len(key) == 1 and key.isalpha() for key in sides)  # so that B is never called A
    return [sides[key] for key in (sorted(sides) if lettered else sides)]


def _with_first_row(sheet: Sheet) -> Sheet:
    """A list of outcomes whose first is no heading, such as "timeout" or "true", has no header."""
    first = plain(sheet.names[0]) if sheet.names and len(sheet.names) == 1 else ""
    is_run = first in TRUTH or (outcome_in_words(first) and is_in_words(sheet, 0))
    if not is_run or _OUTCOME.fullmatch(first):
        return sheet
    return replace(
        sheet, names=None, columns=([first, *sheet.columns[0]],), lines=[sheet.lines[0] - 1, *sheet.lines]
    )


def _outcome_columns(sheet: Sheet, asked: str | None) -> list[int]:
    names, columns = headings(sheet), range(len(sheet.columns))
    if asked and names:
        column = sheet.find(asked)
        opposite = re.search(rf"fail|timeout|stuck|intervention|{COLLISION}", names[column])
        return [] if opposite and not is_in_words(sheet, column) else [column]
    if not names and len(columns) == 1:
        return [0]
    headed = [column for column, name in enumerate(names) if _OUTCOME.fullmatch(name)]
    # Beside a column of scores, "status: done" says that a job has ended.
    if not columns_headed(sheet, ("score", "reward", "return", "success rate")):
        return headed or [column for column in columns if is_in_words(sheet, column)][:1]
    return [column for column in headed if names[column] != "status"]


def _read(sheet: Sheet, asked: str | None, needed: str | None, by_id: bool) -> tuple[Side, Sequence[str]]:
    """All of a sheet's runs, and each one's policy if it has such a column."""
    stated = _outcome_columns(sheet, asked)
    if not stated:
        raise ScoutError(
            f"{sheet.path}: has no column of outcomes; head it 'outcome', or name it with --column"
        )
    stated.sort(key=lambda column: not is_in_words(sheet, column))
    outcomes = _agreed_outcomes(sheet, stated)
    policy = [column for column in columns_headed(sheet, _POLICY) if column not in stated][:1]
    route = [column for column in columns_headed(sheet, _ROUTE + IDS * by_id) if column not in stated][:1]
    counted = [c for c in outcome_words.collision_columns(sheet, strict=True) if c not in stated]
    used, notes = {*stated, *policy, *route, *counted, *columns_headed(sheet, IDS)}, []
    # A column of causes, or of notes, may name a collision too.
    worded = [
        column for column in range(len(sheet.columns)) if column not in used and is_in_words(sheet, column)
    ]
    collided = outcome_words.collisions(sheet, counted, stated + worded)
    if worded:
        collided[np.isnan(collided) & np.equal(outcomes, "success")] = 0
    measures: dict[str, Array] = {}
    for measure in _MEASURES:
        try:
            if found := _measure(sheet, measure):
                used.add(found[0])
                measures[measure] = found[1]
        except ScoutError as error:
            if measure == needed:
                raise
            notes.append(f"The {measure} is left out: {error}.")
    if needed:
        _check_complete(sheet, needed, measures.get(needed), outcomes)
    heading = sheet.names[stated[0]] if sheet.names else None
    if (heading is None and len(sheet.columns) > 1) or (
        heading and len(used) == 1 and outcome_in_words(heading) and is_in_words(sheet, stated[0])
    ):
        raise ScoutError(
            f"{sheet.path}: its first row may be a run; give each column a heading, such as 'outcome'"
        )
    notes += _unread(sheet, sorted(set(range(len(sheet.columns))) - used - set(worded)), collided)
    routes = keys(_filled(sheet, route[0])) if route else [None] * len(outcomes)
    runs = [
        Run(
            outcome,
            None if math.isnan(collided[row]) else bool(collided[row]),
            routes[row],
            **{name: float(values[row]) for name, values in measures.items() if not math.isnan(values[row])},
        )
        for row, outcome in enumerate(outcomes)
    ]
    return Side(str(sheet.path), runs, notes), _filled(sheet, policy[0]) if policy else ()


def _agreed_outcomes(sheet: Sheet, columns: list[int]) -> list[str]:
    first, *others = (outcome_words.outcomes(sheet, column) for column in columns)
    for column, other in zip(columns[1:], others, strict=True):
        if (differ := np.equal(first, "success") != np.equal(other, "success")).any():
            raise sheet.error(
                int(differ.argmax()), column, "contradicts the outcome; correct it, or pick a --column"
            )
    return first


def _filled(sheet: Sheet, column: int) -> Sequence[str]:
    for row, cell in enumerate(sheet.columns[column]):
        if not cell.strip():
            raise sheet.error(row, column, "is empty; fill in every row")
    return sheet.columns[column]


def _measure(sheet: Sheet, measure: str) -> tuple[int, Array] | None:
    """Its column, and its values in seconds or metres."""
    names, units = _MEASURES[measure]
    scales = {f"{name} {unit}".strip(): scale for name in names for unit, scale in units.items()}
    if not (columns := columns_headed(sheet, scales)):
        return None
    column = columns[0]
    heading, cells = headings(sheet)[column], [plain(cell) for cell in sheet.columns[column]]
    if measure == "time" and any(":" in cell for cell in cells):
        return column, np.array([_clock_seconds(sheet, row, column) for row in range(len(cells))])
    own_units = "|".join(unit for unit, scale in units.items() if unit and scale == scales[heading])
    values = outcome_words.counts(without_suffix(sheet, column, own_units), column) * scales[heading]
    if measure == "time" and (values > _LONGEST_RUN).any():
        raise sheet.error(int(np.nanargmax(values)), column, "is longer than a day; give each run's seconds")
    return column, values


def _clock_seconds(sheet: Sheet, row: int, column: int) -> float:
    cell = plain(sheet.columns[column][row])
    if cell in MISSING:
        return math.nan
    found = re.fullmatch(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)", cell)
    if not found or headings(sheet)[column] == "time":
        raise sheet.error(
            row, column, "may be a time of day; give seconds, or m:ss under the heading 'duration'"
        )
    hours, minutes, seconds = (float(part or 0) for part in found.groups())
    return 3600 * hours + 60 * minutes + seconds


def _check_complete(sheet: Sheet, measure: str, values: Array | None, outcomes: list[str]) -> None:
    if values is None:
        raise ScoutError(f"{sheet.path}: has no column headed {measure!r}; add one, or leave out --tie-break")
    missing = np.isnan(values) & (np.equal(outcomes, "success") | (measure != "time"))
    if missing.any():
        line = sheet.lines[int(missing.argmax())]
        raise ScoutError(
            f"{sheet.path}, line {line}: gives no {measure}; fill it in, or leave out --tie-break"
        )


def _unread(sheet: Sheet, columns: list[int], collided: Array) -> list[str]:
    """A note on the columns that were not understood. One that tells of an uncounted collision is refused."""
    for column in columns:
        for row, cell in enumerate(sheet.columns[column]):
            if collided[row] != 1 and outcome_in_words(cell) == "collision":
                raise sheet.error(
                    row, column, "tells of a collision; count it in a column headed 'collisions'"
                )
    names = ", ".join(repr((sheet.names or ())[column]) for column in columns)
    return [f"{sheet.path}: these columns were not read: {names}."] if columns else []
