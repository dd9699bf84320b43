"""Fitting the physical model by nonlinear least squares, and saying what the data leave open."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from scout_learn.core.errors import ScoutError
from scout_learn.core.models.physics import Physics
from scout_learn.core.types import Array, Json
from scout_learn.learn.dynamics.tracks import Track
from scout_learn.learn.dynamics.windows import MAX_DELAY, Windows
from scout_learn.learn.estimators import evenly

_FEW_WINDOWS, _MOST_WINDOWS = 100, 400  # to choose the limits on, and to make the last fit on
_WORTH = 0.03  # share of the cost that a further part of the model must remove
_GAINS_AND_CAPS = ("gain", "max_speed"), ("turn_gain", "max_turn_rate")
_BIASES = "veer", "sideslip", "pivot", "drift"
_LOWEST_LIKELY_GAIN = 0.7
_PLAUSIBLE = 64  # robots drawn from what the data leave open
# Parts of the model that most robots do without, each with the values from which it is tried.
_SLIDING = {"pivot": 0.0}, {"drift": 0.0}
_SCRUB = {"scrub": 0.1, "scrub_turn_rate": 0.5}, {"scrub_speed": 0.5}
_TYRES = {"track": 0.35, "wheelbase": 0.25, "gyration": 0.15, "front_load": 0.55, "load_shift": 0.03}


class _Parameter(NamedTuple):
    unit: str
    low: float
    high: float
    vague: float  # a standard error above this and a quarter of the value leaves it open


_PARAMETERS = {
    "delay": _Parameter("s", 0, MAX_DELAY, 0.03),
    "lag": _Parameter("s", 0, 3, 0.03),
    "gain": _Parameter("", 0, 10, 0.05),
    "turn_gain": _Parameter("", 0, 10, 0.05),
    "veer": _Parameter("rad/m", -2, 2, 0.05),
    "sideslip": _Parameter("m/m", -1, 1, 0.02),
    "max_speed": _Parameter("m/s", 1e-3, 50, 0),
    "max_turn_rate": _Parameter("rad/s", 1e-3, 50, 0),
    "max_acceleration": _Parameter("m/s²", 1e-3, 500, 0),
    "max_turn_acceleration": _Parameter("rad/s²", 1e-3, 500, 0),
    "max_wheel_speed": _Parameter("m/s", 1e-3, 50, 0),
    "track": _Parameter("m", 0.03, 2, 0),
    "turn_loss": _Parameter("", 0, 1, 0.15),
    "scrub": _Parameter("", -2, 1, 0.1),
    "scrub_turn_rate": _Parameter("rad/s", 0.05, 5, 0),
    "scrub_speed": _Parameter("m/s", 0.02, 50, 0),
    "pivot": _Parameter("m", -1, 1, 0.01),
    "drift": _Parameter("s", -1, 1, 0.02),
    "grip": _Parameter("m/s²", 0.1, 20, 0),
    "wheelbase": _Parameter("m", 0.01, 2, 0),
    "gyration": _Parameter("m", 0.03, 1, 0),
    "front_load": _Parameter("", 0.05, 0.95, 0.05),
    "load_shift": _Parameter("s²/m", 0, 0.3, 0.02),
}


class Identified(NamedTuple):
    physics: Physics
    parameters: list[Json]  # each one's value and standard error, and whether the data determine it
    plausible: dict[str, Array]  # as `Dynamics` holds them


class _Fit(NamedTuple):
    values: dict[str, float]  # the free parameters
    cost: float
    jacobian: Array  # of the errors, as the robust loss weighs them
    errors: Array  # (time, windows, 3)


def _solve(windows: Windows, start: dict[str, float], noise: Array, evaluations: int = 12) -> _Fit:
    names = list(start)
    low, high = np.array([_PARAMETERS[name][1:3] for name in names]).T

    def errors(candidates: Array) -> Array:
        robots = np.tile(np.array(Physics(), float), (len(candidates), 1))
        robots[:, [Physics._fields.index(name) for name in names]] = candidates
        return (windows.errors(Physics(*robots.T[..., None, None])) / noise).reshape(len(candidates), -1)

    def jacobian(values: Array) -> Array:
        nudged = errors(values + 1e-5 * np.eye(len(names) + 1, len(names), -1))
        return (nudged[1:] - nudged[0]).T / 1e-5

    found = least_squares(
        lambda values: errors(values[None])[0],
        np.clip(list(start.values()), low + 1e-4, high - 1e-4),
        jacobian,
        bounds=(low, high - 2e-5),
        loss="soft_l1",
        x_scale="jac",
        ftol=1e-3,
        max_nfev=evaluations,
    )
    shaped = found.fun.reshape(-1, *windows.steps.shape[1:])
    return _Fit(dict(zip(names, found.x.tolist(), strict=True)), found.cost, found.jac, shaped)


def identify(track: Track) -> Identified:
    windows = Windows(track, _FEW_WINDOWS)
    speeds = np.sqrt(np.nanmean(windows.steps**2, axis=(0, 1))) / track.dt
    speeds[1] = speeds[0]
    floor = 0.01 * speeds + 1e-4
    fit = _solve(windows, _first_guess(track), 20 * floor)
    noise = 2 * np.abs(fit.errors).mean(axis=(0, 1)) * 20 * floor + floor
    noise[1] = noise[:2].max()
    start, confounded = _separate_gains_from_caps(fit.values, track)
    fit = _add_parts(_solve(windows, start, noise), windows, noise, track)
    windows = Windows(track, _MOST_WINDOWS)
    fit = _solve(windows, fit.values, noise)

    # A bias that could as well be none would be motion that the twin has made up.
    errors = dict(zip(fit.values, np.sqrt(_covariance(fit).diagonal()), strict=True))
    if unproven := {name for name in _BIASES if abs(fit.values.get(name, np.inf)) < 2 * errors.get(name, 0)}:
        fit = _solve(windows, {name: fit.values[name] for name in fit.values if name not in unproven}, noise)

    # A cap can hide a gain, which then drifts anywhere and would mislead at low speed: hold it at 1.
    for gain, _ in _GAINS_AND_CAPS:
        if gain in fit.values and not _verdicts(fit)[gain]["determined"]:
            trial = _solve(
                windows, {name: value for name, value in fit.values.items() if name != gain}, noise
            )
            fit = trial if trial.cost < (1 + _WORTH) * fit.cost else fit
    verdicts = _verdicts(fit)
    if max(fit.values["delay"], fit.values["lag"]) < track.dt / 2 and track.dt > 0.1:
        confounded += ["delay", "lag"]  # both fall between two poses
    for name in confounded:
        verdicts[name]["determined"] = False
    return Identified(Physics(**fit.values), list(verdicts.values()), _plausible(fit))


def _add_parts(plain: _Fit, windows: Windows, noise: Array, track: Track) -> _Fit:
    """Each part is kept only if it clearly explains more, so that noise is not taken for motion."""

    def better(fit: _Fit, trial: _Fit) -> _Fit:
        return trial if fit.cost - trial.cost > _WORTH * fit.cost + 1e-3 * trial.errors.size else fit

    def extended(fit: _Fit, parts: Iterable[dict[str, float]]) -> _Fit:
        for part in parts:
            if "scrub" in fit.values or "scrub_speed" not in part:
                fit = better(fit, _solve(windows, fit.values | part | _unclipped(fit.values, part), noise))
        return fit

    # A limit that the robot never meets has no gradient, so each is tried from where it would bite.
    fit = extended(plain, _limits(track))
    if "turn_gain" not in fit.values:
        return fit
    fit = extended(fit, _SLIDING + _SCRUB)
    if "pivot" in fit.values or "drift" in fit.values:  # it slides, which skidding tyres may explain better
        start = plain.values | _TYRES | {"grip": min(fit.values.get("max_acceleration", 5), 5)}
        start |= {name: plain.values[name] / 4 for name in ("delay", "lag")}
        fit = better(fit, extended(_solve(windows, start, noise, evaluations=20), _SCRUB))
    return fit


def _separate_gains_from_caps(values: dict[str, float], track: Track) -> tuple[dict[str, float], list[str]]:
    """With only one speed commanded, a gain and a cap look alike. A large shortfall is taken for a cap."""
    values, confounded = dict(values), []
    for sizes, (gain, cap) in zip(np.abs(track.fine_commands[track.rows]).T, _GAINS_AND_CAPS, strict=True):
        if gain in values and np.percentile(sizes[sizes > 1e-3], 15) > 0.9 * sizes.max():
            confounded += [gain, cap]
            if values[gain] < _LOWEST_LIKELY_GAIN:
                values[cap] = values.pop(gain) * sizes.max()
    return values, confounded


def _first_guess(track: Track) -> dict[str, float]:
    """Split the shift that best lines commands up with motion between delay and lag."""
    rows = evenly(track.rows, 5000)
    shifts = np.arange(round(MAX_DELAY / track.dt))
    moved = track.steps[rows, ::2] - track.steps[rows, ::2].mean(axis=0)
    asked = track.commands[rows - shifts[:, None]]
    along = asked[0] * track.steps[rows, ::2]
    if (along.sum(axis=0) < -0.8 * np.abs(along).sum(axis=0) - 0.1).any():
        raise ScoutError("the robot moves against its commands; check the poses' frame: x forward and z up")
    agreement = (asked * moved).mean(axis=1) / (asked.std(axis=1) * moved.std(axis=0) + 1e-9)
    response = max(float(shifts[agreement.sum(axis=1).argmax()]), 1) * track.dt
    guess = {"delay": response / 2, "lag": response / 2}
    speed, turn = np.abs(track.commands[track.rows]).max(axis=0) > 1e-3
    guess |= {"gain": 1.0, "veer": 0.0, "sideslip": 0.0} if speed else {}
    return guess | ({"turn_gain": 1.0} if turn else {})


def _unclipped(values: dict[str, float], limit: dict[str, float]) -> dict[str, float]:
    """A fit without a cap explains it by a low gain, which is a poor start for the fit with one."""
    gains = {cap: gain for gain, cap in _GAINS_AND_CAPS} | {"max_wheel_speed": "gain"}
    return {gains[name]: max(values[gains[name]], 1.0) for name in limit if gains.get(name) in values}


def _limits(track: Track) -> list[dict[str, float]]:
    velocity = np.abs(track.steps[track.rows, ::2]) / track.dt
    change = np.abs(track.steps[2:, ::2] - track.steps[:-2, ::2]) / (2 * track.dt**2)
    speed, turn = np.percentile(velocity, 98, axis=0)
    speeding, turning = np.percentile(np.nan_to_num(change), 99, axis=0)
    wheel = np.percentile(velocity @ [1, 0.15], 90)
    drives, turns = np.abs(track.commands[track.rows]).max(axis=0) > 1e-3
    limits = [
        (drives, {"max_acceleration": 0.8 * speeding}),
        (turns, {"max_turn_acceleration": 0.8 * turning}),
        (drives, {"max_speed": 0.9 * speed}),
        (turns, {"max_turn_rate": 0.9 * turn}),
        (drives and turns, {"max_wheel_speed": 0.9 * wheel, "track": 0.3, "turn_loss": 0.3}),
    ]
    return [limit for possible, limit in limits if possible]


def _covariance(fit: _Fit) -> Array:
    """The sandwich estimate over whole windows, since errors within one are far from independent."""
    length, windows, _ = fit.errors.shape
    sizes = np.linalg.norm(fit.jacobian, axis=0) + 1e-30
    jacobian = fit.jacobian / sizes
    pulls = fit.errors * (1 + fit.errors**2) ** 0.25  # scaled as scipy scales the Jacobian for this loss
    scores = np.einsum("twcp,twc->wp", jacobian.reshape(length, windows, 3, -1), pulls)
    inverse = np.linalg.inv(jacobian.T @ jacobian + 1e-12 * np.eye(len(sizes)))
    sandwich = (scores @ inverse).T @ (scores @ inverse) * windows / max(windows - len(sizes), 1)
    # With few windows, or none that moves a parameter, the sandwich is too hopeful.
    plain = inverse * max(np.mean(fit.errors**2 / (1 + fit.errors**2)), 1e-2)
    lacking = np.sqrt(np.maximum(1 - sandwich.diagonal() / plain.diagonal(), 0))
    return (sandwich + plain * np.outer(lacking, lacking)) / np.outer(sizes, sizes)


def _plausible(fit: _Fit) -> dict[str, Array]:
    """Draws from the fit's covariance. What the data say nothing of varies as robots do, and no more."""
    values = fit.values | {gain: 1.0 for gain, _ in _GAINS_AND_CAPS if gain not in fit.values}
    covariance, fitted = np.eye(len(values)), len(fit.values)
    covariance[:fitted, :fitted] = _covariance(fit)
    errors = np.sqrt(covariance.diagonal())
    _, low, high, vague = map(np.array, zip(*(_PARAMETERS[name] for name in values), strict=True))
    best = np.array(list(values.values()))
    draws = np.random.default_rng(0).multivariate_normal(
        0 * best, covariance / np.outer(errors, errors), 50 * _PLAUSIBLE, check_valid="ignore"
    )
    robots = best + draws * np.minimum(errors, np.maximum(2 * vague, np.abs(best) / 8))
    impossible = ((robots < low) | (robots > high) | (np.abs(draws) > 3)).sum(axis=1)
    robots = robots[np.argsort(impossible, kind="stable")[:_PLAUSIBLE]].clip(low, high)
    return dict(zip(values, robots.T, strict=True))


def _verdicts(fit: _Fit) -> dict[str, Json]:
    """A parameter that was left at its default has no value, and is not determined."""
    errors = dict(zip(fit.values, np.sqrt(_covariance(fit).diagonal()).tolist(), strict=True))
    return {
        name: {
            "name": name,
            "unit": parameter.unit,
            "value": fit.values.get(name),
            "standard_error": errors.get(name),
            "determined": name in errors and errors[name] <= max(parameter.vague, abs(fit.values[name]) / 4),
        }
        for name, parameter in _PARAMETERS.items()
    }
