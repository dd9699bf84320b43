"""Lines, bases and curves fitted to noisy points on y = 2·(x − 0.5)².

python examples/curve_fits.py
"""

import numpy as np

from scout_learn import LWLR, ScoutError
from scout_learn.learn.metrics import regression_scores
from scout_learn.learn.tables.curves import fit_curve
from scout_learn.learn.tables.formula import Formula
from scout_learn.report.text import Table

FITS = [
    ("a*x + b", {}),
    ("a*x^2 + b", {}),
    ("a*x^2 + b*x + c", {}),
    ("a*(x - b)^2", {"solver": "newton", "start": {"a": 1, "b": 0}}),
    ("a*(x - b)^2", {"solver": "gradient", "start": {"a": 1, "b": 0}, "rate": 0.01}),
    ("a*(x - b)^2", {"solver": "gradient", "start": {"a": 1, "b": 0}, "rate": 1.0}),
]


def compare():
    rng = np.random.default_rng(0)
    x, new_x = rng.uniform(-1, 2, (2, 200, 1))
    y, new_y = (2 * (points[:, 0] - 0.5) ** 2 + rng.normal(0, 0.1, 200) for points in (x, new_x))

    def scores(predicted):
        return [regression_scores(new_y, predicted, y.mean())[name] for name in ("rmse", "mae", "r2")]

    rows = [["the mean", "", *scores(y.mean())], ["LWLR", "", *scores(LWLR(32).fit(x, y).predict(new_x))]]
    for formula, options in FITS:
        try:
            curve = fit_curve(Formula(formula, ["x"]), x, y, rng, **options)
        except ScoutError as error:
            rows.append([formula, str(error).split(";")[0], None, None, None])
            continue
        values = ", ".join(f"{name} = {value:.3f}" for name, value in curve.parameters.items())
        rows.append(
            [formula, f"{values} by {curve.solver}, step {curve.steps}", *scores(curve.predict(new_x))]
        )
    return Table("On 200 new points", ["model", "fit", "RMSE", "MAE", "R²"], rows)


if __name__ == "__main__":
    print(compare())
