"""DAgger's loop: the expert labels what the learner meets, and the learner is fitted to all labels so far."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter

import numpy as np
from threadpoolctl import threadpool_limits

from scout_learn.core.models.network import Network
from scout_learn.core.types import Array, Progress
from scout_learn.learn.network import Trainer
from scout_learn.workers import Task, run_tasks

Lesson = tuple[Array, Array]  # inputs (N, ·), and the expert's probabilities (N, classes)
# The tasks of one round, each of which gives a `Lesson`. Without a network, the expert drives.
Syllabus = Callable[[Network | None, np.random.Generator], Sequence[Task]]

_RATE, _RATE_FROM_A_START = 2e-3, 6e-4
_PASSES = 10  # rows trained on in a round, over rows collected in it


def run_rounds(
    syllabus: Syllabus,
    start: Network | Sequence[int],
    rounds: int,
    seed: int,
    workers: int,
    progress: Progress,
) -> Iterator[tuple[Network, int]]:
    """The network after each round, and the rows so far. `start` is a network, or a new one's widths."""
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
        trainer = trainer or Trainer(inputs, labels, start, "softmax", rng, weight_decay=0.02)
        rate, final_rate = (first_rate * (1 - done / rounds) for done in (index, index + 1))
        with threadpool_limits(1):
            trainer.fit(
                inputs, labels, _PASSES * fresh / len(inputs), batch=512, rate=rate, final_rate=final_rate
            )
            network = trainer.network()
        yield network, len(inputs)
    progress("Training", 1)


class _Lessons:
    """Every labelled row so far. Half precision keeps millions in memory."""

    def __init__(self) -> None:
        self._table, self._count, self._classes = np.zeros((0, 0), np.float16), 0, 0

    def add(self, inputs: Array, labels: Array) -> int:
        rows, self._classes = np.hstack([inputs, labels]), labels.shape[1]
        end = self._count + len(rows)
        if end > len(self._table):
            old, self._table = self._table, np.zeros((2 * end, rows.shape[1]), np.float16)
            self._table[: self._count, : old.shape[1]] = old[: self._count]
        self._table[self._count : end], self._count = rows, end
        return len(rows)

    def rows(self) -> Lesson:
        return self._table[: self._count, : -self._classes], self._table[: self._count, -self._classes :]
