"""The scripted expert. It sees the map and its true pose, and scores every command by a short rollout."""

import numpy as np

from scout_learn.core.control.safety import Safety, SafetySettings
from scout_learn.core.geometry import compose
from scout_learn.core.models.features import Observation
from scout_learn.core.models.network import NEAR_TIE
from scout_learn.core.models.policy import CommandGrid
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.hits import Hits
from scout_learn.core.sensing.past import TETHERS
from scout_learn.core.types import Array
from scout_learn.sim.drivers.command_costs import command_costs
from scout_learn.sim.drivers.ground import Driver
from scout_learn.sim.drivers.habits import NO_HABITS, Habits
from scout_learn.sim.drivers.lanes import cost_with
from scout_learn.sim.engine.contact import circles_of
from scout_learn.sim.simulator import Simulator
from scout_learn.sim.worlds.planner import CELL, Field

_WORST = 8.0  # s; no regret counts for more
_PATIENCE, _BOLDEST = 6.0, 0.45  # s, and the least share of its usual berth
_OPEN = 3.5  # m of mean range from which a place is open
_WARY = 0.3  # m from the body within which closeness costs


def expert_grid(robot: Robot, habits: Habits = NO_HABITS) -> CommandGrid:
    """The commands it chooses from. It never reverses, since many robots cannot see behind."""
    top = habits.top_command(robot)
    return CommandGrid.spanning(top * (0, -1), top)


class Expert:
    """A `Policy` bound to one simulator. Without habits, it takes the quickest safe way."""

    remembers = True  # so that its demonstrations show what a trained policy will see

    def __init__(self, simulator: Simulator, habits: Habits = NO_HABITS) -> None:
        self._simulator = simulator
        robot, scenarios = simulator.robot, simulator.scenarios
        self.grid = expert_grid(robot, habits)
        self._safety = Safety(robot, SafetySettings())
        cornering = np.abs((self.grid.commands * self._safety.gains).prod(axis=1))
        self._skidding = np.maximum(cornering - robot.max_cornering, 0)  # a second for each m/s² too many
        self.fields = [Field(scenario, robot) for scenario in scenarios]
        self._origins = np.array([field.origin for field in self.fields])
        # Clearance and cost to go of every field's cells, and each field's first cell, rows and columns.
        sizes = np.array([field.clearance.size for field in self.fields])
        self._cells = np.empty((sizes.sum(), 2), np.float32)
        self._layouts = np.column_stack(
            [sizes.cumsum() - sizes, [field.clearance.shape for field in self.fields]]
        )
        for scenario, field, cells in zip(
            scenarios, self.fields, np.split(self._cells, sizes.cumsum()[:-1]), strict=True
        ):
            cells[:, 0], cells[:, 1] = (
                field.clearance.ravel(),
                cost_with(habits, scenario, field, robot).ravel(),
            )
        self._driver = Driver(
            speeds=self.grid.speeds * self._safety.gains[0],
            turn_rates=self.grid.turn_rates * self._safety.gains[1],
            circles=circles_of(robot) - (robot.pivot, 0, 0),
            box=(robot.centre - robot.pivot, robot.length / 2, robot.width / 2),
            pivot=robot.pivot,
            radius=robot.radius,
            accelerations=(robot.max_acceleration, robot.max_turn_acceleration),
            delay=robot.delay,
            lag=robot.lag,
            horizon=min(max(0.9 / self.grid.speeds[-1], 0.75), 1.5),
            wary=min(max(habits.at_ease(robot) - robot.radius, 0.1), _WARY),
        )

    def __call__(self, observation: Observation) -> Array:
        return self.grid.decode(self.regrets(observation) / -NEAR_TIE)

    def cost_to_go(self) -> Array:
        """(robots,) m along the planned way."""
        episodes = self._simulator.episodes
        first, rows, columns = self._layouts[episodes].T
        column, row = np.rint((self._simulator.pose[:, :2] - self._origins[episodes]) / CELL).astype(int).T
        return self._cells[first + row.clip(0, rows - 1) * columns + column.clip(0, columns - 1), 1]

    def regrets(self, observation: Observation) -> Array:
        """The seconds (robots, classes) that each command of `grid` loses against the best."""
        simulator = self._simulator
        episodes = simulator.episodes
        shift = np.pad(self._origins[episodes], ((0, 0), (0, 1)))
        walkers = simulator.crowd.walkers
        costs = command_costs(
            compose(simulator.pose, np.array([simulator.robot.pivot, 0, 0])) - shift,
            simulator.velocity,
            np.stack([walkers["place"] - self._origins[episodes].view(complex), walkers["velocity"]], axis=2),
            self._shyness(observation),
            self._cells,
            self._layouts[episodes],
            self._driver,
        )
        costs += self._skidding
        self._avoid_vetoes(costs, observation)
        return np.minimum(costs - costs.min(axis=1, keepdims=True), _WORST).astype(np.float32)

    def _shyness(self, observation: Observation) -> Array:
        """In a narrow place, or held up for long, it settles for less room than people usually get."""
        held_up = observation.past[:, -1, 2] - 1.5 * TETHERS[-1] / self.grid.speeds[-1]
        space = np.nanmean(np.minimum(observation.ranges, _OPEN + 0.5), axis=1) / _OPEN
        return np.clip(np.minimum(1 - held_up / _PATIENCE, space**1.5), _BOLDEST, 1)

    def _avoid_vetoes(self, costs: Array, observation: Observation) -> None:
        """A robot held beside an obstacle must ask for something that the safety stage allows."""
        simulator, classes = self._simulator, costs.shape[1]
        held = np.flatnonzero(
            (simulator.clearance < 0.1) & (simulator.velocity[:, 0] < 0.3 * self.grid.speeds[-1])
        )
        if len(held):
            ranges, velocity = (
                observation.ranges[held.repeat(classes)],
                observation.velocity[held.repeat(classes)],
            )
            commands = self._safety.limit(
                np.tile(self.grid.commands, (len(held), 1)), velocity, simulator.robot.period
            )
            costs[held] += (
                self._safety.free_share(self._safety.stopping_path(commands), Hits.of_bins(ranges)) < 0.5
            ).reshape(-1, classes)
