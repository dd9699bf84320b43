"""Progress and summaries on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from scout_learn.core.errors import printable
from scout_learn.core.types import Progress
from scout_learn.report.text import NextStep, Summary, Table


def show(summary: Summary) -> None:
    from rich import box, console, table

    width = None if sys.stdout.isatty() else 160
    screen = console.Console(markup=False, highlight=False, emoji=False, width=width)
    screen.print(printable(summary.answer), style="bold", soft_wrap=True)
    for before, block in pairwise(summary.blocks()):
        if isinstance(block, Table | NextStep) or isinstance(before, Table):
            screen.print()
        if not isinstance(block, Table):
            screen.print(printable(str(block)), soft_wrap=True)
            continue
        columns = (table.Column(printable(name), overflow="fold") for name in block.columns)
        grid = table.Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, show_header=any(block.columns))
        for row in block.cells():
            grid.add_row(*map(printable, row))
        screen.print(printable(block.title), style="bold", soft_wrap=True)
        screen.print(grid)


@contextmanager
def progress_bars() -> Iterator[Progress]:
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
