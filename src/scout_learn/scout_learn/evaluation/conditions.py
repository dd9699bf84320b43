"""The settings of a simulation, and of an evaluation in it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from scout_learn.core.control.safety import SafetySettings
from scout_learn.core.robot import ROBOT_HELP, Robot
from scout_learn.core.settings import BaseSettings, seed_setting, setting

if TYPE_CHECKING:
    from scout_learn.core.models.dynamics import Dynamics
    from scout_learn.sim.worlds.scenario import Worlds

MAX_EPISODES = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Contents(BaseSettings):
    """What is put into a world."""

    people: float = setting(0.0, "people added for each 100 m² of floor", low=0, high=50)
    carts: float = setting(0.0, "on a map, carts parked along each 100 m of route", low=0, high=30)
    closed_doors: float = setting(0.0, "on a map, the share of routes that a door shuts", low=0, high=1)
    route_length: float | None = setting(
        None, "on a map, the length of every route", unit="m", low=2, high=1000
    )
    routes: Path | None = setting(None, "on a map, a table of your own start_x, start_y, goal_x and goal_y")


@dataclass(frozen=True, kw_only=True)
class SimulationSettings(Contents):
    world: str = setting(
        "corridor",
        "corridor, a bag, a map_server YAML file, recorded people's .txt file, or BARN's folder",
        common=True,
    )
    robot: str = setting("scout", ROBOT_HELP, common=True)
    floor: Literal["nominal", "randomised", "slippery"] = setting("nominal", "slip, delay, gain and noise")
    lidar: Literal["auto", "tidy", "rude"] = setting(
        "auto", "rude has dark patches, late scans, and zero for too close; auto is rude, but for BARN"
    )
    dynamics: Path | None = setting(None, "move like the robot that this dynamics model was fitted to")
    seed: int = seed_setting()

    def worlds(self, robot: Robot, blocked_share: float = 0.0) -> "Worlds":
        from scout_learn.evaluation.worlds import open_worlds

        return open_worlds(self.world, robot, blocked_share, self.only(Contents))

    def practice_worlds(self, robot: Robot) -> "Worlds":
        """For a teacher that plans each route whole. A long route teaches no more than several short ones."""
        from scout_learn.sim.worlds.maps import LONGEST_ROUTE

        worlds = replace(
            self, route_length=self.route_length and min(self.route_length, LONGEST_ROUTE)
        ).worlds(robot)
        worlds.scenario(0, "train")  # refuses a world that is kept for tests
        return worlds

    def resolved_lidar(self, robot: Robot) -> str:
        """`lidar`, with auto replaced by what the world's rules say."""
        return self.worlds(robot).scenario(0).rules.lidar if self.lidar == "auto" else self.lidar

    def twin(self) -> "Dynamics | None":
        if not self.dynamics:
            return None
        from scout_learn.learn.dynamics import load_twin

        return load_twin(self.dynamics)


@dataclass(frozen=True, kw_only=True)
class Conditions(SafetySettings, SimulationSettings):
    """All that decides an evaluation, other than the policies."""

    robot: str = setting("", f"{ROBOT_HELP}; by default the models' own, or else scout", common=True)
    episodes: int = setting(500, "scenarios that each policy drives", low=1, high=MAX_EPISODES, common=True)
    blocked_share: float = setting(0.0, "share of corridors that have no way through", low=0, high=1)
    detector: Path | None = setting(None, "wait where this detector model finds the corridor blocked")
    safety: bool = setting(True, "drive through the safety stage")

    @property
    def seeds(self) -> range:
        """The episodes' own seeds. No two values of `seed` share one."""
        return range(self.seed * MAX_EPISODES, self.seed * MAX_EPISODES + self.episodes)
