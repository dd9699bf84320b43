"""The page of `scout learn`: the place, the habits, the scores, and what to type next."""

from collections.abc import Sequence

from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from scout_learn.core.scene import Cell
from scout_learn.core.types import Json
from scout_learn.report.figures import COLOURS, new_figure
from scout_learn.report.learning import habit_blocks, next_step, score_blocks
from scout_learn.report.page import Command, Item, Picture, Section
from scout_learn.training.exam import SceneDrive

_SHADES = {Cell.UNSEEN: "#dde2e6", Cell.FREE: "white", Cell.WALL: "#2b333b", Cell.OPEN: "#f1f3f5"}
_VIEW = 2.5  # m round the driver's path
_LEGEND = (
    "Orange: the driver, from the dot; dashed on the held-out stretch. Blue: the policy, given the "
    "driver's route as its plan. Fidelity is the share of held-out returns that the scene gives back "
    "within 10 cm."
)
_RIVALS = (
    "“Never saw the bag” is the policy that Scout starts from, for the same robot and with no habits. "
    "The plain clone is what “scout fit policy” makes of the same bags."
)


def learning_sections(result: Json, drawn: Sequence[SceneDrive]) -> list[Section]:
    pictures = [Picture(_scene_figure(drive), _caption(drive)) for drive in drawn]
    place: list[Item] = [pictures if len(pictures) > 1 else pictures[0], _LEGEND]
    if len(drawn) < len(result["scenes"]):
        place.append(
            f"These are {len(drawn)} of {len(result['scenes'])} scenes. All are in scenes/, as maps."
        )
    why, command = next_step(result)
    return [
        Section("Your place", place),
        Section("Your way", habit_blocks(result)),
        Section("How it does", [*score_blocks(result), _RIVALS]),
        Section("Notes", result["notes"]),
        Section("Next", [why, Command(command)]),
    ]


def _caption(drive: SceneDrive) -> str:
    scene = drive.scene
    what = f"{scene.bag.name}, {scene.time[0]:.0f}–{scene.time[-1]:.0f} s{', a takeover' * scene.takeover}"
    return f"{what}. Fidelity {scene.fidelity:.2f}. Policy: {drive.outcome}."


def _scene_figure(drive: SceneDrive) -> Figure:
    scene, held = drive.scene, drive.held_out
    figure, path = new_figure(5.6, 4.2), scene.pose[:, :2]
    axes = figure.add_subplot()
    shades = ListedColormap([_SHADES[cell] for cell in Cell])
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
        xlim=(low[0], high[0]), ylim=(low[1], high[1]), xticks=[], yticks=[], facecolor=_SHADES[Cell.UNSEEN]
    )
    axes.spines[:].set_visible(False)
    return figure
