"""Says from one scan whether no way as wide as the robot leads on."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from scout_learn.core.models.features import Features, Observation
from scout_learn.core.models.model_file import open_model, rebuild, save_model
from scout_learn.core.models.network import Model
from scout_learn.core.robot import Robot, stored_robot
from scout_learn.core.sensing.scan import BINS
from scout_learn.core.types import Array, Json

THRESHOLD_HELP = "the probability from which the detector says blocked; by default, the model's own"
_RELEASE = 0.5  # a blocked verdict holds until the probability falls to this share of the threshold


@dataclass(frozen=True)
class Detector:
    features: Features  # of the scan alone
    model: Model  # one output: the calibrated log-odds of "blocked"
    robot: Robot
    threshold: float
    provenance: Json = field(default_factory=dict)

    def probability(self, ranges: Array) -> Array:
        """Binned scans (N, BINS) → the probability (N,) that each is blocked."""
        log_odds = self.model.predict(self.features(Observation.of_scans(ranges)))
        return 0.5 + 0.5 * np.tanh(0.5 * log_odds[:, 0])

    def verdict(self, probability: Array, was_blocked: Array, at_least: float = 0.0) -> Array:
        """The thresholded probability, with hysteresis against flicker."""
        threshold = max(self.threshold, at_least)
        return probability >= np.where(was_blocked, _RELEASE * threshold, threshold)

    def with_threshold(self, threshold: float | None) -> "Detector":
        return self if threshold is None else replace(self, threshold=threshold)

    def save(self, path: Path) -> None:
        header = {
            "family": self.model.family,
            "features": self.features.as_json(),
            "robot": self.robot.as_json(),
            "threshold": self.threshold,
            "provenance": self.provenance,
        }
        save_model(path, "detector", header, self.model.arrays())


def load_detector(path: str | Path) -> Detector:
    with open_model(path, "detector") as (header, arrays):
        features, robot = Features.parse(header["features"]), stored_robot(header["robot"])
        model = rebuild(header["family"], arrays)
        detector = Detector(features, model, robot, float(header["threshold"]), header["provenance"])
        detector.probability(np.ones((1, BINS), np.float32))  # finds arrays that do not fit together
        return detector
