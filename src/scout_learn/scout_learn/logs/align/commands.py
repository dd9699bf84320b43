"""Which command answered each scan, and how long the base held a command."""

from typing import NamedTuple

import numpy as np

from scout_learn.core.geometry import between
from scout_learn.core.types import Array
from scout_learn.logs.align.clocks import HICCUP
from scout_learn.logs.align.recording import Stream
from scout_learn.logs.align.series import SAME_INSTANT, latest, period

_AT_REST = np.array([0.005, 0.01])  # m/s and rad/s
CLEAR_MOTION = np.array([0.04, 0.15])
_USUAL_TIMEOUTS = np.array([0.25, 0.5, 1.0, 2.0])  # s
_RESPONSE = 0.15  # s that a usual base takes to lose half its speed
TICK = 0.05  # s


class Answers(NamedTuple):
    rows: Array  # of the commands, for each scan; -1 before the first
    held: Array  # whether that command was sent before the scan, and not in answer to it
    reply_time: float | None  # s from scan to command, if the controller answers every scan


def answers(scans: Stream, commands: Stream) -> Answers:
    """The first command after each scan or, if none came before the next scan, the one in force."""
    step, heard = period(scans.time), scans.heard
    first = np.searchsorted(commands.heard, heard - SAME_INSTANT)
    deadline = np.clip(np.append(heard[1:], np.inf), heard + step / 2, heard + 1.5 * step)
    held = np.append(commands.heard, np.inf)[first] >= deadline - SAME_INSTANT
    rows = first - held
    paired, reply_time = _paired_in_order(scans, commands, step)
    return Answers(np.where(paired >= 0, paired, rows), held & (paired < 0), reply_time)


def _paired_in_order(scans: Stream, commands: Stream, step: float) -> tuple[Array, float | None]:
    """For a controller that answers every scan once, order says more than time does.

    The recorder may hear an answer before its scan, or several scans before any answer. Calm moments pin
    scans to their answers, and between two pins with as many commands as scans they pair off in order.
    """
    paired = np.full(len(scans), -1)
    if min(len(scans), len(commands)) < 5 or not 0.8 * step < period(commands.heard) < 1.25 * step:
        return paired, None
    early = min(0.1 * step, 0.01)  # a small command can overtake its scan by about this much
    first = np.minimum(np.searchsorted(commands.heard, scans.heard - early), len(commands) - 1)
    reply = commands.heard[first] - scans.heard
    driven = (reply >= -early) & (reply < step)
    reply_time = float(np.median(reply[driven])) if driven.any() else np.inf
    usual = np.abs(reply - reply_time) < 0.2 * step
    if usual.sum() < max(0.6 * driven.sum(), 2):  # a timer of its own, at about the lidar's rate
        return paired, None
    prompt = np.abs(scans.heard - scans.time) < 0.25 * step
    calm = usual & prompt & _alone(scans.heard, step) & _alone(commands.heard, step)[first]
    pins = np.flatnonzero(calm)
    confirmed = np.diff(first[pins] - pins, prepend=np.nan, append=np.nan) == 0  # one alone may be chance
    pins = pins[confirmed[:-1] | confirmed[1:]] if len(pins) else pins
    if len(pins):
        numbers, lead = np.arange(len(scans)), first[pins] - pins
        before = np.maximum(np.searchsorted(pins, numbers, side="right") - 1, 0)
        after = np.minimum(np.searchsorted(pins, numbers), len(pins) - 1)
        # Where a message was lost between two pins, each side goes by its own pin as far as is plausible.
        nearer = np.where(numbers - pins[before] <= pins[after] - numbers, before, after)
        rows = np.clip(numbers + lead[nearer], 0, len(commands) - 1)
        wait = commands.heard[rows] - scans.time
        agreed = (lead[before] == lead[after]) & (numbers >= pins[0]) & (numbers <= pins[-1])
        on_time = (wait > -0.25 * step) & (wait < reply_time + 0.5 * step)
        plausible = np.where(agreed, np.abs(wait) < HICCUP, on_time)
        paired = np.where(plausible, rows, -1)
    return paired, reply_time


def _alone(times: Array, step: float) -> Array:
    gaps = np.diff(times, prepend=-np.inf, append=np.inf) > step / 2
    return gaps[:-1] & gaps[1:]


def travel(times: Array, poses: Array) -> tuple[Array, Array]:
    """Evenly spaced times, and the distance driven and angle turned (ticks, 2) up to each."""
    totals = np.vstack([np.zeros(2), np.cumsum(between(poses[:-1], poses[1:])[:, [0, 2]], axis=0)])
    ticks = np.arange(times[0], times[-1] + TICK, TICK)
    return ticks, np.column_stack([np.interp(ticks, times, total) for total in totals.T])


def measure_hold(commands: Stream, odometry: list[Stream]) -> float | None:
    """What the base did when commands fell silent: its timeout, inf if it drove on, or None."""
    silence = np.diff(commands.time, append=np.inf)
    rows = np.flatnonzero((silence > 0.7) & (np.abs(commands.values) > CLEAR_MOTION).any(axis=1))
    stopped, drove_on = [], []
    for stretch in odometry:
        inside = rows[
            (commands.time[rows] >= stretch.time[0]) & (commands.time[rows] < stretch.time[-1] - 0.7)
        ]
        if not len(inside):
            continue
        ticks, totals = travel(stretch.time, stretch.values[:, :3])
        rates = (totals[4:] - totals[:-4]) / (4 * TICK)
        ticks = ticks[2:-2]
        for row in inside:
            start, command = commands.time[row], commands.values[row]
            axis = np.argmax(np.abs(command) / CLEAR_MOTION)
            during = slice(*np.searchsorted(ticks, [start, start + silence[row]]))
            speed, since = rates[during, axis] * np.sign(command[axis]), ticks[during] - start
            if not len(speed) or speed.max() < CLEAR_MOTION[axis] / 2:
                continue  # refused, which says nothing of the hold
            last = since[np.flatnonzero(speed > min(speed.max(), abs(command[axis])) / 2)[-1]]
            if last < since[-1] - 0.1:
                stopped.append(last - _RESPONSE)
            else:
                drove_on.append(last - _RESPONSE)
    timeout = float(np.median(stopped)) if stopped else 0.5
    longer = sum(time > timeout + 0.3 for time in drove_on)
    if longer >= len(stopped):  # a robot also stops because it has hit something
        return np.inf if longer else None
    usual = _USUAL_TIMEOUTS[np.argmin(np.abs(_USUAL_TIMEOUTS - timeout))]
    return float(usual) if abs(usual - timeout) < 0.16 else max(round(timeout, 1), 0.1)


def as_held(commands: Stream, hold: float, outages: Array) -> tuple[Array, Array]:
    """Times and commands, each in force until the next: zero after a timeout, and NaN after an outage."""
    times, following = commands.time, np.append(commands.time[1:], np.inf)
    outage = np.append(outages, np.inf)[np.searchsorted(outages, times)]
    timeouts = (times + hold)[times + hold < np.minimum(following - SAME_INSTANT, outage)]
    unknown = outage[outage < following]
    order = np.argsort(times := np.concatenate([times, timeouts, unknown]), kind="stable")
    values = [commands.values, np.zeros((len(timeouts), 2)), np.full((len(unknown), 2), np.nan)]
    return times[order], np.concatenate(values)[order]


def in_force(times: Array, commands: Array, at: Array) -> Array:
    """Of commands `as_held`, the one at each of these times; NaN before the first."""
    return np.vstack([commands, [np.nan, np.nan]])[latest(times, at)]


def is_under_way(measured: Array) -> Array:
    """Moving, clear of the noise in measured velocities."""
    return is_moving(measured / 4)


def is_moving(velocities: Array) -> Array:
    return np.any(np.abs(velocities) > _AT_REST, axis=1)
