"""Where the robot was at each scan, allowing for when the lidar really measured each beam."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scout_learn.core.types import Array
from scout_learn.logs.align.guides import Guide
from scout_learn.logs.place.matcher import SWEPT, match
from scout_learn.logs.place.sweeps import Rays, Sweeps

_HELD_OUT_EVERY = 5
_TIMING_SCANS = 150
_OFFSETS = np.linspace(-0.6, 0.6, 121)  # s
_LEAST_TURNING = 0.5  # rad, without which timing does not show
# A guessed step is good to this many metres, metres and radians, plus this share of itself.
_LEEWAY, _LEEWAY_SHARE = np.array([0.01, 0.01, 0.02]), 0.3
_BLIND_LEEWAY = np.array([0.05, 0.05, 0.2])
_SWEEP_LEEWAY = 0.03


class Timing(NamedTuple):
    offset: float = 0.0  # s from a scan's time to its middle beam, by the guide's clock
    sweep: float = 0.0  # s from the first beam to the last; negative if the lidar turns the other way


@dataclass(frozen=True)
class Track:
    """An unbroken run of scans, in the frame of the first."""

    sweeps: Sweeps
    poses: Array  # (N, 3)
    drifts: Array  # (N, 3) the step made during each sweep
    fits: Array  # (N,) from 0 to 1: how well each scan agreed with those before it
    grips: Array  # (N,) from 0 to 1: how firmly it fixes the position one way, over how firmly the other
    held_out: Array  # (N,) scans that are located, but that no map is made from

    def take(self, rows: Array | slice) -> "Track":
        columns = self.poses, self.drifts, self.fits, self.grips, self.held_out
        return Track(self.sweeps.take(rows), *(column[rows] for column in columns))

    @property
    def guide(self) -> Guide:
        return Guide(self.sweeps.time, self.poses)

    def rays(self) -> Rays:
        return self.sweeps.rays(self.poses, self.drifts)

    def velocities(self) -> Array:
        """(N, 2), over half a second or so, since one step is small beside its errors."""
        time = self.sweeps.time
        start, end = (np.clip(time + shift, time[0], time[-1]) for shift in (-0.25, 0.25))
        steps = self.guide.steps(start, end)
        travel = np.copysign(np.hypot(steps[:, 0], steps[:, 1]), steps[:, 0])
        return np.column_stack([travel, steps[:, 2]]) / np.maximum(end - start, 1e-3)[:, None]


def follow(sweeps: Sweeps, guide: Guide | None, timing: Timing) -> Track:
    """Without a guide, the robot is expected to go on as it was."""
    middle, still = sweeps.time + timing.offset, np.zeros((len(sweeps), 3))
    if guide:
        steps = guide.steps(np.append(middle[0], middle[:-1]), middle)
        drifts = guide.steps(middle - timing.sweep / 2, middle + timing.sweep / 2)
        sizes = np.column_stack([*[np.hypot(steps[:, 0], steps[:, 1])] * 2, np.abs(steps[:, 2])])
        leeway = _LEEWAY + _LEEWAY_SHARE * sizes
    else:
        steps, drifts, leeway = still + np.nan, still.copy(), still + _BLIND_LEEWAY
    held_out = np.arange(len(sweeps)) % _HELD_OUT_EVERY == _HELD_OUT_EVERY // 2
    leeway = np.column_stack([leeway, np.full(len(sweeps), _SWEEP_LEEWAY if timing.sweep else 1e-6)])
    states, fits, grips = match(sweeps.rays(still.astype(np.float32), drifts).ends, steps, leeway, ~held_out)
    drifts[:, 2] += states[:, SWEPT]
    return Track(sweeps, states[:, :SWEPT], drifts, fits, grips, held_out)


def find_timing(sweeps: Sweeps, guide: Guide, turn_time: float) -> Timing:
    """The timing under which the scans agree best, judged where the turn rate changes most.

    Messages cannot be trusted to say: drivers stamp a scan at its start, at its end or on arrival, and list
    the beams counter-clockwise whichever way they were measured. A sweep takes `turn_time`, or none.
    """
    turns = guide.turns(sweeps.time)
    if np.abs(turns).sum() < _LEAST_TURNING:
        return Timing()
    changes = np.convolve(np.abs(turns - np.roll(turns, 5)), np.ones(min(_TIMING_SCANS, len(turns))), "valid")
    sample = sweeps.take(slice(changes.argmax(), changes.argmax() + _TIMING_SCANS))
    offset = _offset(follow(sample, guide, Timing()), guide)
    tracks = {sweep: follow(sample, guide, Timing(offset, sweep)) for sweep in (0.0, turn_time, -turn_time)}
    sweep = max(tracks, key=lambda sweep: tracks[sweep].fits.mean())
    return Timing(_offset(tracks[sweep], guide), sweep)


def _offset(track: Track, guide: Guide) -> float:
    """The shift in time at which the guide turns as the matched scans do."""
    time, lag = track.sweeps.time, 2
    headings = np.interp(time + _OFFSETS[:, None], guide.time, np.unwrap(guide.poses[:, 2]))
    apart = headings - track.poses[:, 2]
    errors = np.abs(apart[:, lag:] - apart[:, :-lag]).sum(axis=1)
    return float(_OFFSETS[np.argmin(errors * (1 + 0.05 * np.abs(_OFFSETS)))])  # a tie goes to no shift
