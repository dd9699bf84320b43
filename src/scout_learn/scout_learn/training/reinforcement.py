"""Trial and error after imitation, where things stand close together.

The expert chooses by a map that the policy lacks, so its pupil wavers wherever the scan leaves the best way
open. Here it learns which way pays on what it can see. Among people, contacts are too rare to learn from, so
what it does there, and at the goal, is held as it was taught.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from scout_learn.core.models.features import Observation
from scout_learn.core.models.network import Network, softmax
from scout_learn.core.types import Array, Progress, silent
from scout_learn.learn.network import Trainer
from scout_learn.training.course import Course, Pupil
from scout_learn.training.exploration import Tries, explore
from scout_learn.training.practice import Practice
from scout_learn.workers import Task, in_order

_DISCOUNT = 0.97  # for each try
_TRACE, _CRITICS_TRACE = 0.5, 0.9  # λ of the advantages, and of the returns that the critic learns
_CLIP = 0.2  # share by which one round may change the odds of a try
_RATE, _CRITICS_RATE, _PASSES = 1e-4, 5e-4, 2
_CURIOSITY = 1.3  # the temperature of its odds while it tries
_CRITIC = 64, 64
_PULL = np.array([0.03, 0.6], np.float32)  # on a tried row and on a held one, in deviations of advantage
_AT_THE_GOAL = 1.2  # m


def reinforced(
    network: Network, taught: Course, tried: Course, rounds: int, seed: int, workers: int, progress: Progress
) -> Network:
    """`network` was `taught` one course, and goes on to find its own way through the other."""
    pupil, rng, critic = taught.pupil, np.random.default_rng([seed, 1]), None
    tasks: list[Task] = [partial(_rows_to_hold, pupil, network, *batch) for batch in taught.batches(rng)]
    held = np.concatenate(in_order(tasks, workers, "", silent))
    network = first = _tempered(network, _CURIOSITY)
    trainer = None
    for index in range(rounds):
        progress("Trial and error", index / rounds)
        tasks = [partial(explore, *batch, pupil.policy(network)) for batch in tried.batches(rng)]
        seen, *columns = zip(*in_order(tasks, workers, "", silent), strict=True)
        tries = Tries(Observation.joined(seen), *map(np.concatenate, columns))
        with threadpool_limits(1):
            inputs, chosen = pupil.with_mirror_image(tries.seen, tries.chosen)
            known = np.hstack([inputs[: len(tries.hints)], tries.hints], dtype=np.float32)
            critic = critic or _Critic(known, tries, rng)
            lead = np.resize(critic.advantages(known, tries), len(inputs))
            before = (softmax(network.predict(inputs)) * chosen).sum(axis=1)
            own = np.column_stack([chosen.argmax(axis=1), before, lead])

            inputs = np.vstack([inputs, rng.permutation(held)[: len(own) // 2]])
            own = np.pad(own, ((0, len(inputs) - len(own)), (0, 0)))
            targets = np.hstack([softmax(first.predict(inputs)), own], dtype=np.float32)
            trainer = trainer or Trainer(inputs, targets, network, _proximal_gradient, rng)
            rate = _RATE * (1 - index / rounds)
            network = trainer.fit(inputs, targets, _PASSES, batch=1536, rate=rate, final_rate=rate).network()
    progress("Trial and error", 1)
    return _tempered(network, 1 / _CURIOSITY)


def _tempered(network: Network, temperature: float) -> Network:
    *others, (weights, bias) = network.layers
    return Network((*others, (weights / temperature, bias / temperature)))


def _proximal_gradient(odds: Array, targets: Array) -> Array:
    """PPO's (Schulman et al., 2017), and a pull back to what was taught.

    A target is the odds as taught; then the class tried, its odds and its advantage, or zeros if it is held.
    """
    taught, (chosen, before, lead), rows = targets[:, :-3], targets[:, -3:].T, np.arange(len(odds))
    chosen = chosen.astype(np.intp)
    ratio = odds[rows, chosen] / np.maximum(before, np.float32(1e-12))
    weight = lead * np.minimum(ratio, 3) * ((ratio - 1) * np.sign(lead) < _CLIP)
    gradient = odds * weight[:, None] + (odds - taught) * _PULL[np.where(before, 0, 1), None]
    gradient[rows, chosen] -= weight
    return gradient


def _rows_to_hold(pupil: Pupil, network: Network, practice: Practice, seeds: Sequence[int]) -> Array:
    seen, labels = practice.demonstrate(seeds, pupil.policy(network), noise=0)
    rows = np.isfinite(seen.movers[:, 0, 0]) | (np.hypot(*seen.goal.T) < _AT_THE_GOAL)
    inputs, _ = pupil.with_mirror_image(seen, labels)
    return inputs[np.resize(rows, len(inputs))]


class _Critic:
    """Foretells the rewards to come, so that a try is judged by what it changed."""

    def __init__(self, known: Array, tries: Tries, rng: np.random.Generator) -> None:
        returns = _summed(tries.reward, _DISCOUNT, tries.last)[:, None]
        self._trainer = Trainer(known, returns, _CRITIC, "squared", rng, weight_decay=0.5)
        self._trainer.fit(known, returns, _PASSES, rate=2 * _CRITICS_RATE, final_rate=_CRITICS_RATE)

    def advantages(self, known: Array, tries: Tries) -> Array:
        """(N,) in deviations, by generalised advantage estimation. It then learns from these tries."""
        value = self._trainer.network().predict(known)[:, 0]
        # An episode that was cut short would have gone on as it was.
        then = np.where(tries.last, value * ~tries.final, np.roll(value, -1))
        surprise = tries.reward + _DISCOUNT * then - value
        returns = value + _summed(surprise, _DISCOUNT * _CRITICS_TRACE, tries.last)
        self._trainer.fit(known, returns[:, None], _PASSES, rate=_CRITICS_RATE, final_rate=_CRITICS_RATE)
        lead = _summed(surprise, _DISCOUNT * _TRACE, tries.last)
        return (lead - lead.mean()) / (lead.std() + np.float32(1e-6))


def _summed(values: Array, decay: float, last: Array) -> Array:
    """Each value, plus those after it in its episode, ever less."""
    sums, total = np.empty(len(values), np.float32), 0.0
    for row in reversed(range(len(values))):
        sums[row] = total = values[row] + (0 if last[row] else decay * total)
    return sums
