"""One policy's runs on the real floor, from a sheet or from bags."""

from typing import NamedTuple


class Run(NamedTuple):
    """None is what the source does not tell."""

    outcome: str  # "success", or how it failed
    collided: bool | None = None
    route: str | None = None
    time: float | None = None  # s
    distance: float | None = None  # m
    interventions: float | None = None
    clearance: float | None = None  # m, the least


class Side(NamedTuple):
    name: str
    runs: list[Run]
    notes: list[str]  # what was left out, or cannot be told
