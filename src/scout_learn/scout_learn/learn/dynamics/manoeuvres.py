"""What a log should hold for a twin to be trusted, and which of that it lacks."""

import numpy as np

from scout_learn.learn.dynamics.tracks import Track

_ENOUGH = 2.0  # s of a manoeuvre
_TIMES = 3  # starts, and stops
_SUDDEN = 0.5  # s


def missing_manoeuvres(track: Track) -> list[str]:
    """Each as an instruction to the driver. Fast and slow are shares of the log's own top commands."""
    speed, turn = track.commands[track.rows].T
    pace, rate = (np.abs(axis) / max(np.percentile(np.abs(axis), 99), 0.1) for axis in (speed, turn))
    drives, turns = pace > 0.1, rate > 0.1
    held = {
        "drive straight ahead": drives & ~turns,
        "drive at under half the top speed": drives & (pace < 0.5),
        "turn left on the spot": turns & ~drives & (turn > 0),
        "turn right on the spot": turns & ~drives & (turn < 0),
        "turn at under half the top rate": turns & (rate < 0.5),
        "take a tight bend to the left at speed": (pace > 0.5) & (rate > 0.5) & (turn > 0),
        "take a tight bend to the right at speed": (pace > 0.5) & (rate > 0.5) & (turn < 0),
    }
    gap = max(round(_SUDDEN / track.dt), 1)
    sudden = {
        "pull away hard from rest": ~drives[:-gap] & (pace[gap:] > 0.6),
        "stop dead from near the top speed": (pace[:-gap] > 0.6) & ~drives[gap:],
    }
    return [
        *(f"{name} for some seconds" for name, rows in held.items() if rows.sum() * track.dt < _ENOUGH),
        *(f"{name}, a few times" for name, rows in sudden.items() if (rows[1:] & ~rows[:-1]).sum() < _TIMES),
    ]
