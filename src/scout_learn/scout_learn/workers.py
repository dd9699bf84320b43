"""Tasks spread over this machine's cores, with results that do not depend on how many there are."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

from scout_learn.core.errors import ScoutError
from scout_learn.core.settings import setting
from scout_learn.core.types import Progress

Task = Callable[[], Any]
_Seeds = TypeVar("_Seeds", range, list[int])


def workers_setting() -> Any:
    return setting(0, "processes to use; 0 is one for each core", low=0, high=1024)


def chunked(seeds: _Seeds, size: int) -> list[_Seeds]:
    """Tasks of a fixed size, so that no batch depends on the number of workers."""
    return [seeds[start : start + size] for start in range(0, len(seeds), size)]


def run_tasks(tasks: Sequence[Task], workers: int) -> Iterator[tuple[int, Any]]:
    """Each task's index and result, as it finishes. Worker processes start at once."""
    if len(tasks) < 2 or workers == 1:
        return ((index, run_alone(task)) for index, task in enumerate(tasks))
    import joblib

    processes = min(workers or joblib.cpu_count(), len(tasks))
    pool = joblib.Parallel(
        processes, return_as="generator_unordered", batch_size=1, pre_dispatch="all", max_nbytes=None
    )
    return _unless_crashed(pool(joblib.delayed(_run)(Path.cwd(), *task) for task in enumerate(tasks)))


def in_order(tasks: Sequence[Task], workers: int, stage: str, progress: Progress) -> list[Any]:
    """Every task's result, in the order of the tasks."""
    done: dict[int, Any] = {}
    progress(stage, 0)
    for index, result in run_tasks(tasks, workers):
        done[index] = result
        progress(stage, len(done) / len(tasks))
    return [done[index] for index in range(len(tasks))]


def run_alone(task: Task) -> Any:
    from threadpoolctl import threadpool_limits

    # BLAS rounds differently with more threads. What a user's policy prints must stay out of the JSON.
    with threadpool_limits(1), redirect_stdout(sys.stderr):
        return task()


def _run(folder: Path, index: int, task: Task) -> tuple[int, Any]:
    os.chdir(folder)  # workers are kept between calls, and paths may be relative
    return index, run_alone(task)


def _unless_crashed(results: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    try:
        yield from results
    except BrokenExecutor as error:
        raise ScoutError("a worker process crashed or ran out of memory; try --workers 1") from error
