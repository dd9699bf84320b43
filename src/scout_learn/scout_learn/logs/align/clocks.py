"""Puts every topic on one clock.

Receive times share a clock, but carry the network's hiccups and, in simulation, run at the wrong speed.
Stamps tick evenly and at the robot's speed, but each sender has its own zero, and a Twist has none. So the
common clock ticks as one sensor's stamps do, and everything else is placed on it by when it arrived.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from scout_learn.core.types import Array
from scout_learn.logs.align.recording import Recording, Stream
from scout_learn.logs.align.series import least_ahead, period

_SENSORS = ("odom", "scan", "pose")  # in order of how well they keep time
HICCUP = 3.0  # s; the longest that a network holds messages back
_JUMP = 0.25  # s
_REWIND = 0.5  # s; a smaller step back in receive time is only disorder


@dataclass(frozen=True)
class Clock:
    speed: float  # the robot's seconds for each of the recorder's
    jumps: Array  # the times at which a clock was set
    offsets: dict[str, float]  # by role: how far stamps are ahead of receive times, in s
    unstamped: list[str]  # sensors whose stamps are of no use


def align(recording: Recording, sift: Callable[[Recording], None]) -> Clock:
    """Sort the streams by time, `sift` out what would upset their pace, and set `heard` and `time`."""
    streams, transforms = recording.streams, recording.transforms
    offsets = {r: float(np.median(s.stamp - s.received)) for r, s in streams.items() if s.stamp is not None}
    rewinds = _Rewinds([streams[role] for role in _SENSORS if role in streams], list(streams.values()))
    for role, stream in streams.items():
        streams[role] = rewinds.undone(stream)
    sift(recording)
    sensors = [role for role in _SENSORS if role in streams]
    speeds = {role: speed for role in sensors if (speed := _speed(streams[role]))}
    # Where sensors disagree about the speed of time, the one nearer to the recorder's is believed.
    error = {role: abs(np.log(speed)) for role, speed in speeds.items()}
    reference = next((role for role in speeds if error[role] < min(error.values()) + 0.05), None)
    common = _CommonClock(streams[reference], speeds[reference]) if reference else _CommonClock(None, 1.0)
    jumps, unstamped = [common.jumps, common(rewinds.times)], []
    for role, stream in streams.items():
        heard = time = common(stream.received)
        if role == reference:
            time = common.ticks
        elif role in speeds and abs(speeds[role] / common.speed - 1) < 0.1:
            assert stream.stamp is not None
            time = stream.stamp + _least_delay(heard - stream.stamp, heard, reflect=True)
            time = np.maximum.accumulate(time)
        elif role in sensors and len(stream) > 2:
            unstamped.append(role)
        streams[role] = replace(stream, heard=heard, time=time)
    for edge, stream in transforms.items():
        stream = rewinds.undone(stream)
        transforms[edge] = replace(stream, heard=common(stream.received), time=common(stream.received))
    return Clock(common.speed, np.sort(np.concatenate(jumps)), offsets, unstamped)


class _Rewinds:
    """Where the recorder's own clock went back, as when a simulation is reset. File order tells."""

    def __init__(self, sensors: list[Stream], streams: list[Stream]) -> None:
        self._places = self._shifts = self.times = np.zeros(0)
        if any(_time_passed_twice(stream.received) for stream in sensors):
            places, received = (
                np.concatenate([getattr(s, name) for s in streams]) for name in ("place", "received")
            )
            order = np.argsort(places, kind="stable")
            places, received = places[order], received[order]
            back = np.flatnonzero(np.diff(received) < -_REWIND) + 1
            if len(back) < len(places) / 20:  # more than that is a file in no order at all
                self._places = places[back]
                self._shifts = np.cumsum(received[back - 1] - received[back] + HICCUP)
                self.times = received[back] + self._shifts - HICCUP / 2

    def undone(self, stream: Stream) -> Stream:
        if len(self._places):
            shift = np.append(0, self._shifts)[np.searchsorted(self._places, stream.place, side="right")]
            stream = replace(stream, received=stream.received + shift)
        ordered = (np.diff(stream.received) >= 0).all()
        return stream if ordered else stream.take(np.argsort(stream.received, kind="stable"))


def _time_passed_twice(received: Array) -> bool:
    """Whether the file goes back over time that it has covered. Chunks out of order do not."""
    if not (np.diff(received) < -_REWIND).any():
        return False
    steps = np.diff(received), np.diff(np.sort(received))
    gap = 3 * np.quantile(np.abs(steps[0]), 0.75)
    as_filed, in_order = (step[(step > 0) & (step < gap)].sum() for step in steps)
    return bool(as_filed > in_order + _REWIND / 2)


class _CommonClock:
    """Receive time → the time that has passed for the robot since the bag began."""

    def __init__(self, reference: Stream | None, speed: float) -> None:
        self.speed, self.jumps = speed, np.zeros(0)
        self._arrivals = self.ticks = np.zeros(1)
        if reference is None or reference.stamp is None:
            return
        received, steps = reference.received, np.diff(reference.stamp)
        even = (reference.stamp - reference.stamp[0]) / speed
        self._arrivals = np.maximum.accumulate(even + _least_delay(received - even, received, reflect=False))
        expected = speed * np.diff(self._arrivals)
        jumped = (steps < -_JUMP) | (steps > expected + max(_JUMP, 2 * period(reference.stamp)))
        # A paused simulator is no jump: its stamps go on from where they stopped.
        steps = np.where(jumped, expected, steps)
        self.ticks = np.maximum.accumulate(speed * self._arrivals[0] + np.append(0, np.cumsum(steps)))
        self.jumps = (self.ticks[:-1] + self.ticks[1:])[jumped] / 2

    def __call__(self, received: Array) -> Array:
        beyond = received - np.clip(received, self._arrivals[0], self._arrivals[-1])
        return np.interp(received, self._arrivals, self.ticks) + self.speed * beyond


def _speed(stream: Stream) -> float | None:
    """How fast the stamps run against the receive times; None if they do not run."""
    if stream.stamp is None or len(stream) < 3:
        return None
    step = period(stream.received)
    if step <= 0 or np.mean(np.diff(stream.stamp) > 0) < 0.8:
        return None
    lag = int(np.clip(HICCUP / step, 1, min(30, len(stream) // 3)))
    stamped, received = (times[lag:] - times[:-lag] for times in (stream.stamp, stream.received))
    speed = float(np.median(stamped[received > 0] / received[received > 0]))
    if abs(speed - 1) < 0.005:
        return 1.0
    return speed if 1e-3 < speed < 1e4 else None


def _least_delay(delay: Array, times: Array, *, reflect: bool) -> Array:
    """Delay with its hiccups cut off. A delay that stays, as after a clock was set, is followed exactly.

    Near the ends, the two cannot be told apart: with `reflect` a rise there counts as a hiccup.
    """
    rows = min(round(HICCUP / max(period(times), 1e-6)), len(delay) - 1)
    padded = np.pad(delay, rows, mode="reflect") if reflect else np.pad(delay, rows, mode="edge")
    least = least_ahead(padded, rows)
    return np.maximum(least[: len(delay)], least[rows : rows + len(delay)])
