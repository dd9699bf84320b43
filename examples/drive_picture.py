"""The README's animation, from any bag: the drive, the place rebuilt from it, and the policy driving there.

scout learn BAG --robot ROBOT --out learnt
python examples/drive_picture.py BAG learnt drive.gif
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.patches import Polygon
from PIL import Image

from scout_learn.core.geometry import to_world
from scout_learn.core.models.policy import load_policy
from scout_learn.core.scene import Cell
from scout_learn.core.sensing.scan import BIN_ANGLES
from scout_learn.core.types import silent
from scout_learn.logs.settings import BagSettings
from scout_learn.report.episode import as_gif
from scout_learn.report.figures import COLOURS, new_figure
from scout_learn.report.learning_page import SHADES
from scout_learn.sim.drivers.habits import NO_HABITS
from scout_learn.training.exam import drives_through
from scout_learn.training.own_course import Teaching

TITLES = "You drive and record", "Scout rebuilds the place", "The learnt policy drives it"
POLICY, DRIVER = COLOURS[:2]
FRAMES = 70
VIEW = 2.2  # m round the driver's path


def animation(scene, poses, robot):
    """The scene's own drive beside the policy's `poses`, as a GIF. Both play at the same speed."""
    figure = new_figure(9.6, 3.7)
    recorded, rebuilt, driven = panels = figure.subplots(1, 3)
    low, high = scene.pose[:, :2].min(axis=0), scene.pose[:, :2].max(axis=0)
    low, high = (low + high) / 2 + np.array([[-1], [1]]) * (max(high - low) / 2 + VIEW)
    for axes, title in zip(panels, TITLES, strict=True):
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xticks=[], yticks=[], aspect="equal")
        axes.set_title(title, fontsize=13)
        axes.spines[:].set_color(SHADES[Cell.UNSEEN])
    shades = ListedColormap([SHADES[cell] for cell in Cell])
    style = {"vmin": 0, "vmax": len(Cell) - 1, "origin": "lower", "interpolation_stage": "rgba"}
    for axes in rebuilt, driven:
        axes.imshow(scene.cells, shades, extent=scene.extent, **style)
        axes.set_facecolor(SHADES[Cell.UNSEEN])
    rebuilt.plot(*scene.pose[:, :2].T, color=DRIVER, linewidth=2)
    recorded.plot(low[0] + (0.3, 1.3), [low[1] + 0.4] * 2, color="black", linewidth=2)
    recorded.text(low[0] + 1.5, low[1] + 0.4, "1 m", va="center")

    ranges = np.where(np.isfinite(scene.ranges), scene.ranges, np.nan)
    beams = ranges[..., None] * np.column_stack([np.cos(BIN_ANGLES), np.sin(BIN_ANGLES)])
    hits = np.array([to_world(pose, seen) for pose, seen in zip(scene.pose, beams, strict=True)])
    (earlier,) = recorded.plot([], [], ".", color="#9aa3ab", markersize=1)
    (latest,) = recorded.plot([], [], ".", color=DRIVER, markersize=4)
    driver, policy = mover(recorded, robot, DRIVER), mover(driven, robot, POLICY)

    start = scene.time[max(np.argmax(scene.along > 0) - 1, 0)]  # the wait before it moves off is left out
    end = scene.time[np.argmax(scene.along)]
    canvas, frames = FigureCanvasAgg(figure), []
    for seconds in np.linspace(0, max(end - start, len(poses) * robot.period), FRAMES):
        scans = np.searchsorted(scene.time, start + seconds, "right")
        earlier.set_data(*hits[:scans].reshape(-1, 2).T)
        latest.set_data(*hits[scans - 1].T)
        driver(scene.pose[:scans])
        policy(poses[: 1 + round(seconds / robot.period)])
        canvas.draw()
        figure.set_layout_engine("none")  # keep the first frame's layout
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    return as_gif([frames[-1], *frames])  # a viewer that shows only the first frame gets the whole drive


def mover(axes, robot, colour):
    """A function that shows the robot at the end of a path of poses."""
    (path,) = axes.plot([], [], color=colour, linewidth=2)
    body = axes.add_patch(Polygon(robot.outline(), facecolor=colour, zorder=3))

    def show(poses):
        path.set_data(*poses[:, :2].T)
        body.set_xy(to_world(poses[-1], robot.outline()))

    return show


def main(bag, learnt, out):
    policy = load_policy(learnt / "policy.npz")
    teaching = Teaching.of([bag], BagSettings(robot=str(learnt / "robot.yaml")), NO_HABITS, silent)
    (drive,) = drives_through(teaching, policy, most=1)
    if len(drive.poses):
        out.write_bytes(animation(drive.scene, drive.poses, policy.robot))
    print(f"The policy's drive in the first scene: {drive.outcome}.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:])) if len(sys.argv) == 4 else print(__doc__)
