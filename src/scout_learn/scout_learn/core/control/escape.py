"""Works a wedged robot free: a short, slow move after which it has room for what its policy asks."""

from dataclasses import dataclass

import numpy as np

from scout_learn.core.control.safety import Safety
from scout_learn.core.geometry import arc
from scout_learn.core.rows import Rows
from scout_learn.core.sensing.hits import Hits
from scout_learn.core.sensing.memory import Memory
from scout_learn.core.types import Array

_WEDGED_FOR = 1.0  # s
_CRAWL = np.array([0.1, 0.4])  # m/s and rad/s
_MOVES = _CRAWL * [(0, 1), (0, -1), *((v, w) for v in (-1, 1) for w in (0, 0.3, -0.3, 1, -1))]
# Standing still comes first, and the short moves before the long, so that the least is done that helps.
_COMMANDS = np.vstack([np.zeros(2), _MOVES, _MOVES, _MOVES])
_DURATIONS = np.append(0, np.repeat([0.6, 1.5, 3.0], len(_MOVES)))
_WANTS_TO_TURN = 0.15  # rad/s
_SWING = np.linspace(0, 0.8, 6)  # rad of the wanted turn that should be free afterwards
_WORTHWHILE = 0.01  # m of room


@dataclass
class Escape(Rows):
    wedged_for: Array  # (N,) s
    command: Array  # (N, 2)
    time_left: Array  # (N,) s

    @classmethod
    def start(cls, robots: int) -> "Escape":
        return cls(np.zeros(robots), np.zeros((robots, 2)), np.zeros(robots))

    def update(
        self, wanted: Array, sent: Array, hindered: Array, memory: Memory, safety: Safety, dt: float
    ) -> None:
        """A robot that the safety stage has `hindered` to a standstill for long begins a move."""
        wedged = hindered & (np.abs(sent) < _CRAWL / 2).all(axis=1)
        # Range noise lets a wedged robot twitch, so one free step does not start the count again.
        self.wedged_for = np.maximum(self.wedged_for + np.where(wedged, dt, -dt), 0)
        self.time_left -= dt
        for row in np.flatnonzero(self.wedged_for > _WEDGED_FOR).tolist():
            best = _best_move(row, wanted[row, 1], memory, safety)
            self.command[row], self.time_left[row], self.wedged_for[row] = (
                _COMMANDS[best],
                _DURATIONS[best],
                0,
            )


def _best_move(row: int, turn_rate: float, memory: Memory, safety: Safety) -> int:
    """The allowed move that leaves most room. A robot that only has something ahead of it waits."""
    robot, paths = safety.robot, _COMMANDS * _DURATIONS[:, None] * safety.gains
    hits = memory.hits.only((memory.hits.robot == row) & (np.abs(memory.hits.place) < robot.radius + 0.5))
    copies = Hits(
        np.arange(len(paths)).repeat(len(hits.age)),
        *(np.tile(part, len(paths)) for part in (hits.place, hits.age, hits.seen_from, hits.moves)),
    )
    allowed = np.minimum(
        safety.free_share(paths, copies, edging=True),
        safety.known_share(paths, np.full(len(paths), row), memory),
    )
    x, y, heading = arc(paths, 1.0).T[..., None, None]
    turning = abs(turn_rate) > _WANTS_TO_TURN
    swings = heading + (np.sign(turn_rate) * turning * _SWING)[:, None]
    pivot = robot.pivot + x + 1j * y
    seen = (hits.place - pivot) * np.exp(-1j * swings) + robot.pivot  # (moves, swing, hits)
    enough = safety.margin * (1.5 if turning else 0.5)
    room = (robot.clearance(seen.real, seen.imag) - hits.blur).min(axis=(1, 2), initial=enough)
    room = np.where(allowed == 1, room, -np.inf)
    return int(np.argmax(room > room.max() - _WORTHWHILE))
