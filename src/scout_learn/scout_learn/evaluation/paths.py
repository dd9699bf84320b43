"""Where the robots and the people went, kept so that a page can play the first failures."""

from collections.abc import Iterator

import numpy as np

from scout_learn.core.types import Array, Json
from scout_learn.evaluation.results import FAILURES_KEPT
from scout_learn.sim.rollout import Scorekeeper
from scout_learn.sim.simulator import Outcome, Simulator

_PATH_POINTS = 80
_TURN_AS_TRAVEL = 0.2  # m for each radian, so that a turn on the spot gets points too
_GLANCE = 0.5  # s between looks at the people
_MOST_GLANCES = 60  # kept of an episode
_NEARBY = 10.0  # m from the robot's path; a building holds many more people than matter


class PathKeeper(Scorekeeper):
    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self._poses = [(simulator.episodes, simulator.pose)]
        self._glances = [(0, simulator.episodes, simulator.people())]
        self._last_glances: list[tuple[int, Array, Array]] = []
        self._steps_a_glance = max(round(_GLANCE / simulator.robot.period), 1)

    def record(self, commands: Array, reasons: Array | None = None, spent: Array | None = None) -> None:
        super().record(commands, reasons, spent)
        simulator = self._simulator
        self._poses.append((simulator.episodes, simulator.pose))
        if (failed := simulator.outcome > Outcome.SUCCESS).any():
            self._last_glances.append(
                (simulator.ticks, simulator.episodes[failed], simulator.people()[failed])
            )
        if simulator.ticks % self._steps_a_glance == 0:
            self._glances.append((simulator.ticks, simulator.episodes[~failed], simulator.people()[~failed]))
        if len(self._glances) > 2 * _MOST_GLANCES:  # so that a long route takes no more memory
            self._glances, self._steps_a_glance = self._glances[::2], 2 * self._steps_a_glance

    def paths(self) -> tuple[Array, Array]:
        """Each step's episode and pose."""
        episodes, poses = zip(*self._poses, strict=True)
        return np.concatenate(episodes), np.concatenate(poses)

    def failures(self) -> Iterator[Json]:
        """The first few collisions and timeouts."""
        outcomes = np.where(self._waited, Outcome.SUCCESS, self._outcome)
        episodes, poses = self.paths()
        for outcome in (Outcome.COLLISION, Outcome.TIMEOUT):
            for episode in np.flatnonzero(outcomes == outcome)[:FAILURES_KEPT]:
                yield {
                    "seed": self._simulator.scenarios[episode].seed,
                    "outcome": outcome.name.lower(),
                    **self._path(poses[episodes == episode]),
                    **self._people(episode, poses[episodes == episode]),
                }

    def _path(self, poses: Array) -> Json:
        """Points evenly spread along the way, since a stuck robot spends its time in one place."""
        turned = np.abs(np.diff(np.unwrap(poses[:, 2])))
        along = np.append(0, np.hypot(*np.diff(poses[:, :2], axis=0).T) + _TURN_AS_TRAVEL * turned).cumsum()
        kept = np.searchsorted(along, np.linspace(0, along[-1], _PATH_POINTS))
        steps = np.union1d(kept, [len(poses) - 1])
        return {"path": poses[steps].round(3).tolist(), "times": self._seconds(steps)}

    def _people(self, episode: int, poses: Array) -> Json:
        """Their circles at the end, and each one's walk as rows of time, x, y and radius."""
        glances = self._glances + self._last_glances
        seen = [(step, people[rows == episode]) for step, rows, people in glances if episode in rows]
        kept = np.unique(np.linspace(0, len(seen) - 1, _MOST_GLANCES).astype(int))
        times = self._seconds(np.array([seen[index][0] for index in kept]))
        circles = np.concatenate([seen[index][1] for index in kept]).round(2)  # (glances, people, 3)
        gaps = np.linalg.norm(circles[:, :, None, :2] - poses[[seen[index][0] for index in kept], :2], axis=3)
        circles = circles[:, (gaps < _NEARBY).any(axis=(0, 2))]
        walks = [np.column_stack([times, one])[np.isfinite(one[:, 0])] for one in circles.swapaxes(0, 1)]
        return {
            "people": circles[-1, np.isfinite(circles[-1, :, 0])].tolist(),
            "walks": [walk.tolist() for walk in walks if len(walk)],
        }

    def _seconds(self, steps: Array) -> list[float]:
        return list((steps * self._simulator.robot.period).round(2).tolist())
