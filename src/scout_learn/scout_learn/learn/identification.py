"""Fitting the physical model by nonlinear least squares, and saying what the data cannot fix."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from scout_learn.core.physics import UNLIMITED, Physics, approach
from scout_learn.core.types import Array, Json
from scout_learn.learn.estimators import evenly
from scout_learn.learn.tracks import SUBSTEPS, Track

MAX_DELAY = 2.0  # s
_WARM_UP, _WINDOW = 0.6, 2.4  # s: each window is simulated from its measured velocity, and scored after that
_FEW_WINDOWS, _MOST_WINDOWS = 100, 400  # to choose the limits on, and to make the last fit on
_WORTH = 0.03  # share of the cost that a limit must remove


class _Parameter(NamedTuple):
    unit: str
    low: float
    high: float
    vague: float  # a standard error above this and a quarter of the value leaves it unfixed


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
}


class _Windows:
    """Short spans of a track, simulated side by side for many candidate robots at once."""

    def __init__(self, track: Track, most: int) -> None:
        self.dt, self._warm_up = track.dt, math.ceil(_WARM_UP / track.dt)
        length = self._warm_up + round(_WINDOW / track.dt)
        rows = np.arange(track.rows[0] - self._warm_up, len(track.usable), length - self._warm_up)
        rows = (rows[:, None] + np.arange(length)).clip(0, len(track.usable) - 1)
        rows = rows[np.isfinite(track.steps[rows[:, self._warm_up :], 0]).any(axis=1)]
        driven = track.commands[rows].any(axis=(1, 2))
        rows = evenly(rows[driven] if driven.any() else rows, most)

        self._lead = math.ceil(MAX_DELAY / self.dt) * SUBSTEPS + 1
        substeps = rows[:, 0] * SUBSTEPS + np.arange(-self._lead, length * SUBSTEPS)[:, None]
        self._commands = track.fine_commands.reshape(-1, 2).take(substeps, axis=0, mode="clip")
        self._velocity = (track.steps[rows[:, 0] - 1] + track.steps[rows[:, 0]]).T[::2] / (2 * self.dt)
        self.steps = track.steps[rows[:, self._warm_up :].T]  # (time, windows, 3)

    def errors(self, robots: Physics) -> Array:
        """(robots, time, windows, 3) in m/s and rad/s, where each field of `robots` is (robots, 1, 1)."""
        late = robots.delay.ravel() * SUBSTEPS / self.dt
        first, count = self._lead - late.astype(int), len(self._commands) - self._lead
        skipped = first.min() - 1
        settled = np.stack(robots.target(self._commands[skipped : first.max() + count]), axis=2)
        targets = np.stack(
            [
                (1 - share) * own[start : start + count] + share * own[start - 1 : start + count - 1]
                for own, start, share in zip(settled, first - skipped, late % 1, strict=True)
            ],
            axis=1,
        )  # (time, robots, 2, windows)
        limits = np.concatenate([robots.max_acceleration, robots.max_turn_acceleration], axis=1)
        velocity = np.where(np.isfinite(self._velocity), self._velocity, targets[0])
        rolled = np.zeros((count // SUBSTEPS, *velocity.shape))
        for substep, target in enumerate(targets):
            velocity, distance = approach(velocity, target, robots.lag, limits, self.dt / SUBSTEPS)
            rolled[substep // SUBSTEPS] += distance
        steps = robots.body_step(*rolled[self._warm_up :].transpose(2, 1, 0, 3))
        errors = np.where(np.isfinite(self.steps), steps - self.steps, 0) / self.dt
        return (errors[:, 1:] + errors[:, :-1]) / 2  # a pose's noise cancels between its two steps


class _Fit(NamedTuple):
    values: dict[str, float]  # the free parameters
    cost: float
    jacobian: Array  # of the errors, as the robust loss weighs them
    errors: Array  # (time, windows, 3)


def _solve(windows: _Windows, start: dict[str, float], noise: Array, evaluations: int = 12) -> _Fit:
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


def identify(track: Track) -> tuple[Physics, list[Json]]:
    """The fitted model, and each parameter's value, standard error and whether the data fixes it."""
    windows = _Windows(track, _FEW_WINDOWS)
    speeds = np.sqrt(np.nanmean(windows.steps**2, axis=(0, 1))) / track.dt
    speeds[1] = speeds[0]
    floor = 0.01 * speeds + 1e-4
    fit = _solve(windows, _first_guess(track), 20 * floor)
    noise = 2 * np.abs(fit.errors).mean(axis=(0, 1)) * 20 * floor + floor
    noise[1] = noise[:2].max()
    fit = _solve(windows, fit.values, noise)

    # A limit that the robot never meets has no gradient, so each is tried from where it would bite.
    for limit in _limits(track):
        trial = _solve(windows, fit.values | limit | _unclipped(fit.values, limit), noise)
        if fit.cost - trial.cost > _WORTH * fit.cost + 1e-3 * trial.errors.size:
            fit = trial
    fit = _solve(_Windows(track, _MOST_WINDOWS), fit.values, noise)

    spreads = dict(zip(fit.values, _standard_errors(fit).tolist(), strict=True))
    physics = Physics(**fit.values)
    return physics, [_verdict(name, getattr(physics, name), spreads.get(name)) for name in _PARAMETERS]


def _first_guess(track: Track) -> dict[str, float]:
    """Split the shift that best lines commands up with motion between delay and lag."""
    rows = evenly(track.rows, 5000)
    shifts = np.arange(round(MAX_DELAY / track.dt))
    moved = track.steps[rows, ::2] - track.steps[rows, ::2].mean(axis=0)
    asked = track.commands[rows - shifts[:, None]]
    agreement = (asked * moved).mean(axis=1) / (asked.std(axis=1) * moved.std(axis=0) + 1e-9)
    response = max(float(shifts[agreement.sum(axis=1).argmax()]), 1) * track.dt
    guess = {"delay": response / 2, "lag": response / 2}
    speed, turn = np.abs(track.commands[track.rows]).max(axis=0) > 1e-3
    guess |= {"gain": 1.0, "veer": 0.0, "sideslip": 0.0} if speed else {}
    return guess | ({"turn_gain": 1.0} if turn else {})


def _unclipped(values: dict[str, float], limit: dict[str, float]) -> dict[str, float]:
    """A fit without a cap explains it by a low gain, which is a poor start for the fit with one."""
    gains = {"max_speed": "gain", "max_turn_rate": "turn_gain", "max_wheel_speed": "gain"}
    return {gains[name]: max(values[gains[name]], 1.0) for name in limit if name in gains}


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


def _standard_errors(fit: _Fit) -> Array:
    """The sandwich estimate over whole windows, since errors within one are far from independent."""
    length, windows, _ = fit.errors.shape
    sizes = np.linalg.norm(fit.jacobian, axis=0) + 1e-30
    jacobian = fit.jacobian / sizes
    pulls = fit.errors * (1 + fit.errors**2) ** 0.25  # scaled as scipy scales the Jacobian for this loss
    scores = np.einsum("twcp,twc->wp", jacobian.reshape(length, windows, 3, -1), pulls)
    inverse = np.linalg.inv(jacobian.T @ jacobian + 1e-12 * np.eye(len(sizes)))
    sandwich = ((scores @ inverse) ** 2).sum(axis=0) * windows / max(windows - len(sizes), 1)
    # With few windows, or none that moves a parameter, the sandwich is too hopeful.
    plain = inverse.diagonal() * max(np.mean(pulls**2), 1e-2)
    return np.sqrt(np.maximum(sandwich, plain)) / sizes


def _verdict(name: str, value: float, error: float | None) -> Json:
    parameter = _PARAMETERS[name]
    fitted = error is not None and value < UNLIMITED
    return {
        "name": name,
        "unit": parameter.unit,
        "value": value if fitted else None,
        "standard_error": error,
        "determined": error is not None and error <= max(parameter.vague, abs(value) / 4),
    }
