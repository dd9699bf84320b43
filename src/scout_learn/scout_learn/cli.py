"""The `scout` command: arguments, printing and exit codes. The work is in `jobs`."""

import argparse
import io
import json
import signal
import sys
import typing
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Any, Literal, NoReturn

from scout_learn import __version__
from scout_learn.core.errors import ScoutError, one_line, printable, suggest
from scout_learn.jobs import exit_code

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
    return "\n".join(["usage: scout COMMAND [--help] [--json] ...", "", *lines])


def _run(command: str, arguments: list[str]) -> int:
    from scout_learn.core.outputs import check_files

    job = import_module(f"scout_learn.jobs.{command.replace(' ', '_')}")
    values = _parse(command, job.Settings, arguments)
    as_json = values.pop("json")
    settings = job.Settings.parse(values)
    check_files(settings, named=values)
    with redirect_stdout(sys.stderr), _progress_bars() as progress:  # a user's policy may print
        result = job.run(settings, progress)
    if as_json:  # JSON has no NaN or infinity: they become null
        print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None), indent=2))
    else:
        _show(job.describe(result))
    return exit_code(result)


def _parse(command: str, settings: type, arguments: list[str]) -> dict[str, Any]:
    from scout_learn.core.settings import REQUIRED, declarations

    parser = _Parser(prog=f"scout {command}", description=COMMANDS[command], allow_abbrev=False)
    flags = ["--json"]
    for declared in declarations(settings).values():
        required, origin = declared.default is REQUIRED, typing.get_origin(declared.kind)
        options: dict[str, Any] = {"default": argparse.SUPPRESS, "help": _help(declared).replace("%", "%%")}
        if declared.positional:
            many = "+" if required else "*"
            parser.add_argument(declared.name, nargs=many if origin is tuple else None, **options)
            continue
        if declared.kind is bool:
            options["action"] = argparse.BooleanOptionalAction
        elif origin is tuple:
            options |= {"nargs": "+", "action": "extend"}
        elif origin is Literal:
            options["metavar"] = "|".join(typing.get_args(declared.kind))
        flags.append(f"--{declared.name.replace('_', '-')}")
        parser.add_argument(flags[-1], **options)
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    values, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        raise ScoutError(f"unknown argument {unknown[0]!r}; {suggest(unknown[0], flags)}")
    for declared in declarations(settings).values():
        if declared.default is REQUIRED and declared.name not in values:
            parser.error(f"--{declared.name.replace('_', '-')} is required")
    return vars(values)


def _help(declared: Any) -> str:
    from scout_learn.core.settings import REQUIRED

    default = "required" if declared.default is REQUIRED else f"default: {declared.default}"
    notes = [declared.unit, "" if declared.default in (None, (), "") else default]
    return f"{declared.help} ({'; '.join(filter(None, notes))})" if any(notes) else declared.help


@contextmanager
def _progress_bars() -> Iterator[Any]:
    """Bars on a terminal; elsewhere, one line as each stage starts."""
    stages: dict[str, Any] = {}
    if not sys.stderr.isatty():

        def announce(stage: str, done: float) -> None:
            if stage not in stages and done < 1:
                stages[stage] = print(f"{printable(stage)}...", file=sys.stderr)

        yield announce
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        *progress.Progress.get_default_columns()[1:],
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bars:

        def advance(stage: str, done: float) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(printable(stage), total=1)
            bars.update(stages[stage], completed=done)

        yield advance


def _show(blocks: Iterable[Any]) -> None:
    from rich import box, console, table

    width = None if sys.stdout.isatty() else 160
    screen = console.Console(markup=False, highlight=False, emoji=False, width=width)
    for block in blocks:
        if isinstance(block, str):
            screen.print(printable(block), soft_wrap=True)
            continue
        grid = table.Table(
            *(table.Column(printable(name), overflow="fold") for name in block.columns), box=box.SIMPLE_HEAD
        )
        for row in block.cells():
            grid.add_row(*map(printable, row))
        screen.print(printable(block.title), style="bold")
        screen.print(grid)
