"""The one rule for what a command or a node may write. It is applied before the work starts.

An output is a setting declared with `writes=`. Every other file or folder in the settings is an input.
Nothing in an input is written, and only a file of the same kind, named by the user, is replaced.
"""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from scout_learn.core.errors import ScoutError
from scout_learn.core.file_kinds import NEW, Kind
from scout_learn.core.files import is_vacant, locked, map_image
from scout_learn.core.settings import BaseSettings, declarations


def check_files(settings: BaseSettings, named: Collection[str], inputs: Iterable[Path] = ()) -> None:
    """`named` holds the settings that the user gave, and `inputs` any files that are read besides."""
    outputs = list(_outputs(settings))
    read = list(_reachable([*_inputs(settings), *inputs])) if outputs else []
    written: list[Path] = []
    for name, path, kind in outputs:
        _check_apart(path, read, written)
        _check_writable(path)
        _check_replaceable(path, kind)
        if name not in named and not _is_blank(_place(path)):
            raise ScoutError(
                f"{path}: already exists; set `{name}` to a new name, "
                f"or to {getattr(settings, name)} to replace it"
            )
        if kind.endings and path.suffix.lower() not in kind.endings:
            endings = ", ".join(ending or "or have no dot" for ending in kind.endings)
            raise ScoutError(f"{path}: the name must end in one of {endings}")
        written.append(_real(path))


@contextmanager
def reserved_files(
    settings: BaseSettings, named: Collection[str], inputs: Iterable[Path] = ()
) -> Iterator[None]:
    """`check_files`, and until the block ends no other command may start on the same outputs."""
    with ExitStack() as stack:
        for path in {_real(path): path for _, path, _ in _outputs(settings)}.values():
            stack.enter_context(reserved(path))
        check_files(settings, named, inputs)
        yield


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """The lock lies among the temporary files, since the output's folder may not exist yet."""
    name = hashlib.sha256(os.fsencode(_real(path))).hexdigest()[:16]
    lock = Path(tempfile.gettempdir(), f"scout-{name}.lock")
    with locked(lock, "ab") as held, ExitStack() as stack:
        if held is False:  # a system without locks can still do the work
            raise ScoutError(f"{path}: another command is about to write it; choose a new name")
        if held:
            stack.callback(lock.unlink, missing_ok=True)
        yield


def check_new(path: Path, inputs: Iterable[Path]) -> None:
    """The same rule for one new file or folder, where there are no settings to declare it."""
    _check_apart(path, list(_reachable(list(inputs))), [])
    _check_writable(path)
    _check_replaceable(path, NEW)


def _outputs(settings: BaseSettings) -> Iterator[tuple[str, Path, Kind]]:
    for name, declared in declarations(type(settings)).items():
        if declared.writes and (path := getattr(settings, name)):
            contents = declared.writes if isinstance(declared.writes, Mapping) else {"": declared.writes}
            yield from ((name, path / part, kind) for part, kind in contents.items())


def _inputs(settings: BaseSettings) -> Iterator[Path]:
    for name, declared in declarations(type(settings)).items():
        value = () if declared.writes else getattr(settings, name)
        for item in value if isinstance(value, tuple) else [value]:
            if isinstance(item, Path):
                yield item
            elif isinstance(item, str) and item:  # a policy, a robot or a world may be a name or a path
                with suppress(OSError, RuntimeError):  # text that cannot be a path
                    path = Path(item).expanduser()
                    if path.is_file() or (name == "world" and item != "corridor"):
                        yield path


def _reachable(inputs: list[Path]) -> Iterator[Path]:
    """The inputs, the files that travel with them, and whatever the links inside them lead to."""
    seen = set()
    while inputs:
        path = inputs.pop()
        if not path.exists() or _real(path) in seen:
            continue
        seen.add(_real(path))
        yield path
        if path.is_dir():
            inputs += filter(os.path.islink, path.rglob("*"))
        elif path.name == "metadata.yaml":
            inputs.append(path.parent)
        elif image := map_image(path):
            inputs.append(image)


def _check_apart(path: Path, read: list[Path], written: list[Path]) -> None:
    real = _real(path)
    # A link is replaced where it lies, and is appended to where it leads.
    places = [place for end in (real, _place(path)) for place in (end, *end.parents)]
    for source in read:
        if real.exists() and real.samefile(source):
            raise ScoutError(f"{path}: is also an input of this command; choose a new name")
        if any(place.exists() and place.samefile(source) for place in places):
            raise ScoutError(f"{path}: is inside {source}, an input of this command; choose another place")
    if any(other.is_relative_to(real) or real.is_relative_to(other) for other in written):
        raise ScoutError(f"{path}: is also another output of this command; choose a new name")


def _check_writable(path: Path) -> None:
    folder = next(filter(os.path.lexists, _place(path).parents), path)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ScoutError(f"{path}: cannot write in {folder}; choose another place")


def _check_replaceable(path: Path, kind: Kind) -> None:
    place = _place(path)
    if place.is_dir() and not kind.may_be_folder:
        raise ScoutError(f"{path}: is a folder; name a file to write")
    if _is_blank(place):
        return
    try:
        same_kind = (place.is_file() or place.is_dir()) and kind.matches(place)
    except Exception:  # whatever cannot be read as this kind is of another
        same_kind = False
    if not same_kind:
        why = f"is not {kind.noun}" if kind.noun else "is never overwritten"
        raise ScoutError(f"{path}: already exists, and {why}; choose a new name")


def _is_blank(path: Path) -> bool:
    """Nothing is there to lose."""
    return is_vacant(path) or (path.is_file() and not path.stat().st_size)


def _place(path: Path) -> Path:
    """Where `path` will be once its folders are made, which for new/../file is not where it is now."""
    return _real(path.parent) / path.name


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike `resolve`, it never raises for a loop of links
