"""What `scout fit table` is asked for, and the rows that it reads for that."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.file_kinds import PLOT
from scout_learn.core.settings import REQUIRED, setting
from scout_learn.core.types import Array
from scout_learn.learn.splits import Split, split_rows
from scout_learn.learn.tables import families
from scout_learn.learn.tables.formula import Formula

MAX_CLASSES = 200


@dataclass(frozen=True, kw_only=True)
class TableSettings(families.Tuning):
    file: Path = setting(REQUIRED, "a CSV or TSV file with a header, its rows in time order", positional=True)
    target: str = setting(REQUIRED, "the column to predict")
    inputs: tuple[str, ...] = setting(
        (), "the columns to predict it from; by default, all the others", common=True
    )
    kind: Literal["auto", "number", "label"] = setting("auto", "what the target is")
    family: Literal["best", "line", "ridge", "polynomial", "lwlr", "softmax", "trees", "network"] = setting(
        "best", "the kind of model; best chooses on the last of the training rows", common=True
    )
    formula: str | None = setting(None, "a curve to fit instead, such as 'a*(x - b)^2'", common=True)
    start: tuple[str, ...] = setting((), "the formula's starting values, such as a=1 b=0.5")
    solver: Literal["auto", "newton", "gradient"] = setting("auto", "how the formula is fitted")
    steps: int | None = setting(None, "the most steps that the solver takes", low=1, high=10**7)
    test: Path | None = setting(None, "a file to test on")
    test_share: float = setting(0.25, "the last rows to test on; 0 scores the training rows", low=0, high=0.9)
    group: str | None = setting(None, "a column, such as the run, whose values are held out whole")
    plot: Path | None = setting(
        None, "a picture of the residuals or the confusion matrix to write", writes=PLOT
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.formula and (self.family != "best" or self.inputs or self.kind == "label"):
            raise ScoutError(
                "a formula is the model of a number, and names its inputs; drop --family, --inputs, --kind"
            )
        if not self.formula and (self.start or self.steps or self.solver != "auto"):
            raise ScoutError("--start, --solver and --steps belong to a curve; give its --formula")

    @property
    def chosen_family(self) -> str:
        """A setting that only one family has picks that family."""
        implied = {"polynomial": self.degree, "lwlr": self.neighbors, "ridge": self.ridge}
        named = [family for family, value in implied.items() if value is not None]
        return named[0] if named and self.family == "best" else self.family

    @property
    def start_values(self) -> dict[str, float]:
        try:
            pairs = [item.split("=") for text in self.start for item in text.replace(",", " ").split()]
            return {name: float(value) for name, value in pairs}
        except ValueError as error:
            raise ScoutError(
                f"cannot read --start {' '.join(self.start)}; write it like a=1 b=0.5"
            ) from error


class Columns(Protocol):
    """Named columns, as `logs.columns` reads them from a user's files."""

    @property
    def sheets(self) -> Sequence[Any]: ...

    def numbers(self, name: str) -> Array: ...

    def classes(self, name: str) -> tuple[Array, list[str]]: ...

    def inputs(self, names: Sequence[str], notes: list[str]) -> dict[str, Array]: ...

    def is_numeric(self, name: str) -> bool: ...

    def is_label(self, name: str) -> bool: ...


class TableData(NamedTuple):
    target: str
    names: list[str]
    inputs: Array
    targets: Array  # floats, or indices into `classes`
    classes: list[str]  # empty for a number
    groups: Array | None
    split: Split
    formula: Formula | None


def read_table(columns: Columns, settings: TableSettings, notes: list[str]) -> TableData:
    sheet = columns.sheets[0]
    header = sheet.names or ()
    target, *named = (header[sheet.find(name)] for name in (settings.target, *settings.inputs))
    group = settings.group and header[sheet.find(settings.group)]
    if target in named:
        raise ScoutError(f"{target!r} is the target; leave it out of --inputs")
    named = named or [name for name in header if name and name not in (target, group)]
    formula = Formula(settings.formula, named, settings.start_values) if settings.formula else None
    inputs = (
        {name: columns.numbers(name) for name in formula.columns} if formula else columns.inputs(named, notes)
    )

    family, kind = settings.chosen_family, settings.kind
    if kind == "auto":
        could_be_label = not formula and family in ("best", *families.LABEL_FAMILIES)
        kind = "label" if family == "softmax" or (could_be_label and columns.is_label(target)) else "number"
    fitting = families.LABEL_FAMILIES if kind == "label" else families.NUMBER_FAMILIES
    if family not in ("best", *fitting):
        raise ScoutError(f"{family} cannot fit a {kind}; choose from {', '.join(fitting)}")
    targets, classes = columns.classes(target) if kind == "label" else (columns.numbers(target), [])
    if kind == "label" and not 2 <= len(classes) <= MAX_CLASSES:
        raise ScoutError(
            f"a label needs 2 to {MAX_CLASSES} classes, and {target!r} has {len(classes)}; check --target"
        )
    if settings.kind == "auto" and family != "softmax" and classes and columns.is_numeric(target):
        notes.append(
            f"The few whole numbers in {target!r} are taken as classes; --kind number fits them as amounts."
        )

    table = np.column_stack([*inputs.values(), targets])
    whole = np.isfinite(table).all(axis=1)
    if not whole.all():
        worst = [*inputs, target][int(np.isnan(table).sum(axis=0).argmax())]
        notes.append(
            f"{(~whole).sum()} of {len(whole)} rows are left out for missing values, most in {worst!r}."
        )
    targets = targets[whole].astype(int if classes else float)
    groups = np.nan_to_num(columns.classes(group)[0], nan=-1)[whole] if group else None
    if settings.test:
        in_first = np.flatnonzero(whole) < len(sheet.lines)
        split = Split(in_first, ~in_first)
    elif settings.test_share and whole.any():
        split = split_rows(targets, groups, settings.test_share)
    else:
        split = Split(whole[whole], whole[whole])
    if split.train.sum() < 2 or not split.test.any():
        remedy = "add groups" if group else "add rows, or score the training rows with --test-share 0"
        counts = f"{split.train.sum()} whole rows to learn from and {split.test.sum()} to test on"
        raise ScoutError(" ".join([f"{sheet.path}: only {counts}; {remedy}.", *notes]))
    return TableData(target, list(inputs), table[whole, :-1], targets, classes, groups, split, formula)
