"""A user's policy runs in a process of its own, because nothing else can be taken from a call that hangs."""

import os
import signal
import subprocess
import sys
import time
import weakref
from collections import deque
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NamedTuple

from scout_learn.core.errors import ScoutError
from scout_learn.core.models.features import Observation

TIME_LIMIT = 0.15  # s for a call. The node waits this long, well within its watchdog's timeout.
LATE = f"a call took longer than {TIME_LIMIT:g} s"
_HUNG = 2.0  # s after which a call is given up, and its process ended
_FIRST_CALL = 10.0  # s, instead, for the call that builds an instance or may compile something
_IMPORT = 120.0  # s
_MAIN = (
    "import sys; sys.path[:] = sys.argv[4:]; import scout_learn.core.user.host as h; h.serve(*sys.argv[1:4])"
)


class Reply(NamedTuple):
    value: Any
    failure: str  # empty if all went well


class PolicyProcess:
    """Raises a ScoutError if the policy cannot be imported. The process ends with this object."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder, self._first_call = name, folder.absolute(), _FIRST_CALL
        self.start()
        self.is_class = self.await_import()

    @property
    def alive(self) -> bool:
        return self._end.alive

    @property
    def busy(self) -> bool:
        return bool(self._allowances)

    def start(self) -> None:
        """Begin a new process, without waiting. Its first reply says how the import went."""
        self._connection, theirs = Pipe()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-uc", _MAIN, str(theirs.fileno()), self.name, self.folder, *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=2,  # what the policy prints must stay out of the JSON
                pass_fds=[theirs.fileno()],
                env={"OMP_NUM_THREADS": "1", **os.environ},
                start_new_session=True,  # Ctrl-C is for Scout, which stops the robot first
            )
        self._end = weakref.finalize(self, _end, self._child, self._connection)
        self._allowances, self._since = deque([_IMPORT]), time.monotonic()  # for the replies that are owed
        self._begun: set[int] = set()

    def await_import(self) -> bool:
        is_class, failure = self.reply()
        if failure:
            self._end()
            raise ScoutError(f"{self.name}: {failure}")
        return is_class

    def ask(self, episodes: list[int], observation: Observation) -> None:
        """Each row is owed a reply. A class has an instance for each episode. Ask only when not `busy`."""
        drivers = episodes if self.is_class else [0] * len(episodes)
        for driver in drivers:
            self._allowances.append(_HUNG if driver in self._begun else self._first_call)
            self._begun.add(driver)
        with suppress(ConnectionError):  # the reply will say that the process has ended
            self._connection.send((drivers, self._allowances, observation))
        self._since = time.monotonic()

    def is_ready(self, within: float) -> bool:
        """Wait at most this long, and say whether `reply` would return at once."""
        left = self._time_left()
        return self._connection.poll(max(min(within, left), 0)) or left <= within

    def reply(self) -> Reply:
        """Wait for the next one. A call that hangs or crashes takes the process with it."""
        heard = self._connection.poll(max(self._time_left(), 0))
        allowance, self._since = self._allowances.popleft(), time.monotonic()
        if heard:
            with suppress(EOFError, ConnectionError):
                return Reply(*self._connection.recv())
        self._child.kill()
        self._allowances.clear()
        self._end()
        if heard and self._child.returncode != -signal.SIGALRM:
            return Reply(None, "its process crashed or exited")
        if allowance == _FIRST_CALL:  # or every episode might take as long to fail
            self._first_call = _HUNG
        return Reply(None, "it hung")

    def _time_left(self) -> float:
        return self._since + self._allowances[0] - time.monotonic()


def _end(child: "subprocess.Popen[bytes]", connection: Connection) -> None:
    """An idle policy gets the time to close its files. Whatever it started ends with it."""
    connection.close()
    with suppress(subprocess.TimeoutExpired):
        child.wait(_HUNG)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
