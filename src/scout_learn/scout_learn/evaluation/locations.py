"""Where a result's files are. In memory its paths start from here; on disk, from the result's own folder."""

from collections.abc import Callable
from pathlib import Path

from scout_learn.core.portable import relative_path, relative_to
from scout_learn.core.types import Json
from scout_learn.evaluation.conditions import Conditions
from scout_learn.evaluation.inputs import relocated


def stored(result: Json, folder: Path, policies_in: Path) -> Json:
    """The result as it is saved in `folder`. Its policies' names start from `policies_in`."""

    def file_of(policy: Json) -> Path | None:
        found = filter(Path.exists, (policies_in / file for file in _files_named(policy)))
        return next((relative_path(file, folder) for file in found), None)

    return dict(relative_to(folder, _moved(result, lambda path: relative_path(path, folder), file_of)))


def restored(result: Json, folder: Path) -> Json:
    """A result from `folder`. Its files are sought where it says, then near it, and then from here."""
    made_in = folder / result.pop("folder", "")  # in version 1, paths start where the command was run

    def places(path: Path) -> list[Path]:
        return [made_in / path, folder / path, folder / path.name, folder.parent / path, path]

    def find(*paths: Path) -> Path:
        existing = (place for path in paths for place in places(path) if place.exists())
        found = next(existing, made_in / paths[0])
        return found.parent.resolve() / found.name

    def file_of(policy: Json) -> Path | None:
        files = [Path(policy["file"])] if policy.get("file") else _files_named(policy)
        return find(*files) if files else None

    return _moved(result, find, file_of)


def source_of(policy: Json) -> tuple[str, Path]:
    """The name that loads a restored result's policy, and the folder that the name starts from."""
    name, file = policy["name"], Path(policy.get("file") or "")
    if policy["sha256"]:
        return str(file.absolute()), Path()
    module, _, attribute = name.rpartition(":")
    return f"{file.name}:{attribute}" if module.endswith(".py") else name, file.parent


def _files_named(policy: Json) -> list[Path]:
    """Where the policy's name says that its model, or its code, may be."""
    module = policy["name"].rpartition(":")[0]
    if policy["sha256"] or module.endswith(".py"):
        return [Path(policy["name"] if policy["sha256"] else module).expanduser()]
    package = module.partition(".")[0]
    return [Path(f"{package}.py"), Path(package)] if package else []


def _moved(result: Json, move: Callable[[Path], Path], file_of: Callable[[Json], Path | None]) -> Json:
    settings = relocated(Conditions.parse(result["settings"]), move).as_json()
    files = map(file_of, result["policies"])
    policies = [
        policy | {"file": str(file)} if file else policy
        for policy, file in zip(result["policies"], files, strict=True)
    ]
    return result | {"settings": settings, "policies": policies}
