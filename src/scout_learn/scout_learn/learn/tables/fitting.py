"""Fitting a table's rows: by the family that validates best, or by the user's formula."""

import numpy as np

from scout_learn.core.types import Json, Progress
from scout_learn.learn.choice import choose
from scout_learn.learn.splits import split_rows
from scout_learn.learn.tables import families
from scout_learn.learn.tables.data import TableData, TableSettings

_FEWEST_TO_CHOOSE_ON = 20  # training rows; with fewer, the simplest family is fitted
_MOST_POLYNOMIAL_INPUTS = 12  # for a polynomial to be tried unasked


def fit_family(data: TableData, settings: TableSettings, progress: Progress) -> tuple[families.Fitted, Json]:
    train, family, errors = data.split.train, settings.chosen_family, {}
    rows = data.inputs[train], data.targets[train], data.names, settings
    if family == "best":
        tried = list(families.LABEL_FAMILIES if data.classes else families.NUMBER_FAMILIES)
        if not data.classes and len(data.names) > _MOST_POLYNOMIAL_INPUTS:
            tried.remove("polynomial")
        groups = data.groups[train] if data.groups is not None and np.ptp(data.groups[train]) else None
        split, family = split_rows(data.targets[train], groups, 0.25), tried[0]
        if train.sum() >= _FEWEST_TO_CHOOSE_ON and min(side.sum() for side in split) > 1:
            losses = {}
            for done, candidate in enumerate(tried):
                progress("Comparing model families", done / len(tried))
                losses[candidate] = families.validate(candidate, *rows, split)
            progress("Comparing model families", 1)
            family = choose(losses)
            errors = {
                name: float(loss.mean() ** (1 if data.classes else 0.5)) for name, loss in losses.items()
            }
    fitted = (families.fit_label if data.classes else families.fit_number)(family, *rows)
    return fitted, {"model": family, "validation": errors}


def fit_formula(data: TableData, settings: TableSettings, notes: list[str]) -> tuple[families.Fitted, Json]:
    from scout_learn.learn.tables.curves import fit_curve

    assert data.formula
    curve = fit_curve(
        data.formula,
        data.inputs[data.split.train],
        data.targets[data.split.train],
        np.random.default_rng(settings.seed),
        solver=settings.solver,
        start=settings.start_values,
        rate=settings.rate or 0.01,
        steps=settings.steps,
    )
    if not curve.converged:
        notes.append(
            f"The fit had not converged after {curve.steps} steps; try more --steps or another --start."
        )
    if not curve.determined:
        notes.append("The data cannot tell the parameters apart: other values fit as well.")
    details = {
        "model": data.formula.text,
        "solver": curve.solver,
        "steps": curve.steps,
        "converged": curve.converged,
    }
    return families.Fitted(curve.predict, curve.parameters), details
