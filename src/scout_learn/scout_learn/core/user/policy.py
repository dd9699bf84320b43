"""A user's policy for one robot: on the robot itself, or on a bag."""

import re
import time
from pathlib import Path
from typing import Any

import numpy as np

from scout_learn.core.models.features import Observation
from scout_learn.core.robot import BUILT_IN, Robot, load_robot
from scout_learn.core.types import Array
from scout_learn.core.user.process import LATE, TIME_LIMIT, PolicyProcess, Reply

_PROBATION = 1.0  # s of good answers before the robot drives on, so that a flaky policy does not lurch
_REVIVAL = "give a new goal, or enable it again"


def is_user_policy(name: str | Path, folder: Path = Path()) -> bool:
    """Whether it reads `module:name`. A file of that very name wins."""
    return bool(re.fullmatch(r".+:\w+", str(name))) and not (folder / Path(name).expanduser()).exists()


def robot_for_user_policy(robot: str | Path | Robot | None) -> Robot:
    """Such a policy carries no profile, so the body is assumed unless `robot` states it."""
    assumed = Robot(assumed_body=True)
    return load_robot(robot or assumed, None if str(robot) in BUILT_IN else assumed)


class UserPolicy:
    """A `StatefulPolicy`. While there is a `failure`, the pilot stops the robot.

    A `live` one waits no longer than the time limit, and drops the answer that comes after it.
    """

    def __init__(self, name: str, live: bool, folder: Path = Path()) -> None:
        self._process, self._live, self._episode = PolicyProcess(name, folder), live, 0
        self.failure = ""
        self.delay = 0.0  # s for which the latest answer kept a live robot waiting

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker that gets a copy starts a process of its own."""
        return UserPolicy, (self._process.name, self._live, self._process.folder)

    def start(self, robots: int) -> Array:
        """The state is the time left on probation."""
        self._episode += 1
        self.revive()
        return np.zeros(robots)

    def revive(self) -> None:
        """Start the policy again, if it has hung or crashed."""
        if not self._process.alive:
            self._process.start()
            self.failure = "it is starting again"

    def step(self, observation: Observation, state: Array, dt: float) -> tuple[Array, Array]:
        command, failure = self._ask(observation)
        state = np.full(1, _PROBATION) if failure else state - dt
        self.failure = failure or (self.failure if state[0] > 0 else "")
        return np.array([command or (0.0, 0.0)]), state

    def _ask(self, observation: Observation) -> Reply:
        process = self._process
        if not process.alive or (self._live and process.busy and not process.is_ready(0)):
            return Reply(None, self.failure)
        if process.busy and (failure := self._hear().failure):  # an import, or a call that was late
            return Reply(None, failure)
        if not np.isfinite(observation.goal).all():  # a policy is never called without a goal
            return Reply(None, "")
        asked = time.monotonic()
        process.ask([self._episode], observation)
        reply = self._hear() if not self._live or process.is_ready(TIME_LIMIT) else Reply(None, LATE)
        self.delay = (time.monotonic() - asked) * self._live
        return reply if reply.failure or self.delay <= TIME_LIMIT else Reply(None, LATE)

    def _hear(self) -> Reply:
        reply = self._process.reply()
        if self._live and not self._process.alive:
            return Reply(None, f"{reply.failure}; {_REVIVAL}")
        return reply
