"""The `scout` command: arguments, printing and exit codes. The work is in `jobs`."""

import argparse
import io
import json
import signal
import sys
import typing
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from scout_learn import __version__
from scout_learn.core.errors import ScoutError, one_line, suggest
from scout_learn.jobs import exit_code

if TYPE_CHECKING:
    from scout_learn.core.settings import BaseSettings, Declared

# Only the chosen job is imported, which keeps `scout --help` quick.
COMMANDS = {
    "learn": "from a few minutes of your driving to a policy that drives your place, your way",
    "demo": "record, learn, evaluate and drive in simulation, and write a report",
    "simulate": "write the expert's demonstrations as a rosbag",
    "inspect": "say whether bags are fit to learn from",
    "rebuild": "rebuild the places that bags were recorded in, as maps",
    "fit policy": "clone the driving in bags",
    "fit dynamics": "learn how the robot answers its commands",
    "fit detector": "learn to tell a blocked corridor from a clear one",
    "fit table": "fit one column of a CSV or TSV file from the others",
    "train": "train a policy in the simulator",
    "evaluate": "run policies on the same unseen scenarios",
    "score": "play bags through a policy or a detector in shadow",
    "replay": "show one evaluated episode as a picture, an animation or a bag",
    "compare": 'say "run B", "keep A" or "cannot say"',
    "study": "train recipes over several seeds and compare them",
}
_PLACEHOLDERS = {Path: "PATH", int: "N", float: "X", str: "TEXT"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ScoutError(f"{message}; see `{self.prog} --help`")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal without Unicode must not lose the result
        sys.stdout.reconfigure(errors="replace")
    try:
        command = next((name for name in COMMANDS if name.split() == arguments[: len(name.split())]), None)
        if command is None:
            print(_overview(arguments))
        else:
            with _tidy_termination():
                return _run(command, arguments[len(command.split()) :])
    except (ScoutError, OSError) as error:
        print("scout:", one_line(error), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("scout: interrupted", file=sys.stderr)
        return 130
    return 0


@contextmanager
def _tidy_termination() -> Iterator[None]:
    """`kill` ends a job as Ctrl-C does, so that its drafts are removed."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _overview(arguments: list[str]) -> str:
    if arguments == ["--version"]:
        return f"scout {__version__}"
    words = [word for word in arguments if word not in ("-h", "--help")]
    if words and arguments not in (["fit", "-h"], ["fit", "--help"]):
        typed = " ".join(words[: 2 if words[0] == "fit" else 1])
        raise ScoutError(f"unknown command {typed!r}; {suggest(typed, COMMANDS)}")
    lines = [f"  {name:14}{purpose}" for name, purpose in COMMANDS.items()]
    start = "With a bag of your driving, start with `scout learn`. With none, try `scout demo`."
    return "\n".join(["usage: scout COMMAND [--help] [--json] ...", "", *lines, "", start])


def _run(command: str, arguments: list[str]) -> int:
    from scout_learn.core.outputs import reserved_files
    from scout_learn.report import terminal

    job, settings, typed = read_command(command, arguments)
    # A user's policy may print.
    with reserved_files(settings, typed), redirect_stdout(sys.stderr), terminal.progress_bars() as progress:
        result = job.run(settings, progress)
    if "json" in typed:  # JSON has no NaN or infinity: they become null
        print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None), indent=2))
    else:
        terminal.show(job.describe(result, settings))
    return exit_code(result)


def read_command(command: str, arguments: list[str]) -> tuple[ModuleType, "BaseSettings", set[str]]:
    """The command's job, its settings, and the names of those that were typed."""
    job = import_module(f"scout_learn.jobs.{command.replace(' ', '_')}")
    values = _parse(command, job.Settings, arguments)
    return job, job.Settings.parse({name: values[name] for name in values if name != "json"}), set(values)


def _parse(command: str, settings: "type[BaseSettings]", arguments: list[str]) -> dict[str, Any]:
    from scout_learn.core.settings import declarations

    parser = _Parser(
        prog=f"scout {command}", description=COMMANDS[command], allow_abbrev=False, add_help=False
    )
    first, rest = parser.add_argument_group("most used"), parser.add_argument_group("more")
    # Inputs, then what is required, then outputs.
    declared = sorted(
        declarations(settings).values(),
        key=lambda one: (not one.positional, not one.required, not one.writes),
    )
    for one in declared:
        group = first if one.positional or one.required or one.writes or one.common else rest
        help = argparse.SUPPRESS if one.name in settings.IGNORED else _help(one)
        group.add_argument(_flag(one), default=argparse.SUPPRESS, help=help, **_form(one))
    rest.add_argument(
        "--json", action="store_true", default=argparse.SUPPRESS, help="print the result as one JSON object"
    )
    rest.add_argument("-h", "--help", action="help", help="show this help")
    parser.usage = " ".join(["%(prog)s", *filter(None, map(_usage, declared)), "[flags]"])

    values, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        flags = [_flag(one) for one in declared if not one.positional and one.name not in settings.IGNORED]
        raise ScoutError(f"unknown argument {unknown[0]!r}; {suggest(unknown[0], [*flags, '--json'])}")
    for one in declared:
        if one.required and one.name not in values:
            parser.error(f"{_flag(one)} is required")
    return vars(values)


def _flag(declared: "Declared") -> str:
    return declared.name if declared.positional else f"--{declared.name.replace('_', '-')}"


def _form(declared: "Declared") -> dict[str, Any]:
    """How argparse is to take the setting's values. They stay text, for the setting to interpret."""
    origin, arguments = typing.get_origin(declared.kind), typing.get_args(declared.kind)
    if declared.positional:
        return {"nargs": ("+" if declared.required else "*") if origin is tuple else None}
    if declared.kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    if origin is tuple:
        return {"nargs": "+", "action": "extend", "metavar": _PLACEHOLDERS[arguments[0]]}
    return {"metavar": "|".join(arguments) if origin is Literal else _PLACEHOLDERS[declared.kind]}


def _usage(declared: "Declared") -> str:
    form = _form(declared)
    if declared.positional:
        return {None: "{}", "+": "{}...", "*": "[{}...]"}[form["nargs"]].format(declared.name)
    return f"{_flag(declared)} {form['metavar']}" if declared.required else ""


def _help(declared: "Declared") -> str:
    is_silent = declared.required or declared.default in (None, (), "")
    default = (
        " ".join(map(str, declared.default)) if isinstance(declared.default, tuple) else declared.default
    )
    return declared.about("" if is_silent else f"default: {default}").replace("%", "%%")
