"""The learned dynamics models. Each builds on the physical one, which keeps it sensible far from the data."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from scout_learn.core.models.dynamics import Dynamics, on_circle, pose_inputs
from scout_learn.core.models.network import Model
from scout_learn.core.types import Array
from scout_learn.learn.dynamics.rollouts import predicted_steps
from scout_learn.learn.dynamics.tracks import Track
from scout_learn.learn.estimators import cross_validate, fit_network, in_runs
from scout_learn.learn.linear import spread
from scout_learn.learn.lwlr import local_model

_MOST_ROWS, _RUN = 10_000, 50  # a long log is sampled in runs of consecutive rows
_NEIGHBOURHOODS = ((32, 0.2), (64, 0.1), (128, 0.05))  # neighbours, and the ridge they need
_UNSEEN = 0.15  # share of the largest command, by which a command differs from any in the log
_MIRROR_DISTANCE = 0.3  # how much farther a mirror image lies than real driving, in inputs' spreads


class Residuals:
    """A track's driven rows: the commands that led to each, and what the physical model misses there."""

    def __init__(self, physical: Dynamics, track: Track) -> None:
        speed, turn_rate = np.abs(track.commands[track.rows]).max(axis=0).tolist()
        self._physical, self._track = replace(physical, commanded=(speed, turn_rate)), track
        history = track.commands[track.rows[:, None] + np.arange(-physical.memory, 1)]
        inputs = physical.history_inputs(history.transpose(0, 2, 1))
        kept = in_runs(np.flatnonzero(inputs.any(axis=1)), _MOST_ROWS, _RUN)
        self._rows, self._inputs = track.rows[kept], inputs[kept]
        self._steps = predicted_steps(physical, track, self._rows)
        self._misses = track.steps[self._rows] - self._steps
        self._smoothed = self._smooth(self._misses, 0.15)  # a pose's noise cancels between its two steps

    def lwlr_change(self) -> Dynamics:
        choice = cross_validate(_local, _NEIGHBOURHOODS, self._inputs, self._smoothed, 1000, _RUN)
        model = _local(self._inputs, self._smoothed, choice)
        # Refitting to what is left wins back the detail that smoothing took. It is clipped, so that a stall
        # or a tracking fault, which the commands do not foretell, does not bias the usual case.
        for _ in range(2):
            fitted = model.predict(self._inputs)
            left = self._smooth(self._misses - fitted, 0.2)
            bound = 3 * np.median(np.abs(left), axis=0)
            model = _local(self._inputs, fitted + left.clip(-bound, bound), choice)
        return replace(self._physical, name="lwlr-change", model=model)

    def lwlr_next(self) -> Dynamics:
        inputs = pose_inputs(self._track.poses[self._rows], self._steps)
        targets = on_circle(self._track.poses[self._rows + 1])
        neighbors = cross_validate(_local_poses, (32, 64, 128), inputs, targets, queries=300)
        model = _local_poses(inputs, targets, neighbors)
        return replace(self._physical, name="lwlr-next", model=model, next_state=True)

    def network(self, rng: np.random.Generator) -> Dynamics:
        inputs, targets = _mirrored(self._inputs, self._smooth(self._misses, 0.07))
        unseen = _unseen_commands(inputs, rng)  # there, it is taught to leave the physical model alone
        inputs, targets = np.vstack([inputs, unseen]), np.vstack([targets, np.zeros((len(unseen), 3))])
        model = fit_network(inputs, targets, rng, (32, 32), batch=128, weight_decay=0.1)
        return replace(self._physical, name="network", model=model)

    def _smooth(self, values: Array, seconds: float) -> Array:
        return gaussian_filter1d(values, seconds / self._track.dt, axis=0)


def _mirrored(inputs: Array, targets: Array) -> tuple[Array, Array]:
    """Add each row with left and right swapped, so that a turn seen one way is known the other way too."""
    spans = inputs.shape[1] // 2
    images = np.column_stack([inputs[:, :spans], -inputs[:, spans:-1], np.ones(len(inputs))])
    return np.vstack([inputs, images]), np.vstack([targets, targets * [1, -1, -1]])


def _unseen_commands(inputs: Array, rng: np.random.Generator) -> Array:
    """Changes from one random command to another, as history inputs, that lie far from all real ones."""
    count, spans = len(inputs) // 4 + 200, inputs.shape[1] // 2
    real = inputs[:, :-1]
    reach = np.maximum(np.abs(real).reshape(-1, 2, spans).max(axis=(0, 2)), 0.1)[:, None]
    new, old = reach * rng.laplace(0, 0.7, (2, count, 2, 1)) * (rng.random((2, count, 2, 1)) < 0.7)
    made_up = np.where(np.arange(spans) < rng.integers(1, 3 * spans, (count, 1, 1)), new, old).reshape(
        count, -1
    )
    units = np.repeat(reach, spans) * np.sqrt(spans)
    gaps, _ = KDTree(real / units).query(made_up / units, eps=1, distance_upper_bound=_UNSEEN)
    return np.column_stack([made_up, np.zeros(count)])[gaps == np.inf]


def _local(inputs: Array, targets: Array, neighbourhood: tuple[int, float]) -> Model:
    inputs, targets = _mirrored(inputs, targets)
    spans = inputs.shape[1] // 2
    # The newest and the oldest commands have the least say in a step.
    say = np.interp(np.linspace(0, 1, spans), [0, 0.2, 0.6, 1], [0.5, 1, 1, 0.5])
    units = np.append(spread(inputs[:, :-1]) / np.tile(say, 2), 1 / _MIRROR_DISTANCE)
    return local_model(inputs, targets, *neighbourhood, units, global_ridge=0.01)


def _local_poses(inputs: Array, targets: Array, neighbors: int) -> Model:
    """The global model passes on the first four inputs, which are the physical model's next pose."""
    units = spread(inputs) * [3, 3, 1, 1, 0.5, 0.5]
    model = local_model(inputs, targets - inputs[:, :4], neighbors, 0.3, units, global_ridge=1e9)
    return replace(model, linear=np.vstack([np.diag(model.scale), model.centre])[:, :4] + model.linear)
