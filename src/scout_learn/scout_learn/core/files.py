"""Reading what users typed, and writing so that no half-written file is ever left."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Json

MEGABYTE = 1_000_000
_ALIAS_ALLOWANCE = 200_000  # characters and items that aliases may add to a YAML file
_DRAFT = ".scout-draft-"


def check_file(path: Path, max_megabytes: float) -> None:
    if not path.is_file():
        raise ScoutError(f"{path}: {'is not a file' if path.exists() else 'no such file'}; check the path")
    if path.stat().st_size > max_megabytes * MEGABYTE:
        raise ScoutError(f"{path}: larger than the {max_megabytes:g} MB limit for this kind of file")


def read_text(path: Path, max_megabytes: float) -> str:
    check_file(path, max_megabytes)
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), errors="backslashreplace")


def read_yaml(path: Path) -> Json:
    """A YAML mapping with every value left as text, for its declared setting to interpret."""
    import yaml

    class Loader(yaml.BaseLoader):
        def construct_document(self, node: yaml.Node) -> Any:
            _check_aliases(path, node)
            return super().construct_document(node)

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Json:  # type: ignore[override]
            mapping, seen = super().construct_mapping(node, deep), set()
            for key, _ in node.value:
                if key.value in seen:
                    raise ScoutError(f"{path}, line {key.start_mark.line + 1}: {key.value!r} is given twice")
                seen.add(key.value)
            return {str(name): value for name, value in mapping.items()}

    try:
        content = yaml.load(read_text(path, max_megabytes=1).replace("\xa0", " ").expandtabs(2), Loader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise ScoutError(f"{path}: not valid YAML: {cause}") from error
    if not isinstance(content, dict):
        raise ScoutError(f"{path}: expected lines of 'key: value'")
    return content


def _check_aliases(path: Path, root: Any) -> None:
    """Aliases of aliases let a few lines stand for gigabytes."""
    waiting, room = [root], root.end_mark.index + _ALIAS_ALLOWANCE
    while waiting:
        node = waiting.pop()
        room -= len(node.value)
        if room < 0:
            raise ScoutError(f"{path}: its aliases (*name) repeat too much; write the values out")
        if node.id != "scalar":
            waiting += node.value if node.id == "sequence" else chain.from_iterable(node.value)


def map_image(path: Path) -> Path | None:
    """The picture that travels with `path`, if that is a map's YAML file."""
    image = path.suffix.lower() in (".yaml", ".yml") and read_yaml(path).get("image")
    return (path.resolve().parent / Path(str(image)).expanduser()).resolve() if image else None


def is_vacant(path: Path) -> bool:
    """Whether a folder can be made here without touching anything: nothing is, or an empty folder."""
    return not os.path.lexists(path) or (path.is_dir() and not any(path.iterdir()))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft path, for a file or a folder, that becomes `path` only if the block succeeds."""
    try:
        with _scratch_in(path.parent) as scratch:
            yield scratch / path.name
            (scratch / path.name).replace(path)
    except (OSError, ScoutError) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if not isinstance(cause, OSError):
            raise
        raise ScoutError(  # whatever the writer said of its draft, that is gone
            f"{path}: nothing was written: {cause.strerror or cause}; free some space, or write elsewhere"
        ) from error


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """A hidden folder, locked while in use. Any that a killed process left behind are removed first."""
    folder.mkdir(parents=True, exist_ok=True)
    for marker in folder.glob(f"{_DRAFT}*/.locked"):
        with locked(marker) as abandoned:
            if abandoned:
                shutil.rmtree(marker.parent, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=folder) as scratch:
        (marker := Path(scratch, ".new")).touch()
        with locked(marker) as held:
            if held:  # only now can others find it
                marker.rename(marker.with_name(".locked"))
            yield Path(scratch)


@contextmanager
def locked(file: Path, mode: str = "r+b") -> Iterator[bool | None]:
    """Whether this process got the lock, which the system lets go however the process ends.

    None if it cannot be locked at all.
    """
    with ExitStack() as stack:
        try:
            import fcntl

            fcntl.flock(stack.enter_context(file.open(mode)), fcntl.LOCK_EX | fcntl.LOCK_NB)
            held: bool | None = True
        except BlockingIOError:
            held = False
        except (OSError, ImportError):
            held = None
        yield held


def fingerprint(path: Path) -> str:
    """SHA-256 of a file, or of the files below a folder in name order."""
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
    return digest.hexdigest()
