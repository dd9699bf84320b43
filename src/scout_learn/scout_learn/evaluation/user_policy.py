"""A user's own policy, driving a batch of episodes."""

from pathlib import Path

import numpy as np

from scout_learn.core.models.features import Observation
from scout_learn.core.types import Array
from scout_learn.core.user.process import PolicyProcess
from scout_learn.sim.simulator import Outcome, Simulator


class UserEpisodes:
    """A call that raises, is slow, hangs or crashes ends only its own episode.

    A class's instances are lost with their process, so an episode's next one is shown all that the last saw.
    """

    def __init__(self, name: str, folder: Path, simulator: Simulator) -> None:
        self._process, self._simulator = PolicyProcess(name, folder), simulator
        self._past: list[tuple[Array, Observation]] = []  # each step's episodes, and what they saw
        self._shown = np.zeros(len(simulator.scenarios), int)  # steps of it that this process has answered
        self.errors: dict[int, str] = {}  # by episode

    def __call__(self, observation: Observation) -> Array:
        if not self._process.is_class:
            self._past, self._shown[:] = [], 0
        episodes = self._simulator.episodes
        self._past.append((episodes, Observation(*map(np.copy, observation))))
        commands = np.zeros((len(self._shown), 2))
        waiting = episodes
        while len(waiting):
            self._ask(waiting, commands)
            waiting = waiting[(self._shown[waiting] < len(self._past)) & ~np.isin(waiting, list(self.errors))]
        failed = np.isin(episodes, list(self.errors))
        self._simulator.outcome[failed] = Outcome.TIMEOUT
        return np.where(failed[:, None], 0, commands[episodes])

    def _ask(self, waiting: Array, commands: Array) -> None:
        """Show these episodes the next step that they have not seen, for as long as the process lives."""
        process = self._process
        if not process.alive:
            process.start()
            process.await_import()
            self._shown[:] = 0
        step = self._shown[waiting].min()
        episodes, observation = self._past[step]
        rows = np.isin(episodes, waiting[self._shown[waiting] == step])
        process.ask(episodes[rows].tolist(), observation.take(rows))
        for episode in episodes[rows].tolist():
            command, failure = process.reply()
            if failure:
                self.errors[episode] = failure
            else:
                commands[episode], self._shown[episode] = command, step + 1
            if not process.alive:
                break
