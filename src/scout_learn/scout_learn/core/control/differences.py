"""Where a policy in shadow would have done otherwise than whoever drives."""

import math
from collections import deque
from typing import NamedTuple

from scout_learn.core.control.pilot import Decision
from scout_learn.core.reasons import Reason

_LASTING = 0.5  # s; anything briefer is only timing
_STANDING = 0.02  # m/s
_LEVER = 0.5  # m ahead of the axle, where the two directions of travel are compared
_APART = 0.6  # rad
_KEPT = 200


class Difference(NamedTuple):
    what: str
    frame: str
    x: float
    y: float

    def __str__(self) -> str:
        return f"would have {self.what} at ({self.x:.1f}, {self.y:.1f}) in {self.frame}"


class Differences:
    """Speed alone is no difference, since the two have limits of their own."""

    def __init__(self) -> None:
        self.found: deque[Difference] = deque(maxlen=_KEPT)
        self.count = 0
        self.present: Difference | None = None
        self._what, self._lasted = "", 0.0

    def compare(
        self, decision: Decision, theirs: tuple[float, float], place: tuple[str, float, float], dt: float
    ) -> None:
        what = _what(Reason(decision.reason[0]), decision.command[0].tolist(), theirs)
        if what != self._what:
            self._what, self._lasted, self.present = what, 0.0, None
        self._lasted += dt
        if what and not self.present and self._lasted > _LASTING:
            self.present, self.count = Difference(what, *place), self.count + 1
            self.found.append(self.present)

    def pause(self) -> None:
        self._what, self.present = "", None


def _what(reason: Reason, own: list[float], theirs: tuple[float, float]) -> str:
    if reason in (Reason.ARRIVED, Reason.NO_GOAL):
        return ""
    (ahead, left), (their_ahead, their_left) = ((speed, _LEVER * turn) for speed, turn in (own, theirs))
    stands, they_stand = math.hypot(ahead, left) < _STANDING, math.hypot(their_ahead, their_left) < _STANDING
    if stands or they_stand:
        return "" if stands == they_stand else "stopped" if stands else "driven on"
    if reason == Reason.OBSTACLE_IN_THE_WAY and ahead < _STANDING < their_ahead:
        return "stopped"
    if their_ahead < -_STANDING < ahead:
        return "not reversed"
    apart = math.atan2(left, ahead) - math.atan2(their_left, their_ahead)
    return "" if abs(apart) < _APART else f"steered more to the {'left' if apart > 0 else 'right'}"
