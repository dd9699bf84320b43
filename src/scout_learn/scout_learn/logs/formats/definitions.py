"""The definitions of the message types that are installed, as a bag stores them."""

import os
import re
import sys
from functools import cache
from pathlib import Path

_NESTED_TYPE = re.compile(r"^\s*(?:(\w+)/)?(?:msg/)?([A-Z]\w*)", re.MULTILINE)  # primitives are lower case


@cache
def installed_definition(type_name: str) -> str | None:
    """The .msg text of a type such as vendor/msg/Dock, and of all that it holds; None if one is missing."""
    package, *_, name = type_name.split("/")
    types, texts = [(package, name)], list[str]()
    for package, name in types:  # it grows as nested types are found
        if (text := _read_msg(package, name)) is None:
            return None
        texts.append(f"{'=' * 80}\nMSG: {package}/{name}\n{text}" if texts else text)
        nested = dict.fromkeys((other or package, inner) for other, inner in _NESTED_TYPE.findall(text))
        types += [one for one in nested if one not in types]
    return "\n".join(texts)


def _read_msg(package: str, name: str) -> str | None:
    for prefix in filter(None, [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]):
        if (file := Path(prefix, "share", package, "msg", f"{name}.msg")).is_file():
            return file.read_text(encoding="utf-8", errors="replace")
    return None
