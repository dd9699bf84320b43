"""Topics that carry more than one voice: messages sent twice, and second senders."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array
from scout_learn.logs.align.frames import base_rank
from scout_learn.logs.align.recording import CHECKSUM, Recording, Stream, frame_name
from scout_learn.logs.align.series import period

_SLOWEST_TURN = 0.5  # s; a lidar that repeats itself for longer has frozen, or is simulated and at rest
_MOST_COPIES = 4
_APART = 0.05  # m between the positions that two senders report
_OFTEN, _WITHIN = 6, 12.0  # so many times in so many seconds are no accident


def keep_one_sender(recording: Recording, note: Callable[[str], None]) -> None:
    """Drops copies of scans, and all but one source of odometry."""
    streams = recording.streams
    scans = streams.get("scan")
    if (
        scans and scans.stamp is not None and scans.frames is not None and len(set(scans.frames)) == 1
    ):  # two lidars are refused
        first = _first_of_each_turn(scans.received, scans.stamp, scans.values[:, CHECKSUM])
        if not first.all():
            streams["scan"] = scans.take(first)
            note(f"{scans.topic} sends {np.sum(~first)} scans again; each turn of the lidar counts once")
    if odometry := streams.get("odom"):
        streams["odom"] = _one_odometry(recording, odometry, note)


def _first_of_each_turn(received: Array, stamps: Array, checksums: Array) -> Array:
    """Which scans, in time order, are no copy of an earlier one."""
    _, first, group, counts = np.unique(
        stamps + 1j * checksums, return_index=True, return_inverse=True, return_counts=True
    )
    again = (first[group] < np.arange(len(group))) & (received - received[first[group]] < _SLOWEST_TURN)
    # Copies may also have stamps of their own, or be further echoes with ranges of their own.
    starts = np.flatnonzero(np.append(True, (np.diff(checksums) != 0) & (np.diff(stamps) != 0)))
    lengths = np.diff(starts, append=len(stamps))
    copies = int(np.median(lengths))
    if len(starts) >= _OFTEN and 1 < copies <= _MOST_COPIES and period(received[starts]) < _SLOWEST_TURN:
        return (np.arange(len(stamps)) - np.repeat(starts, lengths)) % copies == 0
    return ~again | (counts[group] > _MOST_COPIES)


def _one_odometry(recording: Recording, odometry: Stream, note: Callable[[str], None]) -> Stream:
    """Of sources that take turns, the busiest of those most likely to track the base."""
    assert odometry.frames is not None and odometry.children is not None
    parents, children = odometry.frames, odometry.children
    if np.count_nonzero((parents[1:] != parents[:-1]) | (children[1:] != children[:-1])) < _OFTEN:
        return odometry
    counts = Counter(zip(parents.tolist(), children.tolist(), strict=True))
    kept = max(counts, key=lambda frames: (base_rank(recording, frame_name(frames[1])), counts[frames]))
    names = {frames: " to ".join(map(frame_name, frames)) for frames in counts}
    note(
        f"{odometry.topic} has two senders ({' and '.join(list(names.values())[:2])}), which would stop a "
        f"pilot; only {names[kept]} is used. Give each its own topic"
    )
    return odometry.take((parents == kept[0]) & (children == kept[1]))


def require_one_path(poses: Stream) -> None:
    """Senders that name the same frames cannot be told apart."""
    if len(intruders(poses.time, poses.values[:, :2], _APART, np.inf)) > len(poses) / 50:
        raise ScoutError(f"{poses.topic} has two senders, whose positions differ; give each its own topic")


def idle_zeros(times: Array, moving: Array) -> Array:
    """Which stops come time and again between the commands of a driver who does not pause for them."""
    driven, idle = np.flatnonzero(moving), np.zeros(len(times), bool)
    unpaused = np.diff(times[driven]) < min(1.5 * period(times[driven]), _SLOWEST_TURN + 0.1)
    cut_into = np.flatnonzero(unpaused & (np.diff(driven) > 1))
    for gap in cut_into[_recurring(times[driven[cut_into]])]:
        idle[driven[gap] + 1 : driven[gap + 1]] = True
    return idle


def intruders(times: Array, values: Array, clear: Array | float, within: float) -> Array:
    """When messages recur that stand `clear` of both neighbours, which agree and are `within` s apart."""
    before, this, after = values[:-2], values[1:-1], values[2:]
    away = np.minimum(np.abs(this - before), np.abs(this - after))
    apart = (away > np.maximum(clear, 3 * np.abs(after - before))).any(axis=1)
    rows = np.flatnonzero(apart & (times[2:] - times[:-2] < within))
    # One jittery sender keeps to its own beat. Two do so only by strictly taking turns.
    on_beat = np.isclose(np.diff(times), period(times), rtol=0.15)
    rows = rows[~(on_beat[rows] & on_beat[rows + 1]) | _recurring(rows, within=_OFTEN)]
    return times[rows + 1][_recurring(times[rows + 1])]


def _recurring(times: Array, within: float = _WITHIN) -> Array:
    """Which of these events are among several in a short time."""
    if len(times) < _OFTEN:
        return np.zeros(len(times), bool)
    return np.convolve(times[_OFTEN - 1 :] - times[: 1 - _OFTEN] < within, np.ones(_OFTEN)) > 0
