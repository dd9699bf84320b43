"""Bags that were recorded while a policy drove. Each goal is a run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.sensing.scan import BIN_ANGLES
from scout_learn.core.settings import setting
from scout_learn.core.types import Array, Progress
from scout_learn.logs.align.drive import Drive
from scout_learn.logs.align.recording import has_geometry
from scout_learn.logs.align.series import latest_or_first
from scout_learn.logs.attempts import Attempt, find_attempts
from scout_learn.logs.binning import read_binned
from scout_learn.logs.each_bag import for_each_bag
from scout_learn.logs.field_runs import Run, Side
from scout_learn.logs.formats.bags import Bag
from scout_learn.logs.profile import find_robot
from scout_learn.logs.settings import BagSettings, RobotInBag

_ROLES = ("scan", "odom", "goal_pose", "plan", "driver", "status", "bumper", "profile", "tf_static", "tf")
_ENDINGS = {"arrived": "success", "gave up": "gave up"}
_COASTING = 2.0  # s after its end in which a run still answers for a contact


@dataclass(frozen=True, kw_only=True)
class RunBagSettings(RobotInBag):
    bumper_topic: str | None = setting(
        None, "the topic that tells of contacts; by default bumper or the like"
    )
    goal_tolerance: float = setting(0.5, "how near its goal a recorded run has arrived", unit="m", low=0.01)


@dataclass(frozen=True, kw_only=True)
class _Reading(RunBagSettings, BagSettings):
    """With the defaults for the topics that a run does not need."""


def read_side(path: Path, settings: RunBagSettings, progress: Progress) -> Side:
    """The runs in a bag, or in a folder of bags."""
    reading = _Reading(**vars(settings.only(RunBagSettings)))
    bags = for_each_bag(partial(_read, reading), [path], reading, progress)
    for error in bags.errors.values():  # leaving a bag out could flatter its side
        raise ScoutError(error)
    notes = [note for _, own in bags.results.values() for note in own]
    runs = [run for own, _ in bags.results.values() for run in own]
    return Side(str(path), runs, bags.notes + [f"{path}: {note}." for note in dict.fromkeys(notes)])


def _read(settings: _Reading, bag: Bag, _: BagSettings) -> tuple[list[Run], list[str]]:
    trial = _RecordedTrial(bag, settings)
    attempts = list(find_attempts(trial.drive, settings.goal_tolerance))
    own = list(filter(trial.is_the_policys, attempts))
    if not own:
        raise ScoutError("holds no run: the robot never set out for a goal; leave this bag out")
    runs = list(map(trial.run, own))
    return runs, list(trial.notes(own, runs, len(attempts) - len(own)))


class _RecordedTrial:
    def __init__(self, bag: Bag, settings: _Reading) -> None:
        self.drive = Drive(bag, settings, _ROLES)
        self._tolerance, self._streams = settings.goal_tolerance, self.drive.streams
        # In shadow, policy_node says what it would have done, and something else drives.
        self._has_policy = b"policy" in self._drivers(-np.inf, np.inf)
        statuses = self._streams.get("status")
        self._statuses = [
            (float(time), one["goal"], one["message"])
            for time, array in (zip(statuses.heard, statuses.values, strict=True) if statuses else ())
            for one in array
            if {"goal", "driver"} <= one.keys() and not one["message"].startswith("in shadow")
        ]
        bumper = self._streams.get("bumper")
        pressed = bumper.values.astype(int) if bumper else np.zeros(0)
        self._contacts = bumper.heard[np.diff(pressed, prepend=0) > 0] if bumper else None

    def is_the_policys(self, attempt: Attempt) -> bool:
        """False for a goal that came while the policy was off, as on the way back to the start."""
        if not self._has_policy or b"policy" in self._drivers(attempt.start, attempt.end):
            return True
        return any(
            attempt.start + _COASTING < time < attempt.end and "human" not in text
            for time, _, text in self._statuses
        )

    def run(self, attempt: Attempt) -> Run:
        outcome, end = self._ending(attempt)
        drivers = [name for name in self._drivers(attempt.start, end) if name != b"none"]
        takeovers = list(pairwise(drivers)).count((b"policy", b"human"))
        if takeovers and drivers[-1] == b"human" and outcome != "gave up":
            outcome = "taken over"
        collided = None if self._contacts is None else bool(self._contacts_in(attempt).any())
        # Timed to the tolerance, so that whoever drives has the same finish line.
        start, finish = self._set_out(attempt), min(attempt.arrival(self._tolerance) or end, end)
        path = attempt.odometry.values[attempt.odometry.time <= finish, :2]
        return Run(
            "collision" if collided else outcome,
            collided,
            time=max(finish - start, 0),
            distance=float(np.hypot(*np.diff(path, axis=0).T).sum()),
            interventions=takeovers if self._has_policy else None,
            clearance=self._least_clearance(start, end),
        )

    def notes(self, attempts: list[Attempt], runs: list[Run], others: int) -> Iterator[str]:
        if self._contacts is None:
            unread = [t.name for t in self.drive.bag.counts if re.search("bump|hazard|contact", t.name)]
            lack = f"no contact can be read from {unread[0]}" if unread else "it has no bumper topic"
            yield f"{lack}, so it cannot show collisions"
        elif stray := np.sum(~np.any([self._contacts_in(attempt) for attempt in attempts], axis=0)):
            yield f"{stray} of its bumper's contacts came between runs; such a contact is not counted"
        if not self._statuses:
            yield (
                "it has no diagnostics from an enabled policy_node, so it cannot show give-ups; a run has "
                f"arrived if it came within {self._tolerance:g} m of its goal"
            )
        if not self._has_policy:
            yield "no driver topic says that policy_node drove, so it cannot show who did, or any takeover"
        if self._clearances is None:
            yield "clearance needs scans and the robot's body; record scan, and give --robot"
        if others:
            yield f"{others} of its goals came while the policy was off; such a goal is no run"
        if unfinished := sum(run.outcome == "unfinished" for run in runs):
            yield (f"it cannot show why {unfinished} of its runs ended short of the goal; each is a failure")

    def _ending(self, attempt: Attempt) -> tuple[str, float]:
        """What policy_node said, or else what odometry shows."""
        for under_way, time, outcome in self._said_endings:
            if attempt.start <= under_way < attempt.end:
                return outcome, time
        arrival = attempt.arrival(self._tolerance)
        if arrival is not None and not self._was_off(arrival):
            return "success", arrival
        return "unfinished", float(attempt.odometry.time[-1])

    @cached_property
    def _said_endings(self) -> list[tuple[float, float, str]]:
        """When its goal was last heard of before, when each ending was first said, and the outcome.

        The word may be heard just after the next goal, and is repeated for as long as it holds.
        """
        return [
            (before if goal == last_goal else time, time, outcome)
            for (before, last_goal, last_text), (time, goal, text) in pairwise(
                [(0.0, "", ""), *self._statuses]
            )
            for word, outcome in _ENDINGS.items()
            if text.startswith(word) and not (goal == last_goal and last_text.startswith(word))
        ]

    def _drivers(self, start: float, end: float) -> list[bytes]:
        """Who drove at `start`, and after it up to `end`. A logger may find the topic late."""
        if not (driver := self._streams.get("driver")):
            return []
        first, last = latest_or_first(driver.heard, np.array([start, end]))
        return driver.values[first : last + 1].tolist()

    def _was_off(self, time: float) -> bool:
        return self._has_policy and b"policy" not in self._drivers(time - _COASTING, time)

    def _set_out(self, attempt: Attempt) -> float:
        """A goal may be given long before the policy is enabled."""
        start = float(attempt.odometry.time[0])
        if not self._has_policy or b"policy" in self._drivers(start, start):
            return start
        driver = self._streams["driver"]
        driving = driver.heard[
            (driver.heard > start) & (driver.heard < attempt.end) & (driver.values == b"policy")
        ]
        return float(driving[0]) if len(driving) else start

    def _contacts_in(self, attempt: Attempt) -> Array:
        assert self._contacts is not None
        end, near = self._ending(attempt)[1], attempt.odometry.time
        # Within the tolerance, the robot drives on until it has come to rest.
        moving = near[(attempt.remaining <= self._tolerance) & (np.abs(attempt.odometry.values[:, 3]) > 0.02)]
        end = min(max([end, *moving[-1:]]) + _COASTING, attempt.end)
        return (self._contacts >= attempt.start) & (self._contacts < end)

    def _least_clearance(self, start: float, end: float) -> float | None:
        if self._clearances is None:
            return None
        times, clearances = self._clearances
        least = clearances[(times >= start) & (times <= end)].min(initial=np.inf)
        return max(float(least), 0.0) if np.isfinite(least) else None

    @cached_property
    def _clearances(self) -> tuple[Array, Array] | None:
        """Each scan's time, and the distance from the body to its nearest hit."""
        scans = self._streams.get("scan")
        if not (scans and self.drive.profile and has_geometry(scans.values).any()):
            return None
        robot, scans = find_robot(self.drive), scans.take(has_geometry(scans.values))
        ranges = read_binned(self.drive, scans, robot)[0]
        gaps = robot.clearance(
            ranges * np.cos(BIN_ANGLES, dtype="f4"), ranges * np.sin(BIN_ANGLES, dtype="f4")
        )
        return scans.time, np.where(np.isfinite(ranges), gaps, np.inf).min(axis=1)
