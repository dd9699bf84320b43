"""Several outputs that belong together."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scout_learn.core.files import atomic


@contextmanager
def atomic_contents(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield a draft folder. Only if the block succeeds do its entries take these names' places in `folder`.

    The block must write the last name. Any other that it leaves out is removed, as it belongs to the old set.
    """
    if not folder.exists():
        with atomic(folder) as draft:
            draft.mkdir()
            yield draft
        return
    *others, last = names
    with atomic(folder / last) as draft:
        yield draft.parent
        for name in others:
            new, old = draft.with_name(name), folder / name
            if old.exists():
                old.rename(draft.with_name(f"{name}.old"))
            if new.exists():
                new.rename(old)
