"""The one observation vector, for the Gymnasium environments and for a model trained in them."""

import numpy as np

from scout_learn.core.models.features import Features, Observation
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import BINS
from scout_learn.core.settings import declarations
from scout_learn.core.types import Array

# Users' models depend on every one of these, so none is left to a default.
_FEATURES = Features(reach=6.0, sectors=BINS, nearest=False, goal=True, velocity=True)
_FASTEST = np.array([declarations(Robot)[name].high for name in ("max_speed", "max_turn_rate")])
LOW = np.array([*np.zeros(BINS), -1, -1, 0, *-_FASTEST], np.float32)
HIGH = np.array([*np.ones(BINS), 1, 1, 1, *_FASTEST], np.float32)


def as_vector(observation: Observation) -> Array:
    """What a `module:name` policy gets, as the 125 numbers that the environments give. A batch gives rows."""
    vectors = _FEATURES(Observation(*map(np.atleast_2d, observation)))
    return vectors if np.ndim(observation.ranges) == 2 else vectors[0]
