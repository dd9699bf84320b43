"""What a node says of its parameters, and how a launch file asks for that.

`ros2 launch` runs under the system's Python, which lacks the libraries that nodes import. So a launch file
never imports a node: it runs the node's executable, which starts under Scout's own Python.
"""

import json
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, get_origin

from ament_index_python.packages import get_package_prefix

from scout_learn.core.errors import ScoutError
from scout_learn.core.settings import declarations

PACKAGE = "scout_learn_ros"
AS_JSON = ["--help", "--json"]


class Parameter(NamedTuple):
    """One setting, as a launch argument."""

    help: str
    required: bool
    is_list: bool


def parameters_of(settings: type) -> dict[str, Parameter]:
    parameters = {}
    for name, declared in declarations(settings).items():
        is_list = get_origin(declared.kind) is tuple
        help = declared.about("comma-separated" if is_list else "")
        parameters[name] = Parameter(help, declared.required, is_list)
    return parameters


def as_json(settings: type) -> str:
    """A node's answer to `AS_JSON`."""
    return json.dumps({name: parameter._asdict() for name, parameter in parameters_of(settings).items()})


def ask(nodes: Iterable[str]) -> dict[str, dict[str, Parameter]]:
    """The parameters of each of these installed nodes."""
    with ThreadPoolExecutor() as pool:
        return dict(pool.map(lambda node: (node, _ask(node)), nodes))


def _ask(node: str) -> dict[str, Parameter]:
    executable = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, node)
    remedy = "build the workspace with docker/build.sh"
    try:
        answer = subprocess.run([executable, *AS_JSON], capture_output=True, text=True)
    except FileNotFoundError:
        raise ScoutError(f"{executable}, or the Python that it names, is missing; {remedy}") from None
    if answer.returncode:
        cause = answer.stderr.strip().rpartition("\n")[2]
        raise ScoutError(f"{node} cannot start ({cause}); {remedy}")
    return {name: Parameter(**fields) for name, fields in json.loads(answer.stdout).items()}
