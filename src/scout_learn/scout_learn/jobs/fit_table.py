"""Fit one column of a CSV or TSV file from the others."""

from collections.abc import Iterator

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Json, Progress, silent
from scout_learn.learn.leakage import check_unseen
from scout_learn.learn.metrics import classification_scores, majority, regression_scores
from scout_learn.learn.tables.data import TableSettings, read_table
from scout_learn.learn.tables.fitting import fit_family, fit_formula
from scout_learn.logs.columns import Columns
from scout_learn.logs.formats.delimited import read_delimited
from scout_learn.report.text import Block, Table

Settings = TableSettings


def run(settings: Settings, progress: Progress = silent) -> Json:
    from threadpoolctl import threadpool_limits

    files = [settings.file, *filter(None, [settings.test])]
    if settings.plot:
        from scout_learn.report import figures

        figures.check_picture(settings.plot)
    notes: list[str] = []
    data = read_table(Columns([read_delimited(path, header=True) for path in files]), settings, notes)
    train, test = data.split
    if settings.test:
        rows = np.column_stack([data.inputs, data.targets])
        check_unseen({settings.file: rows[train]}, {settings.test: rows[test]})
    with threadpool_limits(1):
        fitted, details = (
            fit_formula(data, settings, notes) if data.formula else fit_family(data, settings, progress)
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
        "held_out": not (train & test).any(),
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
