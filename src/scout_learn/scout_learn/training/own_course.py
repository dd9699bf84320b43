"""The course that a user's bags call for: their robot, their habits, and their places among made-up ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot
from scout_learn.core.scene import Place, Scene
from scout_learn.core.types import Progress
from scout_learn.logs.align.series import stretches
from scout_learn.logs.place.rebuild import load_places
from scout_learn.logs.settings import BagSettings
from scout_learn.sim.drivers.habits import Habits
from scout_learn.sim.worlds.made_up import Replanned
from scout_learn.sim.worlds.scenario import Split, Worlds
from scout_learn.sim.worlds.scenes import SceneWorlds
from scout_learn.training.course import Pupil
from scout_learn.training.habits import Driving, read_habits
from scout_learn.training.measured_robot import measure_robot

_CORRECTION_WEIGHT = 4.0  # a metre of a takeover says more of what is wanted than one of plain driving


@dataclass(frozen=True)
class Teaching:
    """All that the bags give to learn from."""

    places: dict[Path, Place]
    notes: list[str]  # on what was left out
    shown: Habits  # as read, before any was overruled
    pupil: Pupil

    @classmethod
    def of(cls, bags: Sequence[Path], settings: BagSettings, asked: Habits, progress: Progress) -> "Teaching":
        places, notes = load_places(bags, settings, progress)
        stated, measured = next(iter(places.values())).robot, measure_robot(list(places.values()))
        driving = [
            stretch for place in places.values() for scene in place.scenes for stretch in _taught(scene)
        ]
        shown = read_habits(driving, measured)
        if shown.speed is None:
            raise ScoutError(
                f"{next(iter(places))}: shows under 2 m of somebody driving forwards; "
                "record scan, odom and cmd_vel while you drive for two minutes, along walls and round corners"
            )
        habits = shown.overruled_by(asked, stated)
        return cls(places, notes, shown, Pupil(_able_to(habits, measured, stated), habits))

    @property
    def stated_robot(self) -> Robot:
        """As it was before anything was measured."""
        return next(iter(self.places.values())).robot

    @property
    def scenes(self) -> list[Scene]:
        return [scene for place in self.places.values() for scene in place.scenes]

    @property
    def plain_scenes(self) -> list[Scene]:
        """Those whose last stretches are held out. A takeover's scene is practised whole."""
        return [scene for scene in self.scenes if not scene.takeover]

    def worlds(self, robot: Robot) -> list[Worlds]:
        """The scenes to practise in. The driver's route would point the policy away from the expert's."""
        corrections = [scene for scene in self.scenes if scene.takeover]
        found = (own_worlds(self.plain_scenes, robot, "train"), own_worlds(corrections, robot, None))
        return [Replanned(worlds, robot) for worlds in found if worlds]


def own_worlds(scenes: Sequence[Scene], robot: Robot, part: Split | None) -> SceneWorlds | None:
    """The scenes as worlds, whole or held out, unless that part has no stretch with room for the robot."""
    if not scenes:
        return None
    worlds = SceneWorlds(scenes, robot, hold_out=part is not None)
    try:
        worlds.scenario(0, part or "train")
    except ScoutError:
        return None
    return worlds


def _taught(scene: Scene) -> list[Driving]:
    """The stretches in which somebody showed the way; never those that a policy drove."""
    taught, weight = np.isfinite(scene.commands[:, 0]), _CORRECTION_WEIGHT if scene.takeover else 1.0
    return [
        Driving(scene.time[part], scene.ranges[part], scene.velocity[part], weight)
        for part in stretches(np.diff(taught, prepend=taught[0]))
        if taught[part].all()
    ]


def _able_to(habits: Habits, measured: Robot, stated: Robot) -> Robot:
    """Measured limits are only as high as the drive went. Habits may use all that the profile allows."""
    allowed = replace(measured, max_speed=stated.max_speed, max_turn_rate=stated.max_turn_rate)
    needed = np.where([bool(habits.speed), bool(habits.turn_rate)], habits.top_command(allowed), 0)
    speed, turn_rate = np.maximum(measured.limits, needed.round(3)).tolist()
    return replace(measured, max_speed=speed, max_turn_rate=turn_rate)
