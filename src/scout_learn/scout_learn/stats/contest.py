"""What a comparison is made of, and the evidence between A and one challenger."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array
from scout_learn.stats import sequential
from scout_learn.stats.gaps import Gap, Sample, fixed_gap, sequential_gap, shared

TieBreak = Literal["time", "interventions"]


@dataclass(frozen=True, kw_only=True)
class Rule(BaseSettings):
    """What makes a winner. Fix it before looking at the scores."""

    alpha: float = setting(0.05, "a winner needs p below this", low=1e-6, high=0.5)
    min_effect: float = setting(0.05, "smallest gap that matters; for rates, 0.05 is five points", low=0)
    collision_margin: float = setting(
        0.01,
        "a winner's excess of collisions must be shown to be under this; 0.01 is one point",
        low=0,
        high=1,
    )


class Candidate(NamedTuple):
    name: str
    scores: Array  # one for each independent unit
    collisions: Array | None = None  # the share in each unit, NaN if unknown; also of units with no score
    costs: Array | None = None  # each unit's value of the tie-break, NaN if it has none
    routes: Array | None = None  # whole numbers that pair the units; without them, the order does

    @property
    def collided(self) -> Array:
        """The collisions that are known of."""
        return np.zeros(len(self.scores)) if self.collisions is None else np.nan_to_num(self.collisions)

    @property
    def knows_collisions(self) -> bool:
        return self.collisions is not None and not np.isnan(self.collisions).all()


class Design(NamedTuple):
    """How the scores were gathered, and what was settled beforehand."""

    unit: Literal["seed", "episode", "world", "run"] = "seed"
    paired: bool = False
    rates: bool = False  # the scores are success rates
    lower_is_better: bool = False
    sequential: bool = False  # the verdict may be looked at after every unit
    tie_break: TieBreak | None = None  # decides where success is level


class Contest(NamedTuple):
    letter: str  # the challenger's
    score: Gap
    collisions: Gap | None
    cost: Gap | None


def measure(a: Candidate, b: Candidate, letter: str, design: Design, rng: np.random.Generator) -> Contest:
    def gap(first: Array, second: Array, rates: bool, paired: bool = design.paired) -> Gap | None:
        samples = shared(_sample(a, first, paired), _sample(b, second, paired))
        if not len(samples[0].values):
            return None
        if design.sequential:
            return sequential_gap(*samples, rates)
        return fixed_gap(*samples, rates and design.unit != "seed", rng)

    score, collisions, cost = gap(a.scores, b.scores, design.rates), None, None
    if score is None:
        raise ScoutError(
            f"{a.name} and {b.name} share no route; drive the same ones, or leave out the routes"
        )
    if a.knows_collisions or b.knows_collisions:
        # Every collision counts, so they are paired only where that leaves none out.
        matched = a.routes is None and len(a.collided) == len(b.collided) == len(a.scores)
        if design.sequential:
            collisions = _sequential_excess(a.collided, b.collided)
        else:
            collisions = gap(a.collided, b.collided, True, design.paired and matched)
    if a.costs is not None and b.costs is not None:
        cost = gap(a.costs, b.costs, False)
    return Contest(letter, score, collisions, cost)


def _sample(side: Candidate, values: Array, paired: bool) -> Sample:
    if not paired:
        return Sample(values, np.zeros(len(values), int))
    return Sample(values, np.arange(len(values)) if side.routes is None else side.routes)


def _sequential_excess(a: Array, b: Array) -> Gap:
    """From each side's own interval, since a collision cannot wait for a partner."""
    (a_low, a_high), (b_low, b_high) = sequential.interval(a), sequential.interval(b)
    paired = sequential_gap(*shared(*(Sample(side, np.zeros(len(side), int)) for side in (a, b))), True)
    means = float(a.mean()), float(b.mean())
    return Gap(means, (len(a), len(b)), paired.p_value, b_low - a_high, b_high - a_low)
