"""What runs in a user's policy's own process: it imports the policy, and answers each request."""

import gc
import math
import re
import resource
import signal
import sys
import time
import traceback
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from scout_learn.core.models.features import Observation
from scout_learn.core.user.process import LATE, TIME_LIMIT


def serve(descriptor: str, name: str, folder: str) -> None:
    """Each reply is a value and a failure. The first says whether the policy is a class."""
    with Connection(int(descriptor)) as scout, suppress(EOFError, ConnectionError):
        try:
            policy = _import(name, Path(folder))
        except BaseException as error:
            scout.send((None, f"cannot be imported: {_described(error)}"))
            return
        refusal = "" if callable(policy) else "is not a function or a class; name one that returns (v, ω)"
        scout.send((isinstance(policy, type), refusal))
        gc.freeze()  # or collecting a large library's objects would make some call late
        drivers: dict[int, Any] = {}
        while True:
            episodes, allowances, observation = scout.recv()
            for episode, allowance, *seen in zip(episodes, allowances, *observation, strict=True):
                signal.alarm(math.ceil(allowance) + 1)  # ends a hung call even if Scout has been killed
                reply = _answer(policy, drivers, episode, Observation(*seen))
                signal.alarm(0)
                scout.send(reply)


def _import(name: str, folder: Path) -> Any:
    """The module is sought in `folder` first, as `python -m` would."""
    module, _, attribute = name.rpartition(":")
    file = folder / Path(module).expanduser() if module.endswith(".py") else None
    sys.path.insert(0, str(file.resolve(strict=True).parent if file else folder))
    imported = import_module(file.stem if file else module)
    if file and not file.samefile(imported.__file__ or ""):
        raise ImportError(f"another module is named {file.stem}; rename the file")
    return getattr(imported, attribute)


def _answer(policy: Any, drivers: dict[int, Any], episode: int, seen: Observation) -> tuple[Any, str]:
    """A driver's first call may load or compile something, and is not timed."""
    first, (wall, cpu, waits) = episode not in drivers, _usage()
    try:
        if first:
            drivers[episode] = policy() if isinstance(policy, type) else policy
        command = _command(drivers[episode](seen))
    except BaseException as error:
        return None, _described(error)
    # A call that never waited is charged only its CPU time, so that a busy machine fails no episode.
    wall_now, cpu_now, waits_now = _usage()
    took = wall_now - wall if waits_now > waits else cpu_now - cpu
    return (command, "") if first or took <= TIME_LIMIT else (None, LATE)


def _usage() -> tuple[float, float, int]:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return time.monotonic(), usage.ru_utime + usage.ru_stime, usage.ru_nvcsw


def _command(answer: Any) -> tuple[float, float]:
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
