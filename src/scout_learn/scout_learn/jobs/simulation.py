"""The settings that every job in the simulator shares."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from scout_learn.core.robot import ROBOT_HELP
from scout_learn.core.settings import BaseSettings, setting

if TYPE_CHECKING:
    from scout_learn.core.dynamics import Dynamics


@dataclass(frozen=True, kw_only=True)
class SimulationSettings(BaseSettings):
    world: str = setting("corridor", "corridor, a map_server YAML file, or the BARN benchmark's folder")
    robot: str = setting("scout", ROBOT_HELP)
    floor: Literal["nominal", "randomised", "slippery"] = setting("nominal", "slip, delay, gain and noise")
    dynamics: Path | None = setting(None, "move like the robot that this dynamics model was fitted to")
    seed: int = setting(0, "seed of all that is random", low=0, high=2**31)

    def twin(self) -> "Dynamics | None":
        if not self.dynamics:
            return None
        from scout_learn.learn.dynamics import load_twin

        return load_twin(self.dynamics)
