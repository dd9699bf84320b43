"""Which legs are whose.

A leg swings at up to twice its walker's speed, and at times backwards. The point between two moves steadily.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from scout_learn.core.rows import Items
from scout_learn.core.sensing.legs import Legs
from scout_learn.core.types import Array

_CHOICE = 4  # the nearest legs, among which a walker's are sought
_PAIRS = np.array(list(combinations_with_replacement(range(_CHOICE), 2))).T
_ALONE = _PAIRS[0] == _PAIRS[1]
_PAIR_NOISE = 0.04  # m by which the point between two legs strays from the body
_STANCE, _STANCE_DOUBT = 0.1, 0.06  # m from the body to the side, and its deviation
_STEP, _SWING = 0.075, 0.13  # m, and s of walking: the deviation of a leg ahead of the body
_BEHIND = 0.05  # m by which the body lies beyond a leg that hides the other, on average
_HIDDEN, _UNPROVEN, _WORST = 1.0, 0.8, 5.0  # costs, as negative log-likelihoods


@dataclass
class Walkers(Items):
    """Those who are expected, each in its own robot's frame. Places and velocities are x + iy."""

    place: Array
    velocity: Array  # over the ground
    place_variance: Array
    velocity_variance: Array
    proven: Array  # it counts as a mover

    def carried(self, turn: Array, shift: Array, dt: Array) -> "Walkers":
        """Seen from other poses (see `change_of_frame`), each robot's `dt` later."""
        turn = turn.take(self.robot)
        velocity = self.velocity * turn
        place = self.place * turn + shift.take(self.robot) + velocity * dt.take(self.robot)
        return Walkers(self.robot, place, velocity, self.place_variance, self.velocity_variance, self.proven)


class Sightings(NamedTuple):
    walker: Array  # (S,) those who were found
    legs: Array  # (2, S) the same twice, where one is hidden
    surprise: Array  # (S,) from the place expected to the one seen
    variance: Array  # (S,) of that sighting
    rival: Array  # (walkers,) for one who was not found, who has the nearest leg; else -1


def find(walkers: Walkers, legs: Legs) -> Sightings:
    """Each takes the one or two legs that fit it best, unless they fit another better."""
    first, end = np.searchsorted(legs.robot, [walkers.robot, walkers.robot + 1])
    own, rows = first[:, None] + np.arange(max((end - first).max(), _CHOICE)), np.arange(len(first))
    apart = np.where(own < end[:, None], legs.place.take(own, mode="clip") - walkers.place[:, None], 1e3)
    nearest = rows, np.abs(apart).argsort(axis=1)[:, :_CHOICE].T
    wanted = np.minimum(own[nearest], len(legs.robot) - 1)[_PAIRS]  # (2, pairs, walkers)
    surprise, variance, costs = _fit(walkers, *apart[nearest][_PAIRS])

    chosen, owner = np.full(len(rows), -1), np.full(len(legs.robot), -1)
    for _ in range(2):
        best = costs.argmin(axis=0)
        cost, pair, least = costs[best, rows], wanted[:, best, rows], np.full(len(owner), 1e9)
        np.minimum.at(least, pair.ravel(), np.concatenate([cost, cost]))
        won = (least[pair] == cost).all(axis=0)
        chosen[won], owner[pair[:, won]] = best[won], rows[won]
        if not np.count_nonzero(~won & (cost < np.inf)):
            break
        costs[(owner[wanted] >= 0).any(axis=0) | won] = np.inf
    found = np.flatnonzero(chosen >= 0)
    pair, rival = chosen[found], np.where(chosen < 0, owner[wanted[0, 0]], -1)
    return Sightings(found, wanted[:, pair, found], surprise[pair, found], variance[pair, found], rival)


def _fit(walkers: Walkers, one: Array, other: Array) -> tuple[Array, Array, Array]:
    """For pairs of legs (pairs, walkers) as seen from each walker: its body, the variance, and the cost."""
    alone, doubt, speed = _ALONE[:, None], walkers.velocity_variance, np.abs(walkers.velocity)
    ahead = _STEP**2 + _SWING**2 * (speed * speed + 2 * doubt)
    aside = _STANCE_DOUBT**2 + _SWING**2 * doubt
    body = (one + other) / 2 + alone * (_BEHIND * walkers.place / np.abs(walkers.place))
    half = (one - other) * (np.exp(-1j * np.angle(walkers.velocity)) / 2)
    variance = np.where(alone, (ahead + _STANCE**2) / 2, _PAIR_NOISE**2)
    spread = variance + walkers.place_variance
    stance = half.real**2 / ahead + np.maximum(np.abs(half.imag) - _STANCE, 0) ** 2 / aside
    costs = (np.abs(body) ** 2 / spread + stance) / 2 + alone * _HIDDEN
    costs[costs > _WORST] = np.inf
    return body, variance, costs + np.log(spread) + _UNPROVEN * ~walkers.proven
