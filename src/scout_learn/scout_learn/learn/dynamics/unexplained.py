"""How large the errors are that a model leaves, for a twin to draw from."""

import math

import numpy as np
from scipy.optimize import nnls

from scout_learn.core.models.dynamics import ERROR_LASTS, Dynamics, activity
from scout_learn.core.types import Array
from scout_learn.learn.dynamics.rollouts import predicted_steps
from scout_learn.learn.dynamics.tracks import Track
from scout_learn.learn.estimators import evenly

_MOST_SPANS = 2000
_FAULT = 99  # percentile of the errors past which they are a stall or a tracking fault
# From the mean size of an error over a span to its standard deviation at one moment.
_TO_DEVIATION = math.sqrt(math.pi / 2) / math.sqrt(2 / math.e)


def fit_unexplained(dynamics: Dynamics, track: Track) -> Array:
    """`Dynamics.unexplained`. What is missed even at rest is the noise of the poses, and is left out."""
    length = max(round(ERROR_LASTS / track.dt), 1)
    rows = evenly(track.spans(length, length), _MOST_SPANS)[:, None] + np.arange(length)
    rows = rows[np.isfinite(track.steps[rows, 0]).all(axis=1)]
    if not len(rows):
        return np.zeros((4, 3))
    steps, before = predicted_steps(dynamics, track, np.array([rows, rows - 1]))
    missed = np.abs((track.steps[rows] - steps).sum(axis=1))
    missed = np.minimum(missed, np.percentile(missed, _FAULT, axis=0))
    causes = np.column_stack([activity(steps, before).sum(axis=1), np.ones(len(rows))])
    return _TO_DEVIATION * np.column_stack([nnls(causes, axis)[0][:-1] for axis in missed.T])
