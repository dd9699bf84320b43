"""Recorded people as a world. They never saw the robot, so they never give way."""

import math
from collections.abc import Sequence

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot
from scout_learn.core.types import Array
from scout_learn.sim.worlds.scenario import Person, Scenario, Split, scenario_rng, time_allowed, walls_round

_SHORTEST = 6.0  # m from start to goal
_HEAD_START, _HEAD_START_TIME = 1.5, 2.0  # m that everyone keeps from the start, and for how many s
_TRIES = 1000


class RecordedCrowd:
    """The robot goes where someone went, when someone else came. A track is rows of time, x and y."""

    def __init__(self, name: str, tracks: Sequence[Array], robot: Robot) -> None:
        self._name, self._tracks, self._robot = name, tracks, robot
        self._spans = np.array([track[[0, -1], 0] for track in tracks])
        # People are first and last seen at the picture's edge, where others appear without warning.
        ways = [track[[len(track) // 10, -1 - len(track) // 10], 1:] for track in tracks]
        self._ways = [way for way in ways if math.dist(*way) > _SHORTEST]
        if not self._ways:
            raise ScoutError(f"{name}: nobody walks far enough to show a way of {_SHORTEST:g} m; give metres")
        places, margin = np.vstack(tracks)[:, 1:], max(1.0, robot.radius + 0.5)
        self._room = np.array([places.min(axis=0) - margin, places.max(axis=0) + margin])

    def scenario(self, seed: int, split: Split = "test") -> Scenario:
        if split != "test":
            raise ScoutError(
                f"{self._name}: recorded people are kept for tests; train among made-up ones, with --people"
            )
        rng = scenario_rng(seed, split)
        for _ in range(_TRIES):
            (start, goal), moment = self._ways[rng.integers(len(self._ways))], rng.choice(self._spans[:, 0])
            early = np.vstack(self._during(moment, _HEAD_START_TIME))
            early = early[np.abs(early[:, 0] - moment - _HEAD_START_TIME / 2) < _HEAD_START_TIME / 2 + 0.01]
            if np.hypot(*(early[:, 1:] - start).T).min() > _HEAD_START:
                break
        else:
            raise ScoutError(f"{self._name}: is too crowded for a robot to start anywhere; give another file")
        limit = time_allowed(math.dist(start, goal), self._robot.max_speed)
        people = tuple(
            Person(
                np.pad(track[:, 1:], ((0, 0), (0, 1))),
                spacing=track[1, 0] - track[0, 0],
                clock=moment - track[0, 0],
                gives_way=False,
                returns=False,
            )
            for track in self._during(moment, 3 * limit)  # a slow policy is given longer
        )
        pose = np.append(start, math.atan2(goal[1] - start[1], goal[0] - start[0]))
        return Scenario(seed, pose, goal, limit, self._room, walls_round(self._room), people=people)

    def _during(self, moment: float, seconds: float) -> list[Array]:
        there = (self._spans[:, 1] > moment) & (self._spans[:, 0] < moment + seconds)
        return [self._tracks[index] for index in np.flatnonzero(there).tolist()]
