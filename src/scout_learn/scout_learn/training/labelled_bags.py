"""Labelled bags as the detector's drives: each is played through a pilot's memory."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from scout_learn.core.control.lookout import LOOK_EVERY
from scout_learn.core.control.pilot import watching_pilot
from scout_learn.core.errors import ScoutError
from scout_learn.core.robot import Robot
from scout_learn.core.sensing.scan import BIN_DIRECTIONS
from scout_learn.core.sensing.standing import AHEAD, GRADES, LIKELY, REACH, standing_ahead
from scout_learn.core.types import Array, Progress
from scout_learn.learn.splits import time_blocks
from scout_learn.learn.stops import IN_TIME, Looks
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.each_bag import for_each_bag
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.load import Scans
from scout_learn.logs.playback import ROLES, moments
from scout_learn.logs.settings import BagSettings

_SLACK = 2.0  # s by which a stop may come before or after a labelled stretch
_TIME_TO_SEE = 1.0  # s that are in time, however near a blockage is when it begins
_PAUSE = 1.0  # s between scans, after which a pilot would have started afresh


def labelled_looks(bags: Mapping[Path, Scans], settings: BagSettings, progress: Progress) -> Looks:
    """A row for each labelled scan."""
    robots = {path: scans.robot for path, scans in bags.items()}
    played = for_each_bag(partial(_play, robots), bags, settings, progress)
    if played.errors:
        raise ScoutError(next(iter(played.errors.values())))
    looks = Looks.joined(_looks(bags[path], *seen) for path, seen in played.results.items())
    # Drives and blockages are known by their first rows, which have to differ between bags.
    sizes = np.array([len(scans.time) for scans in bags.values()])
    offsets = np.repeat(sizes.cumsum() - sizes, sizes)
    return looks._replace(
        drive=looks.drive + offsets,
        group=time_blocks([scans.time for scans in bags.values()]),
        blockage=looks.blockage + offsets * (looks.blockage >= 0),
    )


def _play(robots: Mapping[Path, Robot], bag: Bag, settings: BagSettings) -> tuple[Array, Array, Array]:
    """Each scan's time, and what stood ahead and the speed as of the last look."""
    drive, pilot = Drive(bag, settings, ROLES), watching_pilot(None, robots[bag.path])
    time = drive.streams["scan"].received
    standing, speed = np.empty((len(time), len(GRADES), len(AHEAD)), np.float16), np.empty(len(time))
    looked_at = -np.inf
    for row, (scan, odom, _, resumed) in enumerate(moments(drive)):
        if resumed:
            pilot.reset()
        if abs(time[row] - looked_at) > 0.9 * LOOK_EVERY:  # the scans between would cost much, and add little
            velocity = pilot.answer(scan, odom).observation.velocity
            looked_at, look = time[row], (standing_ahead(pilot.state.memory)[0], velocity[0, 0])
        standing[row], speed[row] = look
    return time, standing, np.nan_to_num(np.abs(speed), posinf=0)


def _looks(scans: Scans, times: Array, standing: Array, speed: Array) -> Looks:
    assert scans.labels is not None
    order, time, blocked = np.argsort(times, kind="stable"), scans.time, scans.labels.astype(bool)
    played, rows = order[np.searchsorted(times[order], time)], np.arange(len(time))
    seconds = np.diff(time, prepend=-np.inf).clip(0)
    drive = np.maximum.accumulate(rows * (seconds > _PAUSE))
    seconds[seconds > _PAUSE] = scans.robot.period
    began = np.maximum.accumulate(rows * (blocked & np.diff(blocked, prepend=False)))
    last_near = np.maximum.accumulate(np.where(_room(standing[played], scans.robot) < IN_TIME, rows, -1))
    in_time = blocked & ((last_near < began) | (time - time[began] < _TIME_TO_SEE))
    earlier, later = np.searchsorted(np.sort(time[blocked]), [time - _SLACK, time + _SLACK])
    always = np.ones(len(time), bool)
    return Looks(
        standing=standing[played],
        seconds=seconds,
        metres=speed[played] * seconds,
        drive=drive,
        group=drive,
        blocked=blocked,
        definite=always,
        warranted=later > earlier,
        heeded=always,
        blockage=np.where(in_time, began, -1),
    )


def _room(standing: Array, robot: Robot) -> Array:
    """m (N,) from the body to what stands straight ahead of it."""
    hits = np.minimum(standing[:, LIKELY], REACH) * BIN_DIRECTIONS[AHEAD]
    in_lane = (hits.real > 0) & (np.abs(hits.imag) < robot.width / 2)
    return hits.real.min(axis=1, where=in_lane, initial=REACH) - robot.centre - robot.length / 2
