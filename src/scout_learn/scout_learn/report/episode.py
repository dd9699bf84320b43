"""An episode seen from above, as a picture or an animation."""

import io
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from matplotlib.transforms import Affine2D
from PIL import Image

from scout_learn.core.errors import printable
from scout_learn.core.file_kinds import PICTURE_NOTE
from scout_learn.core.geometry import to_local, to_world
from scout_learn.core.records import Trace
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import BIN_ANGLES, ScanBinner
from scout_learn.core.types import Array
from scout_learn.report.figures import COLOURS, new_figure
from scout_learn.sim.engine.occupancy import Occupancy
from scout_learn.sim.worlds.scenario import Scenario

_ROBOT, _HITS, _GOAL, _PEOPLE = COLOURS[:4]
_SOLID = "#4a545e"
_MOST_FRAMES = 150
_LETTERS_AN_INCH = 12
_FRAME_TIME = 0.07  # s


def episode_picture(scenario: Scenario, trace: Trace, robot: Robot, title: str = "") -> Figure:
    """The path, with the robot and the people where they were at its end."""
    figure = path_picture(scenario, trace.pose, title, size=6)
    figure.axes[0].add_patch(Polygon(to_world(trace.pose[-1], robot.outline()), facecolor=_ROBOT, alpha=0.8))
    figure.axes[0].add_collection(_discs(trace.people[-1], _PEOPLE))
    return figure


def path_picture(scenario: Scenario, poses: Array, title: str = "", size: float = 4.4) -> Figure:
    """The world and the path `poses` (T, 3), with nobody in it."""
    figure, axes = _draw_world(scenario, poses, title, size)
    axes.plot(*poses[:, :2].T, color=_ROBOT, linewidth=1.4)
    return figure


def episode_animation(
    scenario: Scenario, trace: Trace, robot: Robot, title: str = "", size: float = 5
) -> bytes:
    """A looping GIF, `size` inches on its longer side, with the lidar's hits as the policy got them."""
    figure, axes = _draw_world(scenario, trace.pose, title, size)
    (path,) = axes.plot([], [], color=_ROBOT, linewidth=1.4)
    (hits,) = axes.plot([], [], ".", color=_HITS, markersize=3)
    body = axes.add_patch(Polygon(robot.outline(), facecolor=_ROBOT, visible=False))
    clock = axes.text(0.99, 0.01, "", transform=axes.transAxes, ha="right", va="bottom", fontsize=9)
    people = axes.add_collection(_discs(np.zeros((0, 3)), _PEOPLE))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    background = canvas.copy_from_bbox(figure.bbox)  # type: ignore[no-untyped-call]
    body.set_visible(True)

    steps = np.unique(np.linspace(0, len(trace.pose) - 1, min(len(trace.pose), _MOST_FRAMES)).astype(int))
    lidar, frames = robot.lidar, []
    ranges = ScanBinner(robot, lidar.angles, lidar.range_min, lidar.range_max)(trace.scans[steps])
    ranges[np.isinf(ranges)] = np.nan
    points = ranges[..., None] * np.column_stack([np.cos(BIN_ANGLES), np.sin(BIN_ANGLES)])
    for step, seen in zip(steps, points, strict=True):
        path.set_data(*trace.pose[: step + 1, :2].T)
        hits.set_data(*to_world(trace.pose[step], seen).T)
        body.set_xy(to_world(trace.pose[step], robot.outline()))  # type: ignore[attr-defined]
        people.set_paths(_circles(trace.people[step]))  # type: ignore[arg-type]
        clock.set_text(f"{step * robot.period:.1f} s")
        canvas.restore_region(background)  # type: ignore[no-untyped-call]
        for artist in (path, people, hits, body, clock):
            axes.draw_artist(artist)
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))  # type: ignore[no-untyped-call]
    return as_gif(frames)


def as_gif(frames: list[Image.Image]) -> bytes:
    # One palette for all frames lets the file hold only what changes between them.
    palette = frames[len(frames) // 2].quantize(48, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [1000 * _FRAME_TIME] * len(rest) + [1500]
    stream = io.BytesIO()
    first.save(
        stream,
        "GIF",
        save_all=True,
        append_images=rest,
        duration=durations if rest else 1500,
        loop=0,
        comment=PICTURE_NOTE,
    )
    return stream.getvalue()


def _draw_world(scenario: Scenario, poses: Array, title: str, size: float) -> tuple[Figure, Axes]:
    shown = np.vstack([scenario.bounds, poses[:, :2], scenario.goal + scenario.rules.tolerance])
    low, high = shown.min(axis=0) - 0.4, shown.max(axis=0) + 0.4
    width, height = size * np.maximum((high - low) / max(high - low), 0.6)
    figure = new_figure(width, height + 0.25 * bool(title))
    axes = figure.add_subplot()
    if scenario.occupancy:
        _draw_map(axes, scenario.occupancy, low, high)
    axes.add_collection(LineCollection(list(scenario.walls.reshape(-1, 2, 2)), colors=_SOLID, linewidths=1.2))
    axes.add_collection(_discs(scenario.circles, _SOLID))
    if scenario.route is not None:
        axes.plot(*scenario.route.T, ":", color=_GOAL, linewidth=1)
    axes.add_patch(Circle(tuple(scenario.goal), scenario.rules.tolerance, facecolor=_GOAL, alpha=0.45))
    axes.plot(*scenario.start[:2], "o", color=_ROBOT, markersize=4)
    axes.plot(low[0] + np.array([0.4, 1.4]), [low[1] - 0.2] * 2, color="black", linewidth=1.5)
    axes.text(low[0] + 1.6, low[1] - 0.2, "1 m", va="center", fontsize=8)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1] - 0.6, high[1]), aspect="equal")
    # Matplotlib's own wrapping reads dollar signs as mathematics, whatever it is told.
    axes.set_title(textwrap.fill(printable(title), int(_LETTERS_AN_INCH * width)), fontsize=10)
    axes.set_axis_off()
    return figure, axes


def _draw_map(axes: Axes, occupancy: Occupancy, low: Array, high: Array) -> None:
    """Only the cells in view: a whole floor plan can be tens of megapixels."""
    view = np.array([low, high, (low[0], high[1]), (high[0], low[1])])
    corners = to_local(occupancy.origin, view) / occupancy.resolution
    shape = occupancy.solid.shape[::-1]
    (left, bottom), (right, top) = np.clip([corners.min(axis=0), corners.max(axis=0)], 0, shape).astype(int)
    x, y, yaw = occupancy.origin
    placed = Affine2D().scale(occupancy.resolution).rotate(yaw).translate(x, y)
    axes.imshow(
        occupancy.solid[bottom:top, left:right],
        ListedColormap(["white", "#9aa3ab"]),
        vmin=0,
        vmax=1,
        origin="lower",
        extent=(left, right, bottom, top),
        transform=placed + axes.transData,
    )


def _circles(rows: Array) -> list[Circle]:
    return [Circle((x, y), radius) for x, y, radius in rows[np.isfinite(rows[:, 0])]]


def _discs(rows: Array, colour: str) -> PatchCollection:
    return PatchCollection(_circles(rows), facecolor=colour, linewidth=0)
