"""Aliases that every layer shares."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    Array = np.ndarray[Any, Any]
else:
    Array = np.ndarray

Json = dict[str, Any]

# Told the name of a stage of work, and the share of it that is done.
Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    """The `Progress` that shows nothing."""
