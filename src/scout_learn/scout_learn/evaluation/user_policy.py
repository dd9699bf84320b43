"""A user's own policy, named as `module:name`."""

import math
import re
import sys
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.models.features import Observation
from scout_learn.core.types import Array
from scout_learn.sim.simulator import Outcome, Simulator


@cache
def import_policy(name: str, folder: Path) -> Any:
    """The module is sought in `folder` first, as `python -m` would."""
    module, _, attribute = name.rpartition(":")
    try:
        is_file = module.endswith(".py")
        imported = _import_file(folder / Path(module).expanduser()) if is_file else _import(module, folder)
        policy = getattr(imported, attribute)
    except (Exception, SystemExit) as error:
        raise ScoutError(f"{name}: cannot be imported: {_described(error)}") from error
    if not callable(policy):
        raise ScoutError(f"{name}: is not a function or a class; name one that returns (v, ω)")
    return policy


def _import(module: str, folder: Path) -> ModuleType:
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    return import_module(module)


def _import_file(file: Path) -> ModuleType:
    """old/policy.py and new/policy.py are two policies, and so are the modules beside each."""
    before = set(sys.modules)
    imported = _import(file.stem, file.resolve(strict=True).parent)
    if not file.samefile(imported.__file__ or ""):
        raise ImportError(f"another module is named {file.stem}; rename the file")
    beside = {path.stem for path in file.parent.iterdir() if path.suffix == ".py" or path.is_dir()}
    for name in set(sys.modules) - before:
        if name.partition(".")[0] in beside:
            del sys.modules[name]
    return imported


class UserPolicy:
    """Calls the user's code for one robot at a time, so that an exception ends only its own episode.

    A class is built anew for each episode, and may keep state.
    """

    def __init__(self, policy: Any, simulator: Simulator) -> None:
        self._policy, self._simulator = policy, simulator
        self._drivers: dict[int, Any] = {}
        self.errors: dict[int, str] = {}  # by episode

    def __call__(self, observation: Observation) -> Array:
        commands = np.zeros((len(observation.ranges), 2))
        copies = (part.copy() for part in observation)  # the safety stage reads the originals
        for row, (episode, *seen) in enumerate(zip(self._simulator.episodes.tolist(), *copies, strict=True)):
            try:
                commands[row] = self._ask(episode, Observation(*seen))
            except (Exception, SystemExit) as error:
                self.errors[episode] = _described(error)
                self._simulator.outcome[row] = Outcome.TIMEOUT
        return commands

    def _ask(self, episode: int, observation: Observation) -> tuple[float, float]:
        if episode not in self._drivers:
            self._drivers[episode] = self._policy() if isinstance(self._policy, type) else self._policy
        answer = self._drivers[episode](observation)
        try:
            speed, turn_rate = map(float, answer)
        except (TypeError, ValueError):
            speed = turn_rate = math.nan
        if not math.isfinite(speed + turn_rate):
            raise ValueError(f"returned {answer!r}, not two finite numbers (v, ω)")
        return speed, turn_rate


def _described(error: BaseException) -> str:
    """One line, with the place in the user's code."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        frame
        for frame in frames
        if frame.filename != __file__ and not re.search("importlib|pathlib|frozen", frame.filename)
    ]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}{place}"
