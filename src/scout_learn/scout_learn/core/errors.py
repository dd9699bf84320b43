"""The one exception that users are meant to see."""

import difflib
from collections.abc import Iterable


class ScoutError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not one of `known`."""
    known = list(known)
    closest = difflib.get_close_matches(name.lower(), known, n=1)
    return f"did you mean {closest[0]!r}?" if closest else f"choose from {', '.join(known)}"
