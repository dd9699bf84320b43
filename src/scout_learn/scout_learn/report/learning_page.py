"""The page of `scout learn`: the place, and drives that failed."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from scout_learn.core.robot import Robot
from scout_learn.core.scene import Cell
from scout_learn.core.types import Json
from scout_learn.evaluation.results import FAILURES_KEPT
from scout_learn.report.figures import COLOURS, new_figure
from scout_learn.report.outcomes import OUTCOME_HEADINGS
from scout_learn.report.page import Exhibit, Picture, write_page
from scout_learn.report.playback import LEGEND, playback
from scout_learn.report.text import Summary
from scout_learn.training.exam import SceneDrive, Sitting

SHADES = {Cell.UNSEEN: "#dde2e6", Cell.FREE: "white", Cell.WALL: "#2b333b", Cell.OPEN: "#f1f3f5"}
_VIEW = 2.5  # m round the driver's path
_LEGEND = (
    "Orange: the driver, from the dot; dashed on the held-out stretch. Blue: the policy, given the "
    "driver's route as its plan. A lidar return matches a map that puts it within 10 cm."
)


def write_learning(
    path: Path, summary: Summary, result: Json, drawn: Sequence[SceneDrive], sittings: Sequence[Sitting]
) -> None:
    pictures = [Picture(_scene_figure(drive), _caption(drive)) for drive in drawn]
    legend, scenes = _LEGEND, len(result["scenes"])
    if len(drawn) < scenes:
        legend += f" These are {len(drawn)} of {scenes} scenes. All are in scenes/, as maps."
    place = Exhibit("Your place", [pictures if len(pictures) > 1 else pictures[0], legend])
    failures = _failures(sittings, Robot.parse(result["robot"]))
    write_page(path, "scout learn", summary, [place, failures], home=Path(result["out"]))


def _failures(sittings: Sequence[Sitting], robot: Robot) -> Exhibit:
    """The policy's own or, if it has none, those of the first rival that has."""
    failed = next((sitting for sitting in sittings if sitting.failures), None)
    if not failed:
        return Exhibit("Failed drives", [])
    name = failed.score["name"].capitalize()
    players = [playback(*failure, robot, name) for failure in failed.failures[:FAILURES_KEPT]]
    whose = [] if failed is sittings[0] else ["This policy failed no test drive. These are a rival's."]
    return Exhibit("Failed drives", [*whose, players, LEGEND])


def _caption(drive: SceneDrive) -> str:
    scene = drive.scene
    what = f"{scene.bag.name}, {scene.time[0]:.0f}–{scene.time[-1]:.0f} s{', a takeover' * scene.takeover}"
    outcome = OUTCOME_HEADINGS.get(drive.outcome, drive.outcome)
    return f"{what}. {scene.fidelity:.0%} of held-out returns match. Policy: {outcome}."


def _scene_figure(drive: SceneDrive) -> Figure:
    scene, held = drive.scene, drive.held_out
    figure, path = new_figure(5.6, 4.2), scene.pose[:, :2]
    axes = figure.add_subplot()
    shades = ListedColormap([SHADES[cell] for cell in Cell])
    axes.imshow(
        scene.cells,
        shades,
        vmin=0,
        vmax=len(Cell) - 1,
        origin="lower",
        extent=scene.extent,
        interpolation_stage="rgba",
    )
    axes.plot(*path[~held].T, color=COLOURS[1], linewidth=3)
    axes.plot(*path[held].T, color=COLOURS[1], linewidth=3, dashes=(2, 1))
    axes.plot(*path[0], "o", color=COLOURS[1], markersize=8)
    axes.plot(*drive.poses[:, :2].T, color=COLOURS[0], linewidth=2)
    low, high = path.min(axis=0) - _VIEW, path.max(axis=0) + _VIEW
    axes.plot(low[0] + (0.3, 1.3), [low[1] + 0.3] * 2, color="black", linewidth=2)
    axes.text(low[0] + 1.5, low[1] + 0.3, "1 m", va="center", fontsize=12)
    axes.set(
        xlim=(low[0], high[0]), ylim=(low[1], high[1]), xticks=[], yticks=[], facecolor=SHADES[Cell.UNSEEN]
    )
    axes.spines[:].set_visible(False)
    return figure
