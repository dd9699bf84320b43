import numpy as np
import pytest

from scout_learn import ScoutError
from scout_learn.learn.tables.curves import fit_curve
from scout_learn.learn.tables.formula import Formula

X = np.linspace(0.1, 3, 60)


def fit(text, y, x=X, **options):
    return fit_curve(Formula(text, ["x"]), x[:, None], y, np.random.default_rng(0), **options)


@pytest.mark.parametrize(
    ("text", "x", "y", "expected"),
    [
        ("a·x² + b", X, 3 * X**2 - 1, [3, -1]),
        ("y = a·(x − b)²", X, -2 * (X - 1.7) ** 2, [-2, 1.7]),
        ("a*(X - b)^2", X * 1e3 + 5e3, 4 * (X - 1) ** 2, [4e-6, 6e3]),
        ("a*e^(-k*x) + c", X * 100, 50 * np.exp(-2 * X) + 20, [50, 0.02, 20]),
        ("a*x^b", X, 0.5 * X**-1.5, [0.5, -1.5]),
        ("a/(1 + exp(-k*(x - m)))", X, 8 / (1 + np.exp(-4 * (X - 2))), [8, 4, 2]),
        ("a*abs(x - b)", X, 2 * np.abs(X - 1.01), [2, 1.01]),
        ("a*sqrt(x - b)", X, 2 * np.sqrt(X + 1), [2, -1]),
    ],
)
def test_finds_the_parameters_without_a_start(text, x, y, expected):
    curve = fit(text, y, x)
    assert curve.values == pytest.approx(expected, rel=1e-5)
    assert curve.converged
    assert curve.determined


def test_both_solvers_agree_and_newton_takes_far_fewer_steps():
    y = 2 * (X - 1.5) ** 2 + np.random.default_rng(0).normal(0, 0.1, len(X))
    newton, descent = (
        fit("a*(x-b)^2", y, solver=name, start={"a": 1, "b": 1}) for name in ("newton", "gradient")
    )
    assert newton.values == pytest.approx(descent.values, rel=1e-4)
    assert 10 * newton.steps < descent.steps


def test_divergence_and_slow_convergence_are_reported():
    with pytest.raises(ScoutError, match=r"diverged.*lower --rate"):
        fit("a*(x-b)^2", X**2, solver="gradient", rate=5)
    assert not fit("a*(x-b)^2", X**2, solver="gradient", rate=1e-6, steps=50).converged


def test_parameters_that_the_data_cannot_tell_apart():
    curve = fit("a*b*x", 6 * X)
    assert curve.values.prod() == pytest.approx(6)
    assert not curve.determined


def test_a_column_in_backticks_and_a_long_parameter():
    formula = Formula("gain * `speed (m/s)`", ["speed (m/s)"], ["gain"])
    assert formula(np.array([[2.0]]), np.array([3.0])) == [6]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a*x + print(1)", "cannot hold"),
        ("a*x.real", "cannot hold"),
        ("a*[x][0]", "cannot hold"),
        ("a*x + 'b'", "cannot hold"),
        ("a*(x", "cannot read"),
        ("a*xx", "did you mean 'x'"),
        ("2*x", "needs a parameter"),
        ("a*x" + "+1" * 300, "limit"),
        ("a*x + 9^9^9^9", "not finite"),
        ("a*log(-x)", "not finite"),
    ],
)
def test_anything_but_arithmetic_is_refused(text, cause):
    with pytest.raises(ScoutError, match=cause):
        fit(text, X)
