"""One module per user job, shared by the command line and the nodes.

Each has a `Settings` dataclass, `run(settings, progress)` that returns a JSON-ready dict, and
`describe(result, settings)` that returns a `Summary`: the answer, the details and the next command.
"""

from collections.abc import Mapping
from typing import Any


def exit_code(result: Mapping[str, Any]) -> int:
    """3 if a job has not shown what its gate requires. A crash is 1, and bad input 2."""
    return 0 if result.get("gate", {}).get("passed", True) else 3
