"""Fit one column of a CSV or TSV file from the others."""

from collections.abc import Callable

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.numerals import counted, number
from scout_learn.core.types import Json, Progress, silent
from scout_learn.learn.leakage import check_unseen
from scout_learn.learn.metrics import classification_scores, majority, regression_scores
from scout_learn.learn.tables.data import TableSettings, read_table
from scout_learn.learn.tables.fitting import fit_family, fit_formula
from scout_learn.logs.columns import Columns
from scout_learn.logs.formats.delimited import read_delimited
from scout_learn.report.commands import again, unused
from scout_learn.report.text import Block, NextStep, Summary, Table, cell, explained

Settings = TableSettings
_EXACT = 1e-9  # an error under this share of the baseline's is only rounding


def run(settings: Settings, progress: Progress = silent) -> Json:
    from threadpoolctl import threadpool_limits

    files = [settings.file, *filter(None, [settings.test])]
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
        from scout_learn.report import figures
        from scout_learn.report.table_fit import confusion_figure, residual_figure

        if data.classes:
            figures.save(confusion_figure(result), settings.plot)
        else:
            figures.save(
                residual_figure(result, data.targets, fitted.predict(data.inputs), ~train), settings.plot
            )
    return result


def describe(result: Json, settings: Settings) -> Summary:
    rows = counted(result["rows"]["test"], f"{'held-out' if result['held_out'] else 'training'} row")
    answer, details = (_of_number if result["kind"] == "number" else _of_label)(result, rows)
    step = NextStep(
        "get every figure in full, for a program", again("fit table", settings, plot=None, json=True)
    )
    if not settings.plot:
        step = NextStep("see where it goes wrong", again("fit table", settings, plot=unused("errors.png")))
    return Summary(answer, result["notes"], details, step)


def _of_number(result: Json, rows: str) -> tuple[str, list[Block]]:
    test, baseline, model = result["test"], result["baseline"], result["model"]

    def error(size: float, power: int = 1) -> str:
        return number(size) if size > (_EXACT * baseline["rmse"]) ** power else "0"

    answer = (
        f"The {model} fit predicts {result['target']} with a typical error (RMSE) of {error(test['rmse'])} "
        f"on {rows}, against {error(baseline['rmse'])} for always guessing the mean."
    )
    details: list[Block] = []
    if result["parameters"]:
        formula = f"{result['target']} = {model}, by {result.get('solver')}"
        terms = [[name, number(value, 7)] for name, value in result["parameters"].items()]
        details.append(Table(formula if "solver" in result else f"The {model} fit", ["term", "value"], terms))
    scores = [
        [name, error(one["rmse"]), error(one["mae"]), error(one["mse"], 2), explained(one["r2"])]
        for name, one in ((model, test), ("baseline: the mean", baseline))
    ]
    columns = ["typical error (RMSE)", "mean error (MAE)", "mean squared error", "variation explained (R²)"]
    details.append(Table(f"On {rows}", ["model", *columns], scores))
    return answer, [*details, *_tried(result, "typical error (RMSE)", error)]


def _of_label(result: Json, rows: str) -> tuple[str, list[Block]]:
    test, classes = result["test"], result["test"]["classes"]
    answer = (
        f"The {result['model']} fit gets {result['target']} right in {test['accuracy']:.1%} of {rows}, "
        f"against {result['baseline']['accuracy']:.1%} for always guessing the commonest."
    )
    shares = {"recall": "found (recall)", "precision": "right when guessed (precision)", "f1": "both (F1)"}
    by_class = [
        [name, one["support"], *(cell(one[key], ".1%") for key in shares)] for name, one in classes.items()
    ]
    confusion = [[name, *counts] for name, counts in zip(classes, test["confusion"], strict=True)]
    return answer, [
        Table("By class", ["class", "rows", *shares.values()], by_class),
        Table("Confusion matrix: true classes down, guesses across", ["", *classes], confusion),
        *_tried(result, "wrong", "{:.1%}".format),
    ]


def _tried(result: Json, measure: str, shown: Callable[[float], str]) -> list[Table]:
    rows = [[name, shown(error)] for name, error in result.get("validation", {}).items()]
    title = "The kinds of model that were tried, on the last of the training rows"
    return [Table(title, ["model", measure], rows)] if rows else []
