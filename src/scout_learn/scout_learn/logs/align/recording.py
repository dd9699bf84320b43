"""One pass over a bag keeps everything, but for the ranges of more scans than memory should hold."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import yaw_of
from scout_learn.core.robot import MAX_BEAMS
from scout_learn.core.sensing.scan import is_return
from scout_learn.core.types import Array, Json
from scout_learn.logs.align.topics import choose_topics
from scout_learn.logs.formats import cdr
from scout_learn.logs.formats.bags import Bag, Batch
from scout_learn.logs.settings import BagSettings

# The columns of a scan stream. NUMBER counts the topic's messages in the order of the files.
FIRST_ANGLE, STEP, RANGE_MIN, RANGE_MAX, BEAMS, RETURNS, NUMBER, CHECKSUM = range(8)
_SAMPLED_SCANS = 300
_MOST_KEPT = 50_000_000  # ranges, of 4 bytes; more are read again when they are needed
_TRANSFORM_PERIOD = 10**8  # ns; one transform is kept for each period
_ROUTE_SPACING = 0.05  # m


@dataclass(frozen=True)
class Stream:
    """One topic, or one pair of frames, a row a message. `clocks.align` sets `heard` and `time`."""

    topic: str
    values: Array  # poses are x, y, heading; odometry adds v, ω; commands are v, ω
    received: Array  # s since the bag began, by the recorder's clock
    place: Array  # in the order of the files
    stamp: Array | None  # s since the bag began, by the sender's clock
    frames: Array | None
    heard: Array = field(default_factory=lambda: np.zeros(0))  # when it arrived, by the common clock
    time: Array = field(default_factory=lambda: np.zeros(0))  # the same, without the network's hiccups
    children: Array | None = None  # odometry's child frames

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> "Stream":
        columns: Json = {
            name: column for name, column in vars(self).items() if isinstance(column, np.ndarray)
        }
        return replace(self, **{name: column[rows] for name, column in columns.items() if len(column)})

    @property
    def frame(self) -> str:
        return frame_name(self.frames[len(self) // 2]) if self.frames is not None else ""


@dataclass
class Recording:
    topics: dict[str, str]  # by role
    counts: dict[str, int]  # messages read, by role
    unsound: dict[str, int]  # those of them that hold non-finite numbers
    streams: dict[str, Stream]  # by role, without messages that hold non-finite numbers
    transforms: dict[tuple[str, str], Stream]  # by parent and child; position and quaternion
    samples: dict[int, Array]  # the ranges of scans spread over the bag, by NUMBER
    ranges: list[Array] | None  # those of all the scans, in blocks, unless they are too many

    @property
    def base_frame(self) -> str:
        """As the odometry names it."""
        odometry = self.streams.get("odom")
        return frame_name(odometry.children[0]) if odometry and odometry.children is not None else ""


def frame_name(raw: bytes) -> str:
    return raw.decode(errors="replace").strip("/")


def read_recording(bag: Bag, settings: BagSettings, roles: Sequence[str]) -> Recording:
    topics = choose_topics(bag.topics, settings, roles)
    wanted = [topic for topic in bag.topics if topic.name in topics.values() and topic.type_name in cdr.TYPES]
    scans = _Scans(sum(bag.counts[topic] for topic in wanted if topic.name == topics.get("scan")))
    role_of = {topic: role for role, topic in reversed(topics.items())}
    counts = dict.fromkeys(role_of, 0)
    batches: dict[str, list[Batch]] = {}
    edges: dict[tuple[str, str], list[Batch]] = {}
    for batch in bag.read(wanted):
        role, columns = role_of[batch.topic], batch.columns
        counts[batch.topic] += len(batch.received)
        values = columns.values
        if role in ("tf", "tf_static"):
            for edge, part in _by_edge(batch):
                edges.setdefault(edge, []).append(part)
            continue
        if columns.ranges is not None:
            values = scans.add(values, columns.ranges)
        elif role == "plan":
            for row, route in enumerate(values):
                values[row] = _thinned(route)
        elif role in ("odom", "pose", "goal_pose"):
            values = np.column_stack([planar(values), values[:, 7:]])
        kept = cdr.Columns(values, columns.stamp, columns.frame, columns.child if role == "odom" else None)
        batches.setdefault(batch.topic, []).append(batch._replace(columns=kept))
    streams = {topic: _joined(batches.pop(topic), bag.start) for topic in list(batches)}
    return Recording(
        topics,
        {role: counts[topic] for role, topic in topics.items()},
        {role: counts[topic] - len(streams.get(topic, ())) for role, topic in topics.items()},
        {role: streams[topic] for role, topic in topics.items() if streams.get(topic)},
        {edge: stream for edge, parts in edges.items() if (stream := _joined(parts, bag.start))},
        scans.samples,
        scans.blocks,
    )


def planar(poses: Array) -> Array:
    """Position and quaternion → x, y, heading."""
    return np.column_stack([poses[:, :2], yaw_of(*poses[:, 3:7].T)])


def has_geometry(scans: Array) -> Array:
    return (scans[:, BEAMS] > 0) & (scans[:, STEP] != 0)


class _Scans:
    """Keeps the ranges of a sample of the scans, and of all of them while there is room."""

    def __init__(self, expected: int) -> None:
        self.samples: dict[int, Array] = {}
        self.blocks: list[Array] | None = []
        self._count, self._stride = 0, 1 + expected // _SAMPLED_SCANS
        self._room: Array = np.empty(_MOST_KEPT, np.float32)  # takes memory only as it is filled

    def add(self, geometry: Array, ranges: Array) -> Array:
        """Gives these scans' rows of the stream."""
        values = _scan_summary(geometry, ranges, self._count)
        for row in range(-self._count % self._stride, len(values), self._stride):
            sample, longest = ranges[row, : int(values[row, BEAMS])], np.float32(values[row, RANGE_MAX])
            self.samples[self._count + row] = np.where(sample == longest, np.float32(np.inf), sample)
        self._count += len(values)
        if self.blocks is not None and ranges.size <= len(self._room):
            block, self._room = np.split(self._room, [ranges.size])
            block[:] = ranges.ravel()
            self.blocks.append(block.reshape(ranges.shape))
        else:
            self.blocks, self._room = None, np.empty(0)
        return values


def _scan_summary(geometry: Array, ranges: Array, first_number: int) -> Array:
    if ranges.shape[1] > MAX_BEAMS:
        raise ScoutError(f"a scan has {ranges.shape[1]} beams; the limit is {MAX_BEAMS}")
    geometry[~np.isfinite(geometry[:, FIRST_ANGLE] + geometry[:, STEP]), STEP] = 0
    geometry = np.nan_to_num(geometry, posinf=0, neginf=0)
    farthest = np.where(geometry[:, RANGE_MAX] > 0, geometry[:, RANGE_MAX], 1e6).astype(np.float32)
    nearest = np.maximum(geometry[:, RANGE_MIN], 0.01).astype(np.float32)
    hits, beams = is_return(ranges, nearest[:, None], farthest[:, None]), geometry[:, BEAMS].astype(int)
    returns = hits.sum(axis=1, dtype=np.uint16) - hits[:, -1] * (ranges.shape[1] - beams)
    checksums = [zlib.crc32(scan[:count]) for scan, count in zip(ranges, beams.tolist(), strict=True)]
    return np.column_stack([geometry, returns, first_number + np.arange(len(ranges)), checksums])


def _thinned(route: Array) -> Array:
    route = route[np.isfinite(route).all(axis=1)]
    along = np.cumsum(np.hypot(*np.diff(route, axis=0, prepend=route[:1]).T)) // _ROUTE_SPACING
    kept = np.diff(along, prepend=-1) > 0
    kept[-1:] = True
    return route[kept].astype(np.float32)


def _by_edge(batch: Batch) -> Iterator[tuple[tuple[str, str], Batch]]:
    values, _, parents, children, _, message = batch.columns
    assert parents is not None and children is not None and message is not None
    left = np.argsort(message, kind="stable")
    while len(left):
        parent, child = parents[left[0]], children[left[0]]
        same = (children[left] == child) & (parents[left] == parent)
        rows, left = left[same], left[~same]
        rows = rows[np.diff(batch.received[message[rows]] // _TRANSFORM_PERIOD, prepend=-1) != 0]
        part = Batch(
            batch.topic, batch.received[message[rows]], batch.place[message[rows]], cdr.Columns(values[rows])
        )
        yield (frame_name(parent), frame_name(child)), part


def _joined(batches: list[Batch], start: int) -> Stream:
    topics, received, places, parts = zip(*batches, strict=True)
    values, stamp, frames, children, *_ = cdr.concatenate(list(parts))
    stamp = None if stamp is None else (stamp - start) / 1e9
    heard = (np.concatenate(received) - start) / 1e9
    stream = Stream(topics[0], values, heard, np.concatenate(places), stamp, frames, children=children)
    if values.dtype.kind == "f" and not (sound := np.all(np.abs(values) < 1e12, axis=1)).all():
        stream = stream.take(sound)
    ordered = (np.diff(stream.place) >= 0).all()  # not so where a topic has two types
    return stream if ordered else stream.take(np.argsort(stream.place, kind="stable"))
