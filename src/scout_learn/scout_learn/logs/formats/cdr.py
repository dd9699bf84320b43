"""Decodes the few message types Scout needs, a whole column of messages at a time, from CDR or ROS 1."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.core.types import Array

Bytes = bytes | memoryview

_CORRUPT = "a message is corrupt: a length in it points past its end"
_MAX_PADDED_BYTES = 1 << 28


class Columns(NamedTuple):
    """One row a message, or a transform of a TFMessage."""

    values: Array  # as each type's decoder says
    stamp: Array | None = None  # ns
    frame: Array | None = None  # bytes
    child: Array | None = None  # bytes
    ranges: Array | None = None  # (N, most beams); a short scan repeats its last beam
    message: Array | None = None  # which message each row came from, where they differ


def gather(data: Bytes, at: Array, dtype: str, count: int = 1) -> Array:
    """(len(at), count) numbers from any byte offsets."""
    width = np.dtype(dtype).itemsize * count
    if not width or not len(at):
        return np.zeros((len(at), count), dtype)
    windows = np.ndarray((len(data) - width + 1,), f"V{width}", data, strides=(1,))
    return windows[at].view(dtype).reshape(len(at), count)


@dataclass
class _Cursor:
    """A place in each of many messages. Nothing is read or allocated before its length is checked."""

    data: Bytes
    at: Array
    end: Array
    origin: Array  # what alignment is counted from
    big_endian: Array
    ros1: bool

    def take(self, rows: Array) -> "_Cursor":
        return _Cursor(
            self.data, self.at[rows], self.end[rows], self.origin[rows], self.big_endian[rows], self.ros1
        )

    def skip(self, size: int, count: Any = 1) -> Array:
        """Step over `count` items of `size` bytes, and return where they begin."""
        start = self.at if self.ros1 or size == 1 else self.at + ((self.origin - self.at) & (size - 1))
        self.at = start + size * count
        if np.count_nonzero(self.at > self.end):
            raise ScoutError(_CORRUPT)
        return start

    def numbers(self, dtype: str, count: int) -> Array:
        return self._native(gather(self.data, self.skip(np.dtype(dtype).itemsize, count), dtype, count))

    def length(self) -> Array:
        return self.numbers("<u4", 1)[:, 0].astype(np.int64)

    def sequence(self, dtype: str) -> tuple[Array, Array]:
        """Items (N, longest) and their counts. Numbers are padded with the last one, and text with NUL."""
        size, counts = np.dtype(dtype).itemsize, self.length()
        start, longest = self.skip(size, counts), int(counts.max(initial=1))
        if (counts == longest).all():
            return self._native(gather(self.data, start, dtype, longest)), counts
        if len(counts) * longest * size > _MAX_PADDED_BYTES:
            raise ScoutError(f"a message holds {longest} items, far more than the others of its topic")
        items = np.zeros((len(counts), longest), dtype)
        for count in set(counts.tolist()) - {0}:
            rows = counts == count
            items[rows, :count] = found = gather(self.data, start[rows], dtype, count)
            items[rows, count:] = found[:, -1:] if size > 1 else 0
        return self._native(items), counts

    def text(self) -> Array:
        letters, _ = self.sequence("u1")
        return letters.view(f"S{letters.shape[1]}")[:, 0]

    def items(self) -> Iterator[tuple[Array, "_Cursor"]]:
        """For each place in a sequence of messages, the rows that have it and a cursor to read it with."""
        counts = self.length()
        for place in range(counts.max(initial=0)):
            rows = np.flatnonzero(counts > place)
            yield rows, (item := self.take(rows))
            self.at[rows] = item.at

    def header(self) -> tuple[Array, Array]:
        seconds, nanoseconds = self.numbers("<i4", 2 + self.ros1).T[-2:]  # ROS 1 starts with a counter
        return seconds.astype(np.int64) * 10**9 + nanoseconds, self.text()

    def _native(self, values: Array) -> Array:
        if np.count_nonzero(self.big_endian):
            values[self.big_endian] = values[self.big_endian].byteswap()
        return values


def _scan(cursor: _Cursor) -> Columns:
    """angle_min, angle_increment, range_min, range_max and the number of beams."""
    header, geometry = cursor.header(), cursor.numbers("<f4", 7)
    ranges, beams = cursor.sequence("<f4")
    cursor.skip(4, cursor.length())  # intensities: a wrong count of ranges shows here
    return Columns(np.column_stack([geometry[:, [0, 2, 5, 6]], beams]), *header, ranges=ranges)


def _pose(cursor: _Cursor) -> Columns:
    """Position x, y, z and orientation x, y, z, w."""
    header = cursor.header()
    return Columns(cursor.numbers("<f8", 7), *header)


def _transform(cursor: _Cursor) -> Columns:
    header, child = cursor.header(), cursor.text()
    return Columns(cursor.numbers("<f8", 7), *header, child)


def _twist(cursor: _Cursor) -> Columns:
    """linear.x and angular.z."""
    return Columns(cursor.numbers("<f8", 6)[:, [0, 5]])


def _twist_stamped(cursor: _Cursor) -> Columns:
    header = cursor.header()
    return Columns(_twist(cursor).values, *header)


def _odometry(cursor: _Cursor) -> Columns:
    """The pose, then the twist."""
    pose = _transform(cursor)
    cursor.skip(8, 36)
    twist = _twist(cursor).values
    cursor.skip(8, 36)
    return pose._replace(values=np.hstack([pose.values, twist]))


def _transforms(cursor: _Cursor) -> Columns:
    """Rows are in order of their place in a message, and then of their message."""
    left = cursor.length()
    message, parts = np.arange(len(left)), list[Columns]()
    while not parts or left.any():
        cursor, message, left = cursor.take(left > 0), message[left > 0], left[left > 0] - 1
        parts.append(_transform(cursor)._replace(message=message))
    return concatenate(parts)


def _path(cursor: _Cursor) -> Columns:
    """An object for each message: its points (poses, 2)."""
    header, counts = cursor.header(), cursor.length()
    routes = np.empty(len(counts), object)
    for row, count in enumerate(counts.tolist()):
        one, parts = cursor.take(np.array([row])), [np.zeros((0, 7))]
        while count:
            # After one pose, the others are nearly always of one size, and can be read side by side.
            start = one.at[0]
            parts.append(_pose(one).values)
            size, count = one.at[0] - start, count - 1
            if len(parts) == 3 and count and one.at[0] + size * count <= one.end[0]:
                starts = one.at[0] + size * np.arange(count)
                rest = replace(one.take(np.zeros(count, int)), at=starts, end=starts + size)
                try:
                    poses = _pose(rest).values
                except ScoutError:
                    continue
                if (rest.at == rest.end).all():
                    parts.append(poses)
                    break
        routes[row] = np.concatenate(parts)[:, :2].copy()
    return Columns(routes, *header)


def _map(cursor: _Cursor) -> Columns:
    """An object for each message: its resolution, its origin's pose and its cells (rows, columns)."""
    header = cursor.header()
    cursor.skip(4, 2)  # when it was loaded
    resolutions, sizes, origins = cursor.numbers("<f4", 1), cursor.numbers("<u4", 2), cursor.numbers("<f8", 7)
    counts = cursor.length()
    if (counts != sizes.prod(axis=1)).any():
        raise ScoutError("a map is corrupt: its cells do not fill its width and height")
    cells = (
        np.frombuffer(cursor.data, np.int8, count, start).reshape(size[::-1]).copy()
        for start, count, size in zip(cursor.skip(1, counts), counts, sizes, strict=True)
    )
    return Columns(np.fromiter(zip(resolutions[:, 0], origins, cells, strict=True), object), *header)


def _diagnostics(cursor: _Cursor) -> Columns:
    """An object for each message: a dict for each status, of its values and its `message`."""

    def texts(at: _Cursor) -> list[str]:
        return [text.decode(errors="replace") for text in at.text().tolist()]

    cursor.header()
    arrays = np.fromiter(([] for _ in cursor.at), object)
    for rows, status in cursor.items():
        status.skip(1)  # the level
        _, messages, _ = texts(status), texts(status), texts(status)
        found: list[dict[str, str]] = [{} for _ in rows]
        for own, pair in status.items():
            for row, key, value in zip(own, texts(pair), texts(pair), strict=True):
                found[row][key] = value
        for row, values, message in zip(rows, found, messages, strict=True):
            arrays[row].append(values | {"message": message})
    return Columns(arrays)


def _hazards(cursor: _Cursor) -> Columns:
    """Whether any of a Create 3's hazards is a bump."""
    cursor.header()
    bumped = np.zeros(len(cursor.at), bool)
    for rows, hazard in cursor.items():
        hazard.header()
        bumped[rows] |= hazard.numbers("u1", 1)[:, 0] == 1
    return Columns(bumped)


SCAN, ODOMETRY, PATH = "sensor_msgs/msg/LaserScan", "nav_msgs/msg/Odometry", "nav_msgs/msg/Path"
TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
POSE, POSE_WITH_COVARIANCE = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped"
TRANSFORM, TF, OLD_TF = "geometry_msgs/msg/TransformStamped", "tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"
BOOL, STRING = "std_msgs/msg/Bool", "std_msgs/msg/String"
DIAGNOSTICS, MAP = "diagnostic_msgs/msg/DiagnosticArray", "nav_msgs/msg/OccupancyGrid"
HAZARDS, NEATO_BUMP = "irobot_create_msgs/msg/HazardDetectionVector", "neato2_interfaces/msg/Bump"
_DECODERS: dict[str, Callable[[_Cursor], Columns]] = {
    SCAN: _scan,
    ODOMETRY: _odometry,
    PATH: _path,
    MAP: _map,
    TWIST: _twist,
    TWIST_STAMPED: _twist_stamped,
    POSE: _pose,
    POSE_WITH_COVARIANCE: _pose,
    TRANSFORM: _transform,
    TF: _transforms,
    OLD_TF: _transforms,
    BOOL: lambda cursor: Columns(cursor.numbers("u1", 1)[:, 0] > 0),
    STRING: lambda cursor: Columns(cursor.text()),
    DIAGNOSTICS: _diagnostics,
    HAZARDS: _hazards,
    NEATO_BUMP: lambda cursor: Columns(cursor.numbers("<u4", 1)[:, 0] > 0),  # four switches, a byte each
}
TYPES = frozenset(_DECODERS)


def decode(type_name: str, data: Bytes, start: Array, end: Array, *, ros1: bool = False) -> Columns:
    """The messages that lie in `data` from each `start` to its `end`."""
    cursor = _Cursor(data, start, end, start + 4, np.zeros(len(start), bool), ros1)
    if not ros1:
        encapsulation = gather(data, cursor.skip(1, 4), ">u2")[:, 0]
        if (encapsulation > 1).any():
            raise ScoutError("a message is corrupt: it does not begin as plain CDR does")
        cursor.big_endian = encapsulation == 0
    with np.errstate(invalid="ignore"):  # widening a signalling NaN
        return _DECODERS[type_name](cursor)


def concatenate(parts: list[Columns]) -> Columns:
    """A column that some part lacks is left out."""
    columns: list[Any] = [
        None if any(piece is None for piece in pieces) else np.concatenate(pieces)
        for pieces in zip(*parts, strict=True)
    ]
    return Columns(*columns)
