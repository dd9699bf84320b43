"""How somebody drives, in the few numbers that the expert can take on."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot
from scout_learn.core.settings import BaseSettings, setting
from scout_learn.core.types import Array

SLOWEST_TURN = 0.4  # rad/s; any slower, and turning round in a tight spot looks like being stuck
_FASTEST = 1.3, 2.0  # m/s and rad/s; more is reckless indoors
_USUAL_WALL_GAP = 0.4  # m from the body, for a side that is kept at no stated distance
_LEAST_GAP = 0.1  # m from the body; any nearer, and the safety stage would do the driving


@dataclass(frozen=True, kw_only=True)
class Habits(BaseSettings):
    """What is None is left to the expert, who takes the quickest safe way."""

    speed: float | None = setting(None, "cruising speed", unit="m/s", low=0.02, high=10, common=True)
    turn_rate: float | None = setting(None, "how fast to turn", unit="rad/s", low=SLOWEST_TURN, high=20)
    side: Literal["left", "right", "middle", "any"] | None = setting(
        None, "the side of a hall to keep to", common=True
    )
    wall_distance: float | None = setting(
        None, "from the base origin to the wall on that side", unit="m", low=0.05, high=2
    )
    room: float | None = setting(None, "between the body and things that it passes", unit="m", low=0, high=1)

    def overruled_by(self, asked: "Habits", robot: Robot) -> "Habits":
        """With those that were asked for in their place. What the robot could not do is refused."""
        habits = replace(self, **{name: value for name, value in vars(asked).items() if value is not None})
        for name in "speed", "turn_rate":
            if (getattr(asked, name) or 0) > (limit := getattr(robot, f"max_{name}")):
                raise ScoutError(
                    f"{name} is above the robot's limit of {limit:g}; lower it, or edit the profile"
                )
        if asked.wall_distance and not habits.one_sided:
            raise ScoutError("wall_distance is to the wall on one side; give --side left or --side right too")
        if asked.wall_distance and asked.wall_distance < habits.from_wall(robot):
            raise ScoutError(
                f"wall_distance is from the base origin, and needs at least {habits.from_wall(robot):g} m"
            )
        return habits if habits.one_sided else replace(habits, wall_distance=None)

    def mirrored(self) -> "Habits":
        return replace(self, side="right" if self.side == "left" else "left") if self.one_sided else self

    @property
    def keeps_a_lane(self) -> bool:
        return self.side not in (None, "any")

    @property
    def one_sided(self) -> bool:
        return self.side in ("left", "right")

    def top_command(self, robot: Robot) -> Array:
        """The (v, ω) to ask of this robot for it to move at the habits' speed and turn rate."""
        wanted = np.array([self.speed, self.turn_rate], float)  # None becomes NaN
        asked = np.where(
            np.isnan(wanted), _FASTEST / np.maximum(robot.gains, 1), wanted / (robot.gains * (1 - robot.slip))
        )
        return np.minimum(asked, robot.limits)

    def from_wall(self, robot: Robot) -> float:
        """The distance from the base origin to the wall that it follows; infinite if it follows none."""
        if not self.one_sided:
            return np.inf
        return max(self.wall_distance or robot.width / 2 + _USUAL_WALL_GAP, robot.width / 2 + _LEAST_GAP)

    def from_things(self, robot: Robot) -> float:
        """The distance from the base origin to what it passes; infinite if it has no such habit."""
        return np.inf if self.room is None else robot.width / 2 + max(self.room, _LEAST_GAP)

    def at_ease(self, robot: Robot) -> float:
        """The least distance from the base origin to anything that these habits call comfortable."""
        return min(self.from_wall(robot), self.from_things(robot))


NO_HABITS = Habits()
