"""Fit one column of a CSV or TSV file from the others."""

from collections.abc import Iterator

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Json, Progress, silent
from scout_learn.jobs.inputs import check_outputs
from scout_learn.jobs.table_data import TableData, TableSettings, read_table
from scout_learn.learn import tables
from scout_learn.learn.metrics import classification_scores, majority, regression_scores
from scout_learn.learn.splits import split_rows
from scout_learn.logs.columns import Columns
from scout_learn.logs.delimited import read_delimited
from scout_learn.report.text import Block, Table

_FEWEST_TO_CHOOSE_ON = 20  # training rows; with fewer, the simplest family is fitted
_MOST_POLYNOMIAL_INPUTS = 12  # for a polynomial to be tried unasked

Settings = TableSettings


def run(settings: Settings, progress: Progress = silent) -> Json:
    from threadpoolctl import threadpool_limits

    files = [settings.file, *filter(None, [settings.test])]
    if settings.plot:
        from scout_learn.report import figures

        figures.check_picture(settings.plot)
        check_outputs([settings.plot], files)
    notes: list[str] = []
    data = read_table(Columns([read_delimited(path, header=True) for path in files]), settings, notes)
    train, test = data.split
    with threadpool_limits(1):
        fitted, details = (
            _fit_curve(data, settings, notes) if data.formula else _fit(data, settings, progress)
        )
    truth, answers = data.targets[test], fitted.predict(data.inputs[test])
    if not np.isfinite(answers).all():
        raise ScoutError("the fit is not finite on every held-out row; check the formula's domain")
    if data.classes:
        guesses = answers, majority(data.targets[train])
        scores = [classification_scores(truth, guess, data.classes) for guess in guesses]
    else:
        mean = float(data.targets[train].mean())
        scores = [regression_scores(truth, guess, mean) for guess in (answers, mean)]
    result = {
        "target": data.target,
        "kind": "label" if data.classes else "number",
        "inputs": data.names,
        **details,
        "parameters": fitted.parameters,
        "rows": {"train": int(train.sum()), "test": int(test.sum())},
        "held_out": not (train & test).any() and settings.test != settings.file,
        "test": scores[0],
        "baseline": scores[1],
        "notes": notes,
    }
    if settings.plot:
        from scout_learn.report.table_fit import confusion_figure, residual_figure

        if data.classes:
            figures.save(confusion_figure(result), settings.plot)
        else:
            figures.save(
                residual_figure(result, data.targets, fitted.predict(data.inputs), ~train), settings.plot
            )
    return result


def _fit(data: TableData, settings: Settings, progress: Progress) -> tuple[tables.Fitted, Json]:
    train, family, errors = data.split.train, settings.chosen_family, {}
    rows = data.inputs[train], data.targets[train], data.names, settings
    if family == "best":
        families = list(tables.LABEL_FAMILIES if data.classes else tables.NUMBER_FAMILIES)
        if not data.classes and len(data.names) > _MOST_POLYNOMIAL_INPUTS:
            families.remove("polynomial")
        groups = data.groups[train] if data.groups is not None and np.ptp(data.groups[train]) else None
        split, family = split_rows(data.targets[train], groups, 0.25), families[0]
        if train.sum() >= _FEWEST_TO_CHOOSE_ON and min(side.sum() for side in split) > 1:
            for done, candidate in enumerate(families):
                progress("Comparing model families", done / len(families))
                errors[candidate] = tables.validate(candidate, *rows, split)
            progress("Comparing model families", 1)
            family = tables.simplest_good(errors, data.targets[train])
    fitted = (tables.fit_label if data.classes else tables.fit_number)(family, *rows)
    return fitted, {"model": family, "validation": errors}


def _fit_curve(data: TableData, settings: Settings, notes: list[str]) -> tuple[tables.Fitted, Json]:
    from scout_learn.learn.curves import fit_curve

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
    return tables.Fitted(curve.predict, curve.parameters), details


def describe(result: Json) -> Iterator[Block]:
    yield from result["notes"]
    test, baseline, model = result["test"], result["baseline"], result["model"]
    if result.get("validation"):
        error = "share wrong" if result["kind"] == "label" else "RMSE"
        yield Table("Model families, on validation", ["family", error], list(result["validation"].items()))
    if result["parameters"]:
        title = (
            f"{result['target']} = {model}, by {result['solver']}"
            if "solver" in result
            else f"The {model} fit"
        )
        yield Table(
            title, ["term", "value"], [[name, f"{value:.7g}"] for name, value in result["parameters"].items()]
        )
    title = f"On {result['rows']['test']} {'held-out' if result['held_out'] else 'training'} rows"
    if result["kind"] == "number":
        keys, scored = ("mse", "rmse", "mae", "r2"), [(model, test), ("baseline: the mean", baseline)]
        yield Table(
            title,
            ["model", "MSE", "RMSE", "MAE", "R²"],
            [[name, *map(row.get, keys)] for name, row in scored],
        )
        return
    yield Table(
        title,
        ["model", "accuracy"],
        [[model, test["accuracy"]], ["baseline: the majority", baseline["accuracy"]]],
    )
    classes = test["classes"]
    yield Table(
        "By class",
        ["class", "precision", "recall", "F1", "rows"],
        [[name, *row.values()] for name, row in classes.items()],
    )
    rows = [[name, *counts] for name, counts in zip(classes, test["confusion"], strict=True)]
    yield Table("Confusion matrix: true classes down, predicted across", ["", *classes], rows)
