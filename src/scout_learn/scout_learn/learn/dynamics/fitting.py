"""The candidate dynamics models, and the driving that they are fitted to and tested on."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.models.dynamics import Dynamics
from scout_learn.core.records import Motion
from scout_learn.core.types import Json, Progress
from scout_learn.learn.choice import choose
from scout_learn.learn.dynamics.rollouts import losses
from scout_learn.learn.dynamics.tracks import Track, natural_dt, resample
from scout_learn.learn.splits import split_by_time

_LEAST_DRIVING = 2.0  # s
_FEWEST_ROLLOUTS = 10  # that do not overlap, to compare models on


def split_tracks(learnt_from: list[Motion], tested_on: list[Motion]) -> tuple[Track, Track]:
    train = resample(learnt_from, natural_dt(learnt_from))
    if tested_on:
        test = resample(tested_on, train.dt)
    else:
        held = split_by_time(np.cumsum(np.append(False, train.usable)))
        if min(train.only(side[1:]).driven_seconds for side in held) < _LEAST_DRIVING:
            # The robot stood still at one end of the log, and standing still tests nothing.
            held = split_by_time(np.cumsum(np.append(False, train.driven)))
        train, test = (train.only(side[1:]) for side in held)
    second = round(1 / train.dt)
    if (
        train.driven_seconds < _LEAST_DRIVING
        or not test.driven_seconds
        or not len(test.spans(second, second))
    ):
        raise ScoutError(
            f"only {train.driven_seconds:.1f} s of driving with poses to learn from and "
            f"{test.driven_seconds:.1f} s to test on; record a longer drive"
        )
    return train, test


def fit_models(train: Track, family: str, seed: int, progress: Progress) -> tuple[list[Dynamics], list[Json]]:
    """The models, simplest first, and the physical one's parameters."""
    from scout_learn.learn.dynamics.identification import identify
    from scout_learn.learn.dynamics.unexplained import fit_unexplained

    progress("Fitting dynamics", 0)
    physics, parameters, plausible = identify(train)
    physical = Dynamics("physical", train.dt, physics, plausible=plausible)
    models = [Dynamics("ideal", train.dt), replace(physical, unexplained=fit_unexplained(physical, train))]
    progress("Fitting dynamics", 0.5)
    models += _learned(models[-1], train, family, seed)
    progress("Fitting dynamics", 1)
    return models, parameters


def choose_model(models: list[Dynamics], train: Track, seed: int) -> Dynamics:
    """Of `fit_models`' models. The learned ones are fitted again without the last of the training time."""
    held = split_by_time(np.cumsum(train.driven))
    known, asked = (train.only(side) for side in held)
    lengths = [round(seconds / train.dt) for seconds in (5, 1)]
    enough = [length for length in lengths if len(asked.spans(length, length)) >= _FEWEST_ROLLOUTS]
    if not enough:  # nothing could show a learned model to be better, and the physical one needs no proof
        return models[1]
    rivals = [*models[:2], *_learned(models[1], known, "best", seed)]
    starts = asked.spans(enough[0], lengths[-1])
    name = choose({rival.name: losses(rival, asked, starts, enough[0]) for rival in rivals})
    return next(model for model in models if model.name == name)


def _learned(physical: Dynamics, track: Track, family: str, seed: int) -> list[Dynamics]:
    from scout_learn.learn.dynamics.residuals import Residuals

    residuals = Residuals(physical, track)
    learners: dict[str, Callable[[], Dynamics]] = {
        "lwlr-change": residuals.lwlr_change,
        "lwlr-next": residuals.lwlr_next,
        "network": lambda: residuals.network(np.random.default_rng(seed)),
    }
    return [learn() for name, learn in learners.items() if family in ("best", name)]
