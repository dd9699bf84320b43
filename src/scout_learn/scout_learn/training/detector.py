"""The detector, from labelled bags or simulated corridors, scored beside the hand rules."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import fingerprint
from scout_learn.core.models.detector import Detector
from scout_learn.core.models.features import Features
from scout_learn.core.robot import Robot, load_robot
from scout_learn.core.settings import seed_setting, setting
from scout_learn.core.types import Array, Json, Progress, silent
from scout_learn.learn import blockage
from scout_learn.learn.blockage import Labelled
from scout_learn.learn.leakage import check_unseen
from scout_learn.learn.splits import split_labelled, time_blocks
from scout_learn.logs.settings import BagSettings
from scout_learn.workers import chunked, in_order

_DEFAULT_RECALL = 0.98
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
        None, "the share of blocked scans to catch; by default 0.98", low=0.01, high=1, common=True
    )
    costs: tuple[float, float] | None = setting(
        None, "in place of recall, the costs of a miss and of a false alarm", low=1e-9
    )
    episodes: int = setting(2000, "corridors to simulate, where there are no labels", low=20, high=100_000)
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.labels and not self.bags:
            raise ScoutError("labels belong to bags; give the bags before --labels")
        if sum(choice is not None for choice in (self.threshold, self.recall, self.costs)) > 1:
            raise ScoutError("threshold, recall and costs each set the threshold; give one of them")


def fit_detector(settings: DetectorSettings, progress: Progress) -> tuple[Detector, Json]:
    """The detector, with its scores as provenance, and each contender's precision–recall curve."""
    return _fit(*_labelled(settings, progress), settings, progress)


def quick_detector(robot: Robot, episodes: int, seed: int) -> Detector:
    """From simulated corridors. It sees single scans, so a brisk robot of the same shape collects them."""
    lidar = replace(robot.lidar, rate=5, beams=min(robot.lidar.beams, 360))
    shape = {name: getattr(robot, name) for name in ("length", "width", "corner_radius", "centre")}
    settings = DetectorSettings(episodes=max(episodes, 100), seed=seed)
    rows = _simulated(Robot(**shape, lidar=lidar), settings, 1, silent)
    return _fit(robot, rows, {"labels": "simulator", "data": {}, "notes": []}, settings, silent)[0]


def _fit(
    robot: Robot, rows: Labelled, origin: Json, settings: DetectorSettings, progress: Progress
) -> tuple[Detector, Json]:
    train, validation, test = map(rows.take, split_labelled(rows.blocked, rows.group))
    rng = np.random.default_rng(settings.seed)
    features = Features.for_robot(robot, goal=False)
    progress("Fitting the detector", 0)
    with threadpool_limits(1):
        detector = Detector(features, blockage.fit_log_odds(features, train, validation, rng), robot, 0.5)
    probability = detector.probability(validation.ranges)
    if settings.costs:  # with a calibrated probability, this has the least expected cost
        threshold = settings.costs[1] / sum(settings.costs)
    elif settings.threshold is not None:
        threshold = settings.threshold
    else:
        threshold = blockage.cautious_threshold(
            probability, validation, settings.recall or _DEFAULT_RECALL, rng
        )
    # The rules are tuned to the recall that the detector has, so that their false alarms compare.
    recall = float(np.mean(probability[validation.blocked] >= threshold))
    scored = {"detector": (detector.probability(test.ranges), threshold)}
    for name, rule in blockage.tuned_rules(train, recall).items():
        scored[name] = (
            rule(test.ranges),
            blockage.threshold_for_recall(rule(validation.ranges), validation.blocked, recall),
        )
    scores = {
        name: _scores(values >= cut, test)
        | {"false_alarm_rate_at_recall_98": blockage.false_alarms_at(values, test.blocked, _DEFAULT_RECALL)}
        for name, (values, cut) in scored.items()
    }
    scores["always_clear"] = _scores(np.zeros_like(test.blocked), test)
    progress("Fitting the detector", 1)
    provenance = {
        **origin,
        "threshold": threshold,
        "test": scores.pop("detector"),
        "baselines": scores,
        "seed": settings.seed,
    }
    curves = {name: blockage.precision_recall(values, test.blocked) for name, (values, _) in scored.items()}
    return replace(detector, threshold=threshold, provenance=provenance), curves


def _labelled(settings: DetectorSettings, progress: Progress) -> tuple[Robot, Labelled, Json]:
    """The robot, the labelled scans, and where they came from."""
    from scout_learn.logs.formats.bags import find_bags
    from scout_learn.logs.label_files import pair_labels, read_labels
    from scout_learn.logs.load import load_scans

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
    times, ranges, blocked = zip(*((bag.time, bag.ranges, bag.labels) for bag in used.values()), strict=True)
    data = {str(path): fingerprint(path) for path in (*used, *settings.labels)}
    origin = {"labels": "csv" if settings.labels else "topic", "data": data, "notes": notes}
    return robot, Labelled(np.concatenate(ranges), np.concatenate(blocked), time_blocks(times)), origin


def _simulated(robot: Robot, settings: DetectorSettings, workers: int, progress: Progress) -> Labelled:
    from scout_learn.training.patrols import patrol

    seeds = range(100_000 * settings.seed, 100_000 * settings.seed + settings.episodes)
    tasks = [partial(patrol, robot, chunk) for chunk in chunked(seeds, _CHUNK)]
    parts = in_order(tasks, workers, "Simulating corridors", progress)
    return Labelled(*map(np.concatenate, zip(*parts, strict=True)))


def _scores(alarms: Array, rows: Labelled) -> Json:
    """Each share, and its 95% interval, which allows for neighbouring scans being alike."""
    from scout_learn.learn.metrics import classification_scores
    from scout_learn.stats.intervals import grouped_wilson

    scores = {"confusion": classification_scores(rows.blocked, alarms, ("clear", "blocked"))["confusion"]}
    shares = {
        "recall": (alarms, rows.blocked),
        "precision": (rows.blocked, alarms),
        "false_alarm_rate": (alarms, ~rows.blocked),
    }
    for name, (hits, among) in shares.items():
        interval = grouped_wilson(hits[among], rows.group[among]) if among.any() else None
        scores |= {name: float(hits[among].mean()) if interval else None, f"{name}_interval": interval}
    return scores
