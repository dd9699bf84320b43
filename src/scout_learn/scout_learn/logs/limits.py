"""How fast a robot goes, by what it did. Commands may ask for anything."""

from collections.abc import Iterable

import numpy as np

from scout_learn.core.types import Array
from scout_learn.logs.align.commands import TICK, as_held, in_force, travel
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.series import period

_WILD = 3.0  # times the fastest motion
_TAP = 0.25  # s for which a key is pressed
_KEEPS_UP = 2 / 3  # share of the commands, below which a base is at its limit and not just sluggish


def fastest(drives: Iterable[tuple[Array, Array]], lasting: float = 1.0) -> Array:
    """The speed and turn rate reached in these times and velocities. Jitter does not last that many s."""
    steady = []
    for times, velocities in drives:
        rows = int(np.clip(round(lasting / max(period(times), 1e-3)), 1, len(times)))
        totals = np.cumsum(np.vstack([np.zeros(2), velocities]), axis=0)
        steady.append(np.abs(totals[rows:] - totals[:-rows]) / rows)
    return np.array([np.quantile(rates[rates >= rates.mean() - 1e-9], 0.95) for rates in np.vstack(steady).T])


def is_wild(commands: Array, reached: Array) -> Array:
    """Which speeds and turn rates (N, 2) are far beyond anything that the robot did."""
    return np.abs(commands) > _WILD * reached + 0.1


def find_limits(drive: Drive) -> Array:
    """The greatest speed and turn rate commanded or, where the base fell behind, the greatest it made."""
    sent = drive.streams["command"]
    times, commands = as_held(sent, drive.hold.seconds, drive.outages)
    paths = [travel(poses.time, poses.values[:, :3]) for poses in drive.odometry]
    spans = [ticks for ticks, _ in paths] or [np.arange(times[0], times[-1] + 1, TICK)]
    asked = [(ticks, np.nan_to_num(in_force(times, commands, ticks))) for ticks in spans]
    made = [(ticks, np.diff(totals, axis=0, prepend=0) / TICK) for ticks, totals in paths] or asked
    reached = fastest(made)
    greatest = np.where(is_wild(sent.values, fastest(made, _TAP)), reached, np.abs(sent.values)).max(axis=0)
    return np.where(reached >= _KEEPS_UP * fastest(asked), greatest, reached)
