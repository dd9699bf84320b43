"""Pedestrians tracked from video, in the text files of the ETH and UCY data sets."""

import math
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import read_text
from scout_learn.core.types import Array

SPACING = 0.4  # s between a person's rows
_COLUMNS = {8: [0, 1, 2, 4], 4: [0, 1, 2, 3]}  # where frame, person, x and y are, by the length of a row
_LONGEST_GAP = 5  # rows; whoever is lost for longer comes back as someone else
_FASTEST = 3.0  # m/s, of the median step


def read_obsmat(path: Path) -> list[Array]:
    """Each person's track as rows of time, x and y, SPACING apart."""
    rows = np.unique(_read_rows(path)[:, [1, 0, 2, 3]], axis=0)  # by person, and then by frame
    person, frame, places = rows[:, 0], rows[:, 1], rows[:, 2:]
    same, frames = np.diff(person) == 0, np.diff(frame)
    if not same.any():
        raise ScoutError(f"{path}: nobody is in two frames; its columns must begin with frame and person")
    if (twice := same & (frames == 0)).any():
        who, when = rows[twice.argmax(), :2]
        raise ScoutError(f"{path}: person {who:g} is in two places in frame {when:g}; delete one of the rows")
    period = np.median(frames[same])
    if (speed := np.median(np.hypot(*np.diff(places, axis=0)[same].T)) / SPACING) > _FASTEST:
        raise ScoutError(
            f"{path}: its people walk at {speed:.0f} m/s; give metres, in rows {SPACING} s apart"
        )
    breaks = np.flatnonzero(~same | (frames > _LONGEST_GAP * period)) + 1
    tracks = []
    for steps, seen in zip(np.split(frame / period, breaks), np.split(places, breaks), strict=True):
        even = np.arange(steps[0], steps[-1] + 0.01)
        tracks.append(np.column_stack([even * SPACING, *(np.interp(even, steps, axis) for axis in seen.T)]))
    return [track for track in tracks if len(track) > 1]


def _read_rows(path: Path) -> Array:
    rows: list[list[float]] = []
    for number, line in enumerate(read_text(path, max_megabytes=20).splitlines(), 1):
        if not (cells := line.partition("#")[0].split()):
            continue
        try:
            row = [float(cell) for cell in cells]
        except ValueError:
            row = []
        if len(row) not in _COLUMNS or len(row) != len((rows or [row])[0]) or not math.isfinite(sum(row)):
            raise ScoutError(
                f"{path}, line {number}: not a row of recorded people; give frame, person, x, z, y, vx, "
                "vz and vy, or throughout only frame, person, x and y, with spaces between and decimal points"
            )
        rows.append(row)
    if not rows:
        raise ScoutError(f"{path}: holds no rows of data; check that it was saved whole")
    return np.array(rows)[:, _COLUMNS[len(rows[0])]]
