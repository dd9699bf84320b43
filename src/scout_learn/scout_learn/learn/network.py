"""Mini-batch training of dense networks.

scikit-learn's networks take no soft class labels, which cloning a policy needs, so this one loop serves
every network in Scout.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.models.network import NEAR_TIE, Network, softmax
from scout_learn.core.types import Array

# A function gets class probabilities and targets, and gives the gradient in the logits.
Loss = Literal["squared", "softmax", "regret"] | Callable[[Array, Array], Array]
_LEAST_SCALE = 0.1
_CAUTION = 2.0  # for each unit of regret expected, beside the cross-entropy


class Trainer:
    """Holds the weights and the optimiser's state, so that training can go on with more data.

    Targets are (N, outputs): values for the squared loss, class probabilities for softmax, and for regret
    what each class loses against the best. That loss is softmax's, towards the classes that lose least, plus
    the regret expected: where the inputs leave the best open, it picks what is never bad.

    Inputs, and squared-loss targets, are standardised on the first data seen; `network()` folds that in.
    `start` gives the hidden layers' widths, or a softmax network to go on from.
    """

    def __init__(
        self,
        inputs: Array,
        targets: Array,
        start: Sequence[int] | Network,
        loss: Loss,
        rng: np.random.Generator,
        *,
        optimiser: Literal["adam", "sgd"] = "adam",
        standardise: bool = True,
        weight_decay: float = 0.0,
    ) -> None:
        self._loss, self._rng, self._optimiser, self._decay = loss, rng, optimiser, weight_decay
        self._input_mean, self._input_scale = _moments(inputs, standardise)
        if isinstance(start, Network):  # an input that these rows hardly vary must not be relearnt from them
            self._input_scale = np.maximum(self._input_scale, _LEAST_SCALE)
        self._target_mean, self._target_scale = _moments(targets, standardise and loss == "squared")
        if isinstance(start, Network):
            shapes = [weights.shape for weights, _ in start.layers]
        else:
            shapes = list(pairwise([inputs.shape[1], *start, targets.shape[1]]))
        # One flat buffer for all layers makes the optimiser's step a few array operations.
        self._weights, self._gradient, self._momentum, self._variance = np.zeros(
            (4, sum((rows + 1) * columns for rows, columns in shapes)), np.float32
        )
        self._layers, self._layer_gradients = _views(self._weights, shapes), _views(self._gradient, shapes)
        self._steps = 0
        if isinstance(start, Network):
            self._take_weights(start)
        else:
            for weights, _ in self._layers[:-1]:
                weights[:] = rng.normal(0, math.sqrt(2 / len(weights)), weights.shape)

    def fit(
        self,
        inputs: Array,
        targets: Array,
        epochs: float,
        *,
        batch: int = 256,
        rate: float = 2e-3,
        final_rate: float | None = None,
    ) -> "Trainer":
        """Shuffled passes over the data. The rate falls linearly to `final_rate`, by default to nothing."""
        passes = [self._rng.permutation(len(inputs)) for _ in range(math.ceil(epochs))]
        order = np.concatenate(passes)[: math.ceil(epochs * len(inputs))]
        batch = min(batch, len(inputs))
        starts = range(0, len(order), batch)
        with np.errstate(over="ignore", invalid="ignore"):
            for start, now in zip(
                starts, np.linspace(rate, final_rate or 0, len(starts), False), strict=True
            ):
                rows = order[start : start + batch]
                x = ((inputs[rows] - self._input_mean) / self._input_scale).astype(np.float32, copy=False)
                y = ((targets[rows] - self._target_mean) / self._target_scale).astype(np.float32, copy=False)
                self._backpropagate(x, y)
                self._descend(float(now))
        if not np.isfinite(self._weights).all():
            raise ScoutError(f"training diverged at a learning rate of {rate:g}; lower it")
        return self

    def network(self) -> Network:
        """The weights as they are now, for raw inputs. Softmax networks give logits."""
        layers = [(weights.copy(), bias.copy()) for weights, bias in self._layers]
        weights, bias = layers[0]
        weights = weights / self._input_scale[:, None]
        layers[0] = weights, bias - self._input_mean @ weights
        if self._loss == "squared":
            weights, bias = layers[-1]
            layers[-1] = weights * self._target_scale, bias * self._target_scale + self._target_mean
        return Network(tuple(layers))

    def _take_weights(self, network: Network) -> None:
        for (weights, bias), given in zip(self._layers, network.layers, strict=True):
            weights[:], bias[:] = given
        weights, bias = self._layers[0]
        bias += self._input_mean @ weights
        weights *= self._input_scale[:, None]

    def _backpropagate(self, inputs: Array, targets: Array) -> None:
        activations = [inputs]
        for index, (weights, bias) in enumerate(self._layers, start=1):
            output = activations[-1] @ weights
            output += bias
            activations.append(np.maximum(output, 0, out=output) if index < len(self._layers) else output)
        output = activations.pop()
        if self._loss != "squared":  # the floor keeps denormal numbers, which are slow, out of the products
            output = np.maximum(softmax(output), 1e-12)
        if self._loss == "regret":
            excess = targets - np.einsum("nc,nc->n", output, targets)[:, None]
            targets = (
                softmax(np.maximum(targets / np.float32(-NEAR_TIE), -30))
                - np.float32(_CAUTION) * output * excess
            )
        error = self._loss(output, targets) if callable(self._loss) else output - targets
        error = error / np.float32(len(inputs))
        for index in reversed(range(len(self._layers))):
            weights_gradient, bias_gradient = self._layer_gradients[index]
            np.matmul(activations[index].T, error, out=weights_gradient)
            error.sum(axis=0, out=bias_gradient)
            if index:
                error = error @ self._layers[index][0].T
                error *= activations[index] > 0

    def _descend(self, rate: float) -> None:
        step = self._gradient
        if self._optimiser == "adam":
            self._steps += 1
            step += 1e-12  # a dead unit's moments would otherwise decay into denormal numbers
            self._momentum += 0.1 * (step - self._momentum)
            self._variance += 0.01 * (step * step - self._variance)
            correction = math.sqrt(1 - 0.99**self._steps) / (1 - 0.9**self._steps)
            step = correction * self._momentum / (np.sqrt(self._variance) + 1e-8)
        if self._decay:
            self._weights *= 1 - rate * self._decay
        self._weights -= rate * step


def _moments(values: Array, standardise: bool) -> tuple[Array, Array]:
    """Each column's mean and scale, in float64 only if the values are. A constant column is left unscaled."""
    dtype = np.float64 if values.dtype == np.float64 else np.float32
    if not standardise:
        return np.zeros(values.shape[1], dtype), np.ones(values.shape[1], dtype)
    sample = values[:: max(len(values) // 50_000, 1)].astype(np.float64)
    mean, scale = sample.mean(axis=0), sample.std(axis=0)
    return mean.astype(dtype), np.where(scale > 1e-9 * np.abs(mean) + 1e-12, scale, 1).astype(dtype)


def _views(flat: Array, shapes: list[tuple[int, int]]) -> list[tuple[Array, Array]]:
    ends = np.cumsum([(rows + 1) * columns for rows, columns in shapes])
    blocks = [
        part.reshape(-1, columns)
        for part, (_, columns) in zip(np.split(flat, ends[:-1]), shapes, strict=True)
    ]
    return [(block[:-1], block[-1]) for block in blocks]
