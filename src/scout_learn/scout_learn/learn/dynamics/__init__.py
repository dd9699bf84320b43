"""Fitting how a robot answers its commands."""

from dataclasses import replace
from pathlib import Path

from scout_learn.core.models.dynamics import Dynamics, load_dynamics


def load_twin(path: str | Path) -> Dynamics:
    """`load_dynamics`, with the compiled neighbour search that a simulation of many robots needs."""
    from scout_learn.learn.lwlr import accelerated

    dynamics = load_dynamics(path)
    return replace(dynamics, model=accelerated(dynamics.model)) if dynamics.model else dynamics
