"""Least squares and ridge regression."""

import numpy as np

from scout_learn.core.models.network import Network
from scout_learn.core.types import Array


def spread(values: Array) -> Array:
    """Each column's standard deviation, or 1 where it is constant."""
    deviation = values.std(axis=0)
    return np.where(deviation > 1e-12 * np.abs(values).max(axis=0, initial=0), deviation, 1.0)


def least_squares(inputs: Array, targets: Array, ridge: float = 0.0) -> Network:
    """Minimise the mean squared error plus `ridge` times the squared slopes of standardised inputs."""
    inputs, targets = np.asarray(inputs, float), np.asarray(targets, float)
    centre, scale, mean = inputs.mean(axis=0), spread(inputs), targets.mean(axis=0)
    design, wanted = (inputs - centre) / scale, targets - mean
    if ridge:  # the penalty keeps the normal equations, which are quicker, well conditioned
        normal = design.T @ design + ridge * len(design) * np.eye(len(scale))
        slopes = np.linalg.solve(normal, design.T @ wanted)
    else:
        design[:, np.ptp(inputs, axis=0) == 0] = 0
        slopes = np.linalg.lstsq(design, wanted, rcond=1e-11)[0]
    slopes /= scale[:, None]
    return Network(((slopes, mean - centre @ slopes),))
