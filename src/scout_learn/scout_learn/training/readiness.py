"""Which models some bags can give, and what to record next. It asks the fits' own rules."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Json
from scout_learn.learn.dynamics.fitting import split_tracks
from scout_learn.learn.splits import split_labelled, split_scans, time_blocks
from scout_learn.logs.inspection import Material
from scout_learn.logs.profile import require_one_robot
from scout_learn.logs.settings import BagSettings

MODELS = ("policy", "dynamics", "detector")
_ENOUGH_DRIVING = 120  # s
_TURNING = 0.1  # rad/s
_ENOUGH_TURNING = 0.05  # share of the scans, to each side


def assess(materials: Mapping[Path, Material], settings: BagSettings) -> Json:
    """The findings for these bags together."""
    bags, problems, on_labels = list(materials.values()), list[str](), list[str]()

    def passes(rule: Callable[[], object], refusals: list[str] = problems) -> bool:
        try:
            rule()
        except ScoutError as error:
            refusals.append(str(error))
            return False
        return True

    robots = {path: bag.robot for path, bag in materials.items() if bag.robot}
    alike = passes(lambda: require_one_robot(robots, settings))
    times = [bag.teaching_times for bag in bags if bag.teaching_times is not None]
    motions = [motion for bag in bags for motion in bag.motions]
    sees = any(bag.scan_times is not None for bag in bags)
    can_fit = {
        "policy": alike and bool(times) and passes(lambda: split_scans(*times)),
        "dynamics": alike and bool(motions) and passes(lambda: split_tracks(motions, [])),
        "detector": alike and sees and passes(lambda: _split_labels(bags), on_labels),
    }
    # Where some bags can teach a policy, the driving in the others counts for nothing.
    driven = [bag for bag in bags if bag.teaching_times is not None] or bags
    advice = [*_driving_advice(driven), *on_labels]  # a drive with few blockages is no faulty one
    if missing := [topic for topic in bags[0].missing if all(topic in bag.missing for bag in bags)]:
        advice.insert(0, f"record {', '.join(missing)} too")
    if can_fit["detector"] and all(bag.blocked is None for bag in bags):
        advice.append(
            "to teach the detector this place, record a Bool topic blocked_truth, or list blocked times"
        )
    seconds = sum(bag.seconds for bag in driven)
    return {"usable_seconds": seconds, "can_fit": can_fit, "problems": problems, "advice": advice}


def _split_labels(bags: Sequence[Material]) -> None:
    """With no labels at all, the detector is fitted in the simulator."""
    labelled = [
        (bag.blocked, bag.scan_times)
        for bag in bags
        if bag.blocked is not None and bag.scan_times is not None
    ]
    if labelled:
        blocked, times = zip(*labelled, strict=True)
        split_labelled(np.concatenate(blocked), time_blocks(times))


def _driving_advice(bags: Sequence[Material]) -> Iterator[str]:
    if not len(turns := np.concatenate([bag.turn_rates for bag in bags])):
        return
    if sum(bag.seconds for bag in bags) < _ENOUGH_DRIVING:
        yield f"drive for longer: a policy needs {_ENOUGH_DRIVING // 60} minutes or more"
    sides = {"left": turns > _TURNING, "right": turns < -_TURNING}
    if lacking := [side for side, turning in sides.items() if turning.mean() < _ENOUGH_TURNING]:
        yield f"turn {' and '.join(lacking)} more often"
    if any(bag.goal_source == "hindsight" for bag in bags):
        yield "record plan or goal_pose, with tf, if the driver has a goal"
