"""Open-loop rollouts of a dynamics model along a recorded track, and their errors."""

import math
from dataclasses import replace

import numpy as np

from scout_learn.core.geometry import between, wrap
from scout_learn.core.models.dynamics import Dynamics, follow, integrate
from scout_learn.core.types import Array, Json
from scout_learn.learn.dynamics.tracks import Track

HORIZONS = (1, 5, 10)  # s
_CHUNK = 128  # rows
_LEVER = 0.1  # m: how far from the axle a heading error is counted as a position error


def predicted_steps(dynamics: Dynamics, track: Track, rows: Array) -> Array:
    """The steps (*rows.shape, 3) that follow from the commands alone. Chunks run side by side."""
    chunks, chunk = np.unique(rows // _CHUNK, return_inverse=True)
    warm_up = dynamics.memory + math.ceil((2 + 6 * dynamics.physics.lag) / track.dt)
    commands = track.commands.take(chunks[:, None] * _CHUNK + np.arange(-warm_up, _CHUNK), 0, mode="clip")
    state, _ = replace(dynamics, model=None).run(dynamics.start(len(chunks)), commands[:, :warm_up])
    return dynamics.run(state, commands[:, warm_up:])[1][chunk.reshape(rows.shape), rows % _CHUNK]


def roll_out(dynamics: Dynamics, track: Track, starts: Array, length: int) -> Array:
    """Poses (starts, length + 1, 3) seen from each start. Only the first pose is taken from the track."""
    rows = np.minimum(starts[:, None] + np.arange(length), len(track.usable) - 1)
    if dynamics.model and dynamics.next_state:
        physical = predicted_steps(replace(dynamics, model=None), track, rows)
        return integrate(follow(dynamics.model, track.poses[starts], physical)[1])
    return integrate(predicted_steps(dynamics, track, rows))


def score(dynamics: Dynamics, track: Track) -> Json:
    """Mean errors at each horizon, from a start every second; None where no stretch is that long."""
    second = round(1 / track.dt)
    starts = {horizon: track.spans(horizon * second, second) for horizon in HORIZONS}
    every_start = np.unique(np.concatenate(list(starts.values())))
    poses = roll_out(dynamics, track, every_start, max(HORIZONS) * second)
    scores: Json = {"name": dynamics.name, "position_error": {}, "heading_error": {}}
    for horizon, rows in starts.items():
        ends = poses[np.searchsorted(every_start, rows), horizon * second]
        errors = dict(
            zip(
                ("position_error", "heading_error"), _errors(ends, track, rows, horizon * second), strict=True
            )
        )
        for name, values in errors.items():
            scores[name][str(horizon)] = float(values.mean()) if len(rows) else None
    return scores


def losses(dynamics: Dynamics, track: Track, starts: Array, length: int) -> Array:
    """One figure, in metres, for how far off each rollout ends."""
    position, heading = _errors(roll_out(dynamics, track, starts, length)[:, -1], track, starts, length)
    return position + _LEVER * heading


def _errors(ends: Array, track: Track, starts: Array, length: int) -> tuple[Array, Array]:
    misses = ends - between(track.poses[starts], track.poses[starts + length])
    return np.hypot(*misses[:, :2].T), np.abs(wrap(misses[:, 2]))


def busiest_stretch(models: list[Dynamics], track: Track) -> Json:
    """The truth and each model's path, as lists of poses, over the stretch with the most driving."""
    second = round(1 / track.dt)
    length = next(n * second for n in (30, 20, 10, 5, 1) if len(track.spans(n * second, second)))
    starts = track.spans(length, second)
    driven = np.vstack([np.zeros(2), np.cumsum(np.abs(track.commands), axis=0)])
    start = starts[np.argmax((driven[starts + length] - driven[starts] + 0.01).prod(axis=1))]
    truth = between(track.poses[start], track.poses[start : start + length + 1])
    paths = {"ground truth": truth[np.isfinite(truth[:, 0])]}
    paths |= {model.name: roll_out(model, track, np.array([start]), length)[0] for model in models}
    return {
        "seconds": length // second,
        "paths": {name: path.round(4).tolist() for name, path in paths.items()},
    }
