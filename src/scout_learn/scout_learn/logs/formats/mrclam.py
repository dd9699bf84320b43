"""The UTIAS MRCLAM data sets: commanded velocities, with Vicon poses in a file beside them."""

import io
import warnings
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import read_text
from scout_learn.core.records import Motion
from scout_learn.core.types import Array


def is_mrclam(path: Path) -> bool:
    return path.suffix.lower() == ".dat"


def ground_truth_of(path: Path) -> Path:
    if not path.stem.endswith("Odometry"):
        raise ScoutError(f"{path}: give a RobotN_Odometry.dat; its ground truth is found beside it")
    return path.with_stem(path.stem.removesuffix("Odometry") + "Groundtruth")


def read_mrclam(path: Path) -> Motion:
    truth = ground_truth_of(path)
    commands = _read_rows(path, ("time", "speed", "turn rate"))
    if not truth.is_file():
        raise ScoutError(f"{path}: its ground truth is missing; put {truth.name} beside it")
    poses = _read_rows(truth, ("time", "x", "y", "heading"))
    start = commands[0, 0]
    poses = poses[poses[:, 0] <= commands[-1, 0]]  # what was commanded after the log ends is unknown
    return Motion(commands[:, 0] - start, commands[:, 1:], poses[:, 0] - start, poses[:, 1:])


def _read_rows(path: Path, columns: tuple[str, ...]) -> Array:
    """The finite rows, in time order."""
    text = io.StringIO(read_text(path, max_megabytes=200), newline=None)
    remedy = f"each line must hold {', '.join(columns)}"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an empty file is reported below
            rows = np.loadtxt(text, ndmin=2)
    except ValueError as error:
        raise ScoutError(f"{path}: {str(error).split(';')[0].rstrip('.')}; {remedy}") from error
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not len(rows) or rows.shape[1] != len(columns):
        raise ScoutError(f"{path}: not an MRCLAM file; {remedy}")
    return rows[np.argsort(rows[:, 0], kind="stable")]
