"""A model is one .npz: a JSON header and plain arrays, never a pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import MEGABYTE, atomic, check_file
from scout_learn.core.models.forest import Forest
from scout_learn.core.models.lwlr import LocalModel
from scout_learn.core.models.network import Arrays, Model, Network
from scout_learn.core.portable import without_folders
from scout_learn.core.types import Json

FORMAT_VERSION = 3
MAX_MEGABYTES = 500
_FAMILIES = {model.family: model for model in (Network, LocalModel, Forest)}


def save_model(path: Path, kind: str, header: Json, arrays: Arrays) -> None:
    text = json.dumps({**without_folders(header), "format_version": FORMAT_VERSION, "kind": kind})
    with atomic(path) as draft, draft.open("wb") as stream:
        np.savez(stream, header=np.array(text), **arrays)  # type: ignore[arg-type]


@contextmanager
def open_model(path: str | Path, kind: str | None) -> Iterator[tuple[Json, Arrays]]:
    """Yield the header and arrays. A key or shape that the block finds wrong is reported as damage."""
    path = Path(path).expanduser()
    check_file(path, MAX_MEGABYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_MEGABYTES * MEGABYTE:
                raise ScoutError(f"unpacks to more than the {MAX_MEGABYTES} MB limit for a model")
        with np.load(path, allow_pickle=False) as stored:
            header = json.loads(str(stored["header"]))
            if header["format_version"] > FORMAT_VERSION:
                raise ScoutError(
                    f"model format {header['format_version']} is newer than this Scout; upgrade it"
                )
            if kind and header["kind"] != kind:
                raise ScoutError(f"holds a {header['kind']} model; give a {kind} model")
            arrays = {name: stored[name] for name in stored.files if name != "header"}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ScoutError("holds numbers that are not finite; fit it again")
        yield header, arrays
    except ScoutError as error:
        raise ScoutError(f"{path}: {error}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        TypeError,
        ValueError,
        EOFError,
        MemoryError,
    ) as error:
        raise ScoutError(
            f"{path}: not a Scout model, or damaged; make one with `scout fit {kind or 'policy'}`"
        ) from error


def kind_of(path: Path) -> str:
    with open_model(path, None) as (header, _):
        return header["kind"]


def rebuild(family: str, arrays: Arrays) -> Model:
    return _FAMILIES[family].from_arrays(arrays)
