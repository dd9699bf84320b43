"""DAgger's loop: the expert labels what the learner meets, and the learner is fitted to all labels so far."""

from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np
from threadpoolctl import threadpool_limits

from scout_learn.core.models.network import Network
from scout_learn.core.types import Array, Progress
from scout_learn.learn.network import Trainer
from scout_learn.workers import Task, run_tasks

Lesson = tuple[Array, Array]  # inputs (N, ·), and the expert's regrets (N, classes)
# The tasks of one round, each of which gives a `Lesson`. Without a network, the expert drives.
Syllabus = Callable[[Network | None, np.random.Generator], Sequence[Task]]

_MEMORY = 800_000_000  # bytes
_RATE, _RATE_FROM_A_START = 2e-3, 3e-4
_PASSES = 10  # rows trained on in a round, over rows collected in it


def run_rounds(
    syllabus: Syllabus,
    start: Network | Sequence[int],
    rounds: int,
    seed: int,
    workers: int,
    progress: Progress,
) -> tuple[Network, int]:
    """The network, and how many rows it learnt from. `start` is a network, or a new one's widths."""
    rng, lessons, trainer = np.random.default_rng(seed), _Lessons(), None
    network = start if isinstance(start, Network) else None
    first_rate = _RATE_FROM_A_START if network else _RATE
    driving = None
    for index in range(rounds):
        progress("Training", index / rounds)
        driving = driving or run_tasks(syllabus(network, rng), workers)
        fresh = sum(lessons.add(*lesson) for _, lesson in sorted(driving, key=itemgetter(0)))
        # The workers drive the next round while this one is fitted.
        driving = run_tasks(syllabus(network, rng), workers) if network and index < rounds - 1 else None
        inputs, labels = lessons.rows()
        trainer = trainer or Trainer(inputs, labels, start, "regret", rng, weight_decay=0.02)
        rate, final_rate = (first_rate * (1 - done / rounds) for done in (index, index + 1))
        with threadpool_limits(1):
            trainer.fit(
                inputs, labels, _PASSES * fresh / len(inputs), batch=512, rate=rate, final_rate=final_rate
            )
            network = trainer.network()
    progress("Training", 1)
    assert network
    return network, lessons.added


class _Lessons:
    """The labelled rows, in half precision. Once the table is full, the newest replace the oldest."""

    def __init__(self) -> None:
        self._table, self.added, self._classes = np.zeros((0, 0), np.float16), 0, 0

    def add(self, inputs: Array, labels: Array) -> int:
        rows, self._classes = np.hstack([inputs, labels], dtype=np.float16), labels.shape[1]
        if not self.added:  # the system lends memory only as it is written to
            self._table = np.zeros((_MEMORY // rows[0].nbytes, rows.shape[1]), np.float16)
        self._table[(self.added + np.arange(len(rows))) % len(self._table)] = rows
        self.added += len(rows)
        return len(rows)

    def rows(self) -> Lesson:
        return self._table[: self.added, : -self._classes], self._table[: self.added, -self._classes :]
