"""A failed episode that plays in the page: a still of the world, and shapes that CSS moves over it."""

import math
from typing import NamedTuple

import numpy as np

from scout_learn.core.robot import Robot
from scout_learn.core.types import Array, Json
from scout_learn.report.episode import path_picture
from scout_learn.report.figures import png
from scout_learn.sim.worlds.scenario import Scenario

LEGEND = "Blue: the robot and its path, from the dot. Green: the goal. Pink: people."
_LONGEST = 12.0  # s; a longer episode is played faster
_ENDINGS = {"collision": "collided", "timeout": "had not arrived", "error": "the policy crashed"}


class Playback(NamedTuple):
    still: bytes  # a PNG
    size: tuple[int, int]  # in pixels
    to_pixels: list[float]  # from metres, as an SVG matrix
    outline: list[list[float]]  # of the robot
    robot: list[list[float]]  # rows of the share of the time, x, y and heading
    people: list[list[list[float]]]  # for each, rows of the share of the time, x, y and radius
    seconds: float  # that it plays for
    caption: str


def playback(scenario: Scenario, failure: Json, robot: Robot, name: str) -> Playback:
    """`failure` is from a `PathKeeper`. Older results hold no times, and only where the people ended."""
    poses = np.array(failure["path"])
    poses[:, 2] = np.unwrap(poses[:, 2])
    times = np.array(failure.get("times", np.linspace(0, _LONGEST / 2, len(poses))))
    end = max(times[-1], robot.period)
    walks = failure.get("walks", [[[end, *circle]] for circle in failure["people"]])
    speed = math.ceil(end / _LONGEST)
    timing = f" after {end:.0f} s" + f", played at {speed}× speed" * (speed > 1)

    def timed(rows: Array) -> list[list[float]]:
        return list((rows / [end, 1, 1, 1]).round(3).tolist())

    figure = path_picture(scenario, poses)
    still, (width, height) = png(figure), figure.canvas.get_width_height()
    upright = np.array([[1, 0, 0], [0, -1, height]]) @ figure.axes[0].transData.get_affine().get_matrix()
    return Playback(
        still=still,
        size=(width, height),
        to_pixels=upright.T.ravel().round(3).tolist(),
        outline=robot.outline().round(3).tolist(),
        robot=timed(np.column_stack([times, poses])),
        people=[timed(np.array(walk)) for walk in walks],
        seconds=round(float(end / speed), 2),
        caption=f"{name}: {_ENDINGS[failure['outcome']]}{timing * ('times' in failure)}",
    )
