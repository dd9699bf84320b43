"""Fitting a formula's parameters by least squares."""

import math
import warnings
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.optimize import minimize

from scout_learn.core.errors import ScoutError, suggest
from scout_learn.core.types import Array
from scout_learn.learn.estimators import evenly
from scout_learn.learn.tables.formula import Formula

Solver = Literal["auto", "newton", "gradient"]
_TRIED_STARTS, _FOLLOWED_STARTS = 300, 6


class Curve(NamedTuple):
    formula: Formula
    values: Array
    solver: str
    steps: int
    converged: bool
    determined: bool  # whether the data tells the parameters apart

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip(self.formula.parameters, self.values.tolist(), strict=True))

    def predict(self, inputs: Array) -> Array:
        return self.formula(inputs, self.values)


class _Problem(NamedTuple):
    """The mean squared error as a function of the parameters."""

    formula: Formula
    inputs: Array
    targets: Array

    def errors(self, values: Array) -> Array:
        return self.formula(self.inputs, values) - self.targets

    def loss(self, values: Array) -> float:
        loss = float(np.mean(self.errors(values) ** 2))
        return loss if math.isfinite(loss) else math.inf

    def gradient(self, values: Array) -> Array:
        return 2 * self.errors(values) @ self.formula.jacobian(self.inputs, values) / len(self.targets)

    def hessian(self, values: Array) -> Array:
        jacobian, errors = self.formula.jacobian(self.inputs, values), self.errors(values)
        bends = [
            errors @ (self.formula.jacobian(self.inputs, values + nudge) - jacobian) / nudge.sum()
            for nudge in np.diag(1e-8 * np.abs(values) + 1e-14)
        ]
        hessian = (jacobian.T @ jacobian + bends) / len(errors)
        return np.nan_to_num(hessian + hessian.T, posinf=0, neginf=0)

    def linearised(self, values: Array) -> tuple[Array, float, int]:
        """The best step were the formula linear here, the loss that it would remove, and the rank."""
        jacobian, errors = self.formula.jacobian(self.inputs, values), self.errors(values)
        sizes = np.linalg.norm(jacobian, axis=0) + 1e-300
        if not np.isfinite(sizes.sum() + errors.sum()):
            return np.zeros_like(values), math.inf, 0
        step, _, rank, _ = np.linalg.lstsq(jacobian / sizes, -errors, rcond=1e-11)
        return step / sizes, float(np.mean((jacobian / sizes @ step) ** 2)), int(rank)

    def settled(self, values: Array) -> bool:
        """Whether no step is left worth taking. Unlike a small gradient, this holds in any units."""
        return (
            self.linearised(values)[1]
            <= 1e-10 * self.loss(values) + 1e-22 * np.mean(self.targets**2)
            < math.inf
        )

    def is_linear(self, rng: np.random.Generator) -> bool:
        here, there = rng.normal(size=(2, len(self.formula.parameters)))
        slopes = [self.formula.jacobian(self.inputs, values) for values in (here, there, -here)]
        return bool(np.allclose(slopes[1:], slopes[0], rtol=1e-9, atol=0))


def fit_curve(
    formula: Formula,
    inputs: Array,
    targets: Array,
    rng: np.random.Generator,
    *,
    solver: Solver = "auto",
    start: Mapping[str, float] | None = None,
    rate: float = 0.01,
    steps: int | None = None,
) -> Curve:
    """Inputs are (N, formula.columns). `auto` solves a formula that is linear in its parameters exactly.

    Parameters not in `start` begin at 1 for gradient descent; Newton's method searches for their start.
    """
    start = start or {}
    for name in start:
        if name not in formula.parameters:
            raise ScoutError(f"the formula has no parameter {name!r}; {suggest(name, formula.parameters)}")
    problem = _Problem(formula, inputs, targets)
    values = np.array([start.get(name, 1.0) for name in formula.parameters], float)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a trial step may overflow, and is then refused
        exact = solver == "auto" and problem.is_linear(rng)
        if not exact and solver != "gradient" and len(start) < len(values):
            values = _search(problem, values, np.isin(formula.parameters, list(start)), rng)
        if problem.loss(values) == math.inf:
            raise ScoutError(
                "the formula is not finite on every row; check its domain, or give another --start"
            )
        if exact:
            for _ in range(2):  # the second pass removes the first one's rounding
                values = values + problem.linearised(values)[0]
            method, taken = "least squares", 1
        elif solver == "gradient":
            method, (values, taken) = "gradient descent", _descend(problem, values, rate, steps or 10_000)
        else:
            method, (values, taken) = "Newton's method", _newton(problem, values, steps or 500)
        determined = problem.linearised(values)[2] == len(values)
        return Curve(formula, values, method, taken, exact or bool(problem.settled(values)), determined)


def _newton(problem: _Problem, start: Array, steps: int) -> tuple[Array, int]:
    """Newton's method in a trust region, which keeps it from climbing where the loss curves downwards."""
    units = np.where(start == 0, 1, np.abs(start))

    def stop_if_settled(intermediate_result: Any) -> None:
        if problem.settled(intermediate_result.x * units):
            raise StopIteration

    if problem.settled(start):
        return start, 0
    try:
        found = minimize(
            lambda values: problem.loss(values * units),
            start / units,
            method="trust-exact",
            jac=lambda values: np.nan_to_num(problem.gradient(values * units), posinf=0, neginf=0) * units,
            hess=lambda values: problem.hessian(values * units) * np.outer(units, units),
            callback=stop_if_settled,
            options={"maxiter": steps, "gtol": 1e-300, "max_trust_radius": 1e12},
        )
    except (ValueError, OverflowError, UnboundLocalError):  # how scipy meets a flat or overflowing Hessian
        return start, 0
    return found.x * units, found.nit


def _descend(problem: _Problem, values: Array, rate: float, steps: int) -> tuple[Array, int]:
    first = problem.loss(values)
    for step in range(1, steps + 1):
        values = values - rate * problem.gradient(values)
        loss = problem.loss(values)
        if loss > first * (1 + 1e-9 if step == steps else 1e6) + 1e-20:
            raise ScoutError(
                f"gradient descent diverged: the mean squared error rose from {first:.3g} to {loss:.3g} "
                f"by step {step}; lower --rate from {rate:g}, or use --solver newton"
            )
        if step % 20 == 0 and problem.settled(values):
            break
    return values, step


def _search(problem: _Problem, values: Array, given: Array, rng: np.random.Generator) -> Array:
    """The best end of short runs from promising starts, drawn on the scales of the data."""
    few = _Problem(problem.formula, evenly(problem.inputs, 300), evenly(problem.targets, 300))
    data = np.column_stack([few.inputs, few.targets])
    widths = np.ptp(data, axis=0) + 1e-12
    shape = _TRIED_STARTS, len(values)
    scaled = rng.choice([1, *widths, *(3 / widths)], shape) * rng.normal(size=shape)
    starts = np.where(rng.random(shape) < 0.3, rng.choice(data.ravel(), shape), scaled)
    starts = np.where(given, values, np.vstack([values, starts]))
    for start in starts:
        for _ in range(3):  # cheap Gauss-Newton steps tell the promising starts from the rest
            trials = start + np.outer([0, 0.2, 1], few.linearised(start)[0])
            start[:] = min(trials, key=few.loss)
    promising = sorted(starts, key=few.loss)[:_FOLLOWED_STARTS]
    return min((_newton(few, start, 30)[0] for start in promising), key=few.loss)
