"""The one exception that users are meant to see, and the wording of messages."""

import difflib
import re
from collections.abc import Iterable

# Control codes other than the line feed and the tab, those that reverse the text, and undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class ScoutError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def printable(text: str) -> str:
    """Text from users' files, with whatever a terminal would obey spelt out instead."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(error: Exception) -> str:
    return printable(str(error).replace("\n", " "))


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not one of `known`."""
    known = list(known)
    closest = difflib.get_close_matches(name.lower(), known, n=1)
    return f"did you mean {closest[0]!r}?" if closest else f"choose from {', '.join(known)}"
