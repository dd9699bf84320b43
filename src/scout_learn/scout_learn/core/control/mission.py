"""A path whose sender waits to hear how it ends, as Nav2 does, and the rules by which it ends."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto

from scout_learn.core.control.errand import Errand
from scout_learn.core.control.pilot import Decision
from scout_learn.core.control.request import Request
from scout_learn.core.reasons import Reason

_BLOCKED_FOR = 3.0  # s, in which someone who only crosses the way has gone
_NO_PROGRESS_FOR = 10.0  # s, as in Nav2's stock progress checker
_TROUBLE_FOR = 2.0  # s for a sensor or a transform to come back
_STANDING = 0.05, 0.2  # m/s and rad/s
_NO_SIGN_FOR = 3.5  # s; Fast DDS asks for acknowledgements every three
_BARRED = Reason.SLOWED_FOR_OBSTACLE, Reason.OBSTACLE_IN_THE_WAY, Reason.GIVING_WAY, Reason.CORRIDOR_BLOCKED
# Nav2's collision monitor, by holding the robot, looks like a base that does not move.
_STUCK = Reason.GAVE_UP, Reason.BASE_DOES_NOT_MOVE, Reason.WHEELS_SLIP


class Ending(Enum):
    ARRIVED = auto()
    PREEMPTED = auto()
    CANCELLED = auto()
    BLOCKED = auto()
    NO_PROGRESS = auto()
    CLIENT_GONE = auto()
    NO_TRANSFORM = auto()
    INVALID_PATH = auto()
    FAULT = auto()
    TAKEN_OVER = auto()
    IN_SHADOW = auto()

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass
class Watch:
    """How long things have been wrong. A path that preempts another inherits this."""

    blocked_for: float = 0.0  # s by the sensors' clock
    troubled_since: float = math.inf  # s on the steady clock

    def judge(self, decision: Decision, errand: Errand, dt: float) -> Ending | None:
        """How the drive ends with this scan, if it does. `dt` is the time for which it was the policy's."""
        reason, (speed, turn_rate) = decision.reason[0], abs(decision.command[0])
        held = reason in _BARRED and speed < _STANDING[0] and turn_rate < _STANDING[1]
        self.blocked_for = max(self.blocked_for + (dt if held else -dt), 0)
        if reason == Reason.ARRIVED:
            return Ending.ARRIVED
        if self.blocked_for > _BLOCKED_FOR:
            return Ending.BLOCKED
        if reason in _STUCK or errand.stalled_for[0] > _NO_PROGRESS_FOR:
            return Ending.NO_PROGRESS
        return None

    def outwait(self, reason: Reason | None, now: float) -> Ending | None:
        """The ending, once there has been no decision, a fault, or no way to place the path for too long."""
        troubled = reason is None or reason >= Reason.NO_GOAL
        self.troubled_since = min(self.troubled_since, now) if troubled else math.inf
        if now - self.troubled_since > _TROUBLE_FOR:
            return Ending.NO_TRANSFORM if reason == Reason.NO_GOAL else Ending.FAULT
        return None


@dataclass(eq=False)
class Mission:
    request: Request
    watch: Watch = field(default_factory=Watch)
    progress: tuple[float, float] | None = None  # m left along the path, and m/s as commanded
    ending: Ending | None = None
    cause: str = ""  # of the ending, in words

    def end(self, ending: Ending, cause: str = "") -> None:
        self.cause = f"{ending}: {cause}" if cause and cause != str(ending) else str(ending)
        self.ending = ending


class Attendance:
    """Whether the sender of a mission is still there. A killed one stays on the graph for many seconds."""

    def __init__(self) -> None:
        self.clients = 0
        self._answered_at = self._path_at = self._left_at = -math.inf

    def hear_path(self, now: float) -> None:
        self._path_at = now

    def hear_graph(self, clients: int, answered: bool, now: float) -> None:
        """`answered` says that all of them have acknowledged the last thing sent."""
        if clients < self.clients and now - self._answered_at < _NO_SIGN_FOR:  # else it died long ago
            self._left_at = now
        if clients and answered:
            self._answered_at = now
        self.clients = clients

    def is_gone(self, now: float) -> bool:
        return self._left_at > self._path_at or now - max(self._answered_at, self._path_at) > _NO_SIGN_FOR
