"""Learn to drive a differential-drive lidar robot from its own rosbags."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Resolved on first use, so that the robot never imports the training libraries.
_HOMES = {
    "LWLR": "scout_learn.learn.lwlr",
    "ScoutError": "scout_learn.core.errors",
    "load_dynamics": "scout_learn.core.models.dynamics",
    "load_pilot": "scout_learn.core.control.pilot",
    "load_robot": "scout_learn.core.robot",
    "as_vector": "scout_learn.core.user.vector",
    "make_env": "scout_learn.training.environments",
    "make_vector_env": "scout_learn.training.environments",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
