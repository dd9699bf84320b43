"""The detector, from labelled bags or simulated corridors, scored beside the hand rules."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import fingerprint
from scout_learn.core.models.detector import Detector, Weighing
from scout_learn.core.models.features import Features
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.settings import seed_setting, setting
from scout_learn.core.types import Array, Json, Progress, silent
from scout_learn.learn import blockage
from scout_learn.learn.leakage import check_unseen
from scout_learn.learn.splits import split_labelled
from scout_learn.learn.stops import Looks
from scout_learn.logs.settings import BagSettings
from scout_learn.training.detector_scores import curves, event_scores, scan_scores
from scout_learn.workers import chunked, in_order

_DEFAULT_RECALL = 0.98
_EVEN_ODDS = 0.5
_CHUNK = 125  # simulated episodes in one task


@dataclass(frozen=True, kw_only=True)
class DetectorSettings(BagSettings):
    bags: tuple[Path, ...] = setting((), "bags, or folders of bags, to learn from", positional=True)
    labels: tuple[Path, ...] = setting(
        (), "for each bag, a CSV named after it, of blocked intervals: start and end in seconds", common=True
    )
    threshold: float | None = setting(
        None, "in place of recall, the probability from which it says blocked", low=0, high=1
    )
    recall: float | None = setting(
        None, "the share of blockages to flag in time; by default 0.98", low=0.01, high=1, common=True
    )
    costs: tuple[float, float] | None = setting(
        None, "in place of recall, the costs of a miss and of a false alarm", low=1e-9
    )
    episodes: int = setting(4000, "corridors to simulate, where there are no labels", low=20, high=100_000)
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.labels and not self.bags:
            raise ScoutError("labels belong to bags; give the bags before --labels")
        if sum(choice is not None for choice in (self.threshold, self.recall, self.costs)) > 1:
            raise ScoutError("threshold, recall and costs each set the threshold; give one of them")


def fit_detector(settings: DetectorSettings, progress: Progress) -> tuple[Detector, Json]:
    """The detector, with its scores as provenance, and each contender's curves."""
    return _fit(*_labelled(settings, progress), settings, progress)


def quick_detector(robot: Robot, episodes: int, seed: int) -> Detector:
    """From simulated corridors, in one process."""
    settings = DetectorSettings(episodes=max(episodes, 100), seed=seed)
    looks = _simulated(robot, settings, 1, silent)
    return _fit(robot, looks, {"labels": "simulator", "data": {}, "notes": []}, settings, silent)[0]


def _fit(
    robot: Robot, looks: Looks, origin: Json, settings: DetectorSettings, progress: Progress
) -> tuple[Detector, Json]:
    train, validation, test = (
        looks.take(slice(rows[0], rows[-1] + 1)) for rows in split_labelled(looks.blocked, looks.group)
    )
    features = Features.for_robot(robot, goal=False, half_width=robot.width / 2)
    progress("Fitting the detector", 0)
    with threadpool_limits(1):
        network = blockage.fit_log_odds(features, train, np.random.default_rng(settings.seed))
        detector = Detector(features, network, robot, _EVEN_ODDS)
        weighing, known, unseen = _weighed(detector.log_odds, validation, test)
    threshold, recall = _threshold(known, validation, settings)
    progress("Fitting the detector", 0.7)
    # The rules are set to the detector's recall, so that their false stops compare.
    contenders = {"detector": (unseen, threshold)}
    for name, rule in blockage.tuned_rules(train, recall).items():
        _, known, unseen = _weighed(rule, validation, test)
        contenders[name] = unseen, blockage.threshold_for_blockages(known, validation, recall)
    contenders["always_clear"] = np.zeros_like(unseen), 1.0
    scores = {
        name: {"events": event_scores(*own, test), **scan_scores(*own, test)}
        for name, own in contenders.items()
    }
    del contenders["always_clear"]  # it has no other threshold
    scores["always_clear"]["false_alarm_rate_at_recall_98"] = None
    scores["always_clear"]["events"]["false_stops_at_recall_98"] = None
    progress("Fitting the detector", 1)
    provenance = {
        **origin,
        "threshold": threshold,
        "test": scores.pop("detector"),
        "baselines": scores,
        "seed": settings.seed,
    }
    detector = replace(detector, threshold=threshold, provenance=provenance, weighing=weighing)
    return detector, {name: curves(probability, test) for name, (probability, _) in contenders.items()}


def _threshold(probability: Array, validation: Looks, settings: DetectorSettings) -> tuple[float, float]:
    """The threshold, and the share of blockages that it is meant to flag."""
    if settings.costs:  # with a calibrated probability, this has the least expected cost
        threshold = settings.costs[1] / sum(settings.costs)
    elif settings.threshold is not None:
        threshold = settings.threshold
    else:
        recall = settings.recall or _DEFAULT_RECALL
        threshold = blockage.threshold_for_blockages(probability, validation, recall)
        if settings.recall or threshold >= _EVEN_ODDS:
            return threshold, recall
        threshold = _EVEN_ODDS  # unasked, a robot does not stop for a way that is more likely clear
    return threshold, max(float(np.mean(validation.peaks(probability) >= threshold)), 0.01)


def _weighed(log_odds: blockage.Scorer, validation: Looks, test: Looks) -> tuple[Weighing, Array, Array]:
    """Calibrated on the validation drives, and the probabilities that a pilot would have along both."""
    known, unseen = (
        looks.evidence(blockage.applied(log_odds, looks.standing)[:, None])[:, 0]
        for looks in (validation, test)
    )
    weighing = blockage.calibrated(known, validation)
    return weighing, weighing.probability(known), weighing.probability(unseen)


def _labelled(settings: DetectorSettings, progress: Progress) -> tuple[Robot, Looks, Json]:
    """The robot, the labelled drives, and where they came from."""
    from scout_learn.logs.formats.bags import find_bags
    from scout_learn.logs.label_files import pair_labels, read_labels
    from scout_learn.logs.load import load_scans
    from scout_learn.training.labelled_bags import labelled_looks

    bags, notes = load_scans(settings.bags, settings, progress) if settings.bags else ({}, [])
    robot = next(iter(bags.values())).robot if bags else load_robot(settings.robot or "scout")
    files = pair_labels(find_bags(settings.bags), settings.labels) if settings.labels else {}
    for path in filter(files.get, bags):
        bags[path] = bags[path]._replace(labels=read_labels(files[path], bags[path].time))
    used = {path: bag for path, bag in bags.items() if bag.labels is not None}
    if not used:
        return (
            robot,
            _simulated(robot, settings, 0 if settings.episodes > 3 * _CHUNK else 1, progress),
            {"labels": "simulator", "data": {}, "notes": notes},
        )
    notes += [f"{path} has no labels, and was left out." for path in bags if path not in used]
    check_unseen({path: bag.ranges for path, bag in used.items()}, {})
    data = {str(path): fingerprint(path) for path in (*used, *settings.labels)}
    origin = {"labels": "csv" if settings.labels else "topic", "data": data, "notes": notes}
    return robot, labelled_looks(used, settings, progress), origin


def _simulated(robot: Robot, settings: DetectorSettings, workers: int, progress: Progress) -> Looks:
    from scout_learn.training.patrols import patrol

    seeds = range(100_000 * settings.seed, 100_000 * settings.seed + settings.episodes)
    tasks = [partial(patrol, robot, chunk) for chunk in chunked(seeds, _CHUNK)]
    return Looks.joined(in_order(tasks, workers, "Simulating corridors", progress))
