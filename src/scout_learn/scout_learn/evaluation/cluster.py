"""Work on a Dask cluster whose workers share no disk with this process: the files travel with the tasks."""

import io
import json
import os
import re
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from scout_learn import __version__
from scout_learn.core.errors import ScoutError
from scout_learn.core.files import MEGABYTE, map_image, read_yaml
from scout_learn.evaluation.inputs import files_of, relocated
from scout_learn.workers import run_tasks

MAX_MEGABYTES = 2000
_CONNECT_TIMEOUT, _WORKER_TIMEOUT = 10, 120  # s

# A function, and the settings to call it with. Their paths are absolute.
Work = tuple[Callable[[Any], Any], Any]
Runner = Callable[[Sequence[Work]], Iterator[tuple[int, Any]]]


@contextmanager
def open_runner(scheduler: str | None, workers: int) -> Iterator[Runner]:
    """The runner yields each piece of work's index and result, as it finishes."""
    if not scheduler:
        yield lambda works: run_tasks([partial(f, settings) for f, settings in works], workers)
        return
    if not re.fullmatch(r"(\w+://)?[^/\s]+:\d{1,5}", scheduler):
        raise ScoutError(f"{scheduler!r} is not a scheduler's address; write it as tcp://HOST:PORT")
    try:
        from distributed import Client
    except ImportError as error:
        raise ScoutError("--scheduler needs Dask; run `pip install 'scout-learn[cluster]'`") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_TIMEOUT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ScoutError(f"no Dask scheduler answers at {scheduler}; check the address") from error
    with client:
        yield partial(_on_cluster, client)


def _on_cluster(client: Any, works: Sequence[Work]) -> Iterator[tuple[int, Any]]:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker, as_completed

    if not works:
        return
    try:
        client.wait_for_workers(1, timeout=_WORKER_TIMEOUT)
    except Exception as error:
        raise ScoutError("the Dask cluster has no workers; start one with `dask worker ADDRESS`") from error
    parcels, indices = {}, {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        for index, (function, settings) in enumerate(works):
            paths = tuple(files_of(settings))
            if paths not in parcels:
                # As a task, the scheduler keeps a copy. Scattered data would be lost with its worker.
                parcels[paths] = client.submit(bytes, _pack(paths), key=f"files-{uuid4()}")
            task = partial(_run_unpacked, __version__, function, settings)
            indices[client.submit(task, parcels[paths], key=f"scout-{uuid4()}")] = index
    try:
        for future in as_completed(indices, loop=client.loop):  # type: ignore[no-untyped-call]
            yield indices[future], future.result()
    except (KilledWorker, CancelledError) as error:
        raise ScoutError(
            "the cluster lost its scheduler, or worker after worker; run again to resume"
        ) from error


def _pack(paths: Sequence[Path]) -> bytes:
    images = {path: image for path in paths if (image := map_image(path))}
    files = {
        file
        for path in [*paths, *images.values()]
        for file in (path.rglob("*") if path.is_dir() else [path])
        if file.is_file()
    }
    if sum(file.stat().st_size for file in files) > MAX_MEGABYTES * MEGABYTE:
        raise ScoutError(
            f"more than {MAX_MEGABYTES} MB of files would travel; use fewer, or drop --scheduler"
        )
    stream = io.BytesIO()
    with zipfile.ZipFile(
        stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as parcel:
        for file in files - set(images):
            parcel.write(file)
        for file, image in images.items():  # a map may name its image by an absolute path
            described = read_yaml(file) | {"image": os.path.relpath(image, file.parent)}
            parcel.writestr(str(file.relative_to(file.anchor)), json.dumps(described, ensure_ascii=False))
    return stream.getvalue()


def _run_unpacked(version: str, function: Callable[[Any], Any], settings: Any, parcel: bytes) -> Any:
    from threadpoolctl import threadpool_limits

    if version != __version__:
        raise ScoutError(f"a worker has Scout {__version__} and this is {version}; install the same on all")
    threadpool_limits(1)  # never restored: the worker's other threads may still be at work
    with tempfile.TemporaryDirectory(prefix="scout-") as root:
        zipfile.ZipFile(io.BytesIO(parcel)).extractall(root)
        try:
            return function(relocated(settings, lambda path: root / path.relative_to(path.anchor)))
        except ScoutError as error:
            raise ScoutError(str(error).replace(root, "")) from error
