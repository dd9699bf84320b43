"""A user's table of starts and goals."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.logs.formats.delimited import plain, read_delimited
from scout_learn.logs.score_sheets import refuse_summaries
from scout_learn.sim.worlds.buildings import Trip

MAX_TRIPS = 1000
_PLACES = ("start_x", "start_y", "goal_x", "goal_y")


def read_trips(path: Path) -> list[Trip]:
    """The columns are start_x, start_y, goal_x and goal_y, and perhaps start_yaw. Others are passed over."""
    sheet = read_delimited(path, max_megabytes=1)
    if not sheet.names:
        raise ScoutError(f"{path}: has no header; begin it with the line {','.join(_PLACES)}")
    if len(sheet.lines) > MAX_TRIPS:
        raise ScoutError(f"{path}: has more than the limit of {MAX_TRIPS:,} routes; split it")
    refuse_summaries(sheet)
    names = tuple(re.sub(r"[\s_-]+", "_", re.sub(r" ?[(\[](m|rad)[)\]]$", "", plain(n))) for n in sheet.names)
    sheet = replace(sheet, names=names)
    places = np.column_stack([sheet.numbers(sheet.find(name)) for name in _PLACES])
    yaws = np.full(len(places), math.nan)
    if any("yaw" in name and "goal" not in name for name in names):
        yaws = sheet.numbers(column := sheet.find("start_yaw"), allow_missing=True)
        if (wild := np.abs(yaws) > 6.3).any():
            raise sheet.error(int(wild.argmax()), column, "is more than a full turn; give it in radians")
    return [
        Trip(np.append(row[:2], yaw), row[2:], f"{path}, line {line}")
        for row, yaw, line in zip(places, yaws, sheet.lines, strict=True)
    ]
