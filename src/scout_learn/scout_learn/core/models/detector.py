"""Says whether no way as wide as the robot leads on, through what stands still."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scout_learn.core.models.features import Features, Observation
from scout_learn.core.models.model_file import open_model, rebuild, save_model
from scout_learn.core.models.network import Model
from scout_learn.core.models.openings import blockage_features
from scout_learn.core.robot import Robot, stored_robot
from scout_learn.core.sensing.scan import BINS
from scout_learn.core.sensing.standing import standing_in
from scout_learn.core.types import Array, Json

THRESHOLD_HELP = "the probability from which the detector says blocked; by default, the model's own"
PRIOR = -4.0  # the evidence before the first look
_RELEASE = 0.5  # a blocked verdict holds until the probability falls to this share of the threshold


class Weighing(NamedTuple):
    """How a model's log-odds add up to evidence along a drive, and what probability that stands for."""

    seconds: float = 0.6  # in which the evidence so far fades to 1/e, at rest
    metres: float = 0.4  # the same, for the distance driven
    most: float = 6.0  # log-odds, so that one look never outweighs those that follow
    slope: float = 1.0
    shift: float = 0.0

    def added(self, evidence: Array, log_odds: Array, seconds: Array | float, metres: Array) -> Array:
        """The evidence after another look, this long and this far after the last."""
        latest = np.minimum(np.maximum(log_odds, -self.most), self.most)
        return latest + (evidence - latest) * np.exp(-seconds / self.seconds - metres / self.metres)

    def probability(self, evidence: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * (self.slope * evidence + self.shift))


def verdict(probability: Array, threshold: Array | float, was_blocked: Array) -> Array:
    """The thresholded probability, with hysteresis against flicker."""
    return probability >= np.where(was_blocked, _RELEASE * threshold, threshold)


@dataclass(frozen=True)
class Detector:
    """With no `weighing`, the model is shown `features` of each scan alone, and is calibrated by itself."""

    features: Features
    model: Model  # one output: the log-odds of "blocked"
    robot: Robot
    threshold: float
    provenance: Json = field(default_factory=dict)
    weighing: Weighing | None = None

    def log_odds(self, standing: Array) -> Array:
        """What stands ahead (N, GRADES, AHEAD) → what one look (N,) says."""
        return self.model.predict(blockage_features(standing, self.features.half_width))[:, 0]

    def probability(self, ranges: Array) -> Array:
        """Binned scans (N, BINS) → the probability (N,) that each is blocked, if it stays as it is."""
        if not (weighing := self.weighing):
            return Weighing().probability(
                self.model.predict(self.features(Observation.of_scans(ranges)))[:, 0]
            )
        return weighing.probability(self.log_odds(standing_in(ranges)).clip(-weighing.most, weighing.most))

    def with_threshold(self, threshold: float | None) -> "Detector":
        return self if threshold is None else replace(self, threshold=threshold)

    def save(self, path: Path) -> None:
        header = {
            "family": self.model.family,
            "features": self.features.as_json(),
            "robot": self.robot.as_json(),
            "threshold": self.threshold,
            "weighing": self.weighing and self.weighing._asdict(),
            "provenance": self.provenance,
        }
        save_model(path, "detector", header, self.model.arrays())


def load_detector(path: str | Path) -> Detector:
    with open_model(path, "detector") as (header, arrays):
        features, robot = Features.parse(header["features"]), stored_robot(header["robot"])
        model = rebuild(header["family"], arrays)
        weighing = Weighing(**header["weighing"]) if header.get("weighing") else None
        detector = Detector(
            features, model, robot, float(header["threshold"]), header["provenance"], weighing
        )
        detector.probability(np.ones((1, BINS), np.float32))  # finds arrays that do not fit together
        return detector
