"""The kinds of file that Scout writes, each known by its content and not by its name."""

import json
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

PICTURE_NOTE = "Drawn with Matplotlib"  # PNG, SVG and PDF files say so by themselves; JPEG and GIF are told
_ENOUGH = 1 << 20  # bytes from each end of a file that show its kind


class Kind(NamedTuple):
    noun: str
    matches: Callable[[Path], bool]  # whether what is at this path is of this kind; it may raise if not
    may_be_folder: bool = False
    endings: tuple[str, ...] = ()  # where the name chooses the format


def _marked(noun: str, pattern: bytes) -> Kind:
    def matches(path: Path) -> bool:
        with path.open("rb") as stream:
            head = stream.read(_ENOUGH)
            stream.seek(max(len(head), path.stat().st_size - _ENOUGH))
            return bool(re.match(pattern, head + stream.read(), re.DOTALL))

    return Kind(noun, matches)


def _model(kind: str) -> Kind:
    def matches(path: Path) -> bool:
        with zipfile.ZipFile(path) as archive, archive.open("header.npy") as header:
            return bool(json.loads(str(np.load(header)))["kind"] == kind)

    return Kind(f"a {kind} model", matches)


def _result(noun: str, format: str) -> Kind:
    return _marked(noun, rb'\s*\{.*"format":\s*"%b"' % format.encode())


def _is_own_bag(path: Path) -> bool:
    own = rf"metadata\.yaml|{re.escape(path.name)}_\d+\.mcap"
    return not path.is_symlink() and all(re.fullmatch(own, file.name) for file in path.iterdir())


def _is_own_scenes(path: Path) -> bool:
    return not path.is_symlink() and all(
        re.fullmatch(r"scene_\d+\.(yaml|pgm)", file.name) for file in path.iterdir()
    )


def _is_own_profile(path: Path) -> bool:
    """Its owner's corrections are not to be lost, so it must still be the robot of the policy beside it."""
    from scout_learn.core.models.policy import load_policy
    from scout_learn.core.robot import load_robot

    return load_robot(path) == load_policy(path.with_name("policy.npz")).robot


POLICY, DYNAMICS, DETECTOR = map(_model, ("policy", "dynamics", "detector"))
EVALUATION = _result("an evaluation", "scout-evaluation")
STUDY = _result("a study's result", "scout-study")
OUTCOMES = _marked("a list of outcomes", rb'\{[^\n]*"outcome":[^\n]*"scores":')
PAGE = _marked("a Scout report", rb"\s*<!DOCTYPE html>.*<footer>[^<]* Scout [^<]*</footer>")
PLOT = _marked("a plot", rb"(\x89PNG|\xff\xd8|GIF8|%PDF|<\?xml).*Matplotlib")._replace(
    endings=(".png", ".svg", ".pdf", ".jpg")
)
REPLAY = PLOT._replace(may_be_folder=True, endings=(*PLOT.endings, ".gif", ""))  # with none, a new bag
OWN_BAG = Kind("a bag as Scout wrote it", _is_own_bag, may_be_folder=True)
OWN_SCENES = Kind("a folder of scenes as Scout wrote it", _is_own_scenes, may_be_folder=True)
OWN_PROFILE = Kind("a profile as Scout wrote it", _is_own_profile)
LEARNT = {  # the folder that `scout learn` fills
    "policy.npz": POLICY,
    "dynamics.npz": DYNAMICS,
    "detector.npz": DETECTOR,
    "robot.yaml": OWN_PROFILE,
    "scenes": OWN_SCENES,
    "report.html": PAGE,
}
NEW = Kind("", lambda _: False, may_be_folder=True)  # a file or a folder that never replaces anything
