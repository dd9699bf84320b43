"""Scores for a policy that takes no goal, and so reaches one only by chance."""

import numpy as np

from scout_learn.core.models.policy import LearnedPolicy
from scout_learn.core.types import Array, Json
from scout_learn.stats.intervals import group_means, mean_interval

_STUCK_WITHIN, _STUCK_FOR = 0.1, 5.0  # m and s


def columns(episodes: Array, poses: Array, period: float) -> Json:
    """Each episode's `distance` in m and time `stuck` in s, from each step's episode and pose."""
    order = np.argsort(episodes, kind="stable")
    paths = np.split(poses[order, 0] + 1j * poses[order, 1], np.bincount(episodes).cumsum()[:-1])
    steps = max(round(_STUCK_FOR / period), 1)

    def stuck(path: Array) -> float:
        stayed = np.abs(path[steps:] - path[:-steps]) < _STUCK_WITHIN
        return period * np.count_nonzero(np.convolve(stayed, np.ones(steps))) if stayed.any() else 0.0

    return {
        "distance": [round(float(np.abs(np.diff(path)).sum()), 4) for path in paths],
        "stuck": [round(stuck(path), 4) for path in paths],
    }


def summary(runs: Json, layouts: list[int], policy: LearnedPolicy, period: float) -> Json:
    """Contact ends an episode, so its distance was driven without any."""
    held_out = policy.provenance.get("test", {})
    return {
        "distance": mean_interval(group_means(np.array(runs["distance"]), np.array(layouts))[1]),
        "stuck_share": sum(runs["stuck"]) / (period * max(sum(runs["steps"]), 1)),
        "likeness": {axis: held_out.get(axis, {}).get("r2") for axis in ("linear", "angular")},
    }
