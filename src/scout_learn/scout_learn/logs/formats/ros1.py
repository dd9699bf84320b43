"""ROS 1 bags of format 2.0. rosbags needs their index, which a killed recorder never writes."""

import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

import numpy as np

from scout_learn.core.types import Array
from scout_learn.logs.formats.cdr import Bytes, gather
from scout_learn.logs.formats.storage import (
    CORRUPT_CHUNK,
    CUT_SHORT,
    DECOMPRESSION_ERRORS,
    Block,
    Piece,
    Storage,
    Survey,
    Topic,
    decompress,
    packed,
    whole_records,
)

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\2", b"\5", b"\6", b"\7"
_MALFORMED = (struct.error, KeyError, *DECOMPRESSION_ERRORS)
# How the fields of a message's header begin: a length, and four letters.
_MESSAGE_FIELDS = np.frombuffer(b"\4\0\0\0op=\2\x09\0\0\0conn\x0d\0\0\0time", "<u8")
_MOST_FIELDS = 8

Fields = dict[bytes, bytes]


class _Record(NamedTuple):
    head: bytes  # the header, between its length and the data's
    data: bytes
    whole: bool

    @property
    def fields(self) -> Fields:
        return _fields(self.head[4:-4])


class Ros1File(Storage):
    def survey(self) -> Survey:
        with suppress(StopIteration, OverflowError, *_MALFORMED), self.path.open("rb") as file:
            size, survey, chunks = self.path.stat().st_size, Survey(), 0
            file.seek(len(MAGIC))
            header = next(_records(file, size)).fields
            file.seek(_number(header[b"index_pos"]) or size)
            for record in _records(file, size):
                self._declare(fields := record.fields, record.data)
                if fields[b"op"] == _CHUNK_INFO:
                    times = _time(fields[b"start_time"]), _time(fields[b"end_time"])
                    survey.add(dict(struct.iter_unpack("<II", record.data)), *times)
                    chunks += 1
            if chunks and chunks == _number(header[b"chunk_count"]):
                return survey
        self.damage = CUT_SHORT
        return super().survey()

    def blocks(self, channels: Collection[int] | None) -> Iterator[Block]:
        for data, at in packed(self._pieces()):
            header_end = at + 4 + gather(data, at, "<u4")[:, 0]
            start = header_end + 4
            end = start + gather(data, header_end, "<u4")[:, 0]
            field_ends = _message_fields(data, at + 4, header_end)
            messages = field_ends.all(axis=0)
            for row in np.flatnonzero(~messages):
                with suppress(*_MALFORMED):
                    self._declare(
                        _fields(bytes(data[at[row] + 4 : header_end[row]])), data[start[row] : end[row]]
                    )
            if messages.any():
                _, channel_end, time_end = field_ends[:, messages]
                channel, time = gather(data, channel_end - 4, "<u4"), gather(data, time_end - 8, "<u4", 2)
                yield Block(data, channel[:, 0], time @ [10**9, 1], start[messages], end[messages])

    def _pieces(self) -> Iterator[Piece]:
        """In chunks or not: an unfinished chunk has no length, and its records follow."""
        with self.path.open("rb") as file:
            file.seek(len(MAGIC))
            for record in _records(file, self.path.stat().st_size):
                fields = record.fields
                if fields.get(b"op") in (_MESSAGE, _CONNECTION) and record.whole:
                    yield record.head + record.data, [0]
                elif fields.get(b"op") == _CHUNK:
                    try:
                        size = _number(fields[b"size"])
                        records = decompress(fields[b"compression"].decode(), record.data, size)
                    except _MALFORMED:
                        records, size = b"", 1
                    offsets, end = _walk(records)
                    if record.whole and end != size:
                        self.damage = CORRUPT_CHUNK
                    yield records, offsets

    def _declare(self, fields: Fields, data: Bytes) -> None:
        if fields[b"op"] == _CONNECTION:
            name, type_name = (
                text.decode(errors="replace") for text in (fields[b"topic"], _fields(bytes(data))[b"type"])
            )
            self.topics[_number(fields[b"conn"])] = Topic.normalised(name, type_name, "ros1")


def _records(file: BinaryIO, size: int) -> Iterator[_Record]:
    at = file.tell()
    while at + 8 <= size:
        header_length = _number(head := file.read(4))
        at += header_length + 8
        if at > size or not header_length:
            return
        head += file.read(header_length + 4)
        length = _number(head[-4:])
        data = file.read(min(length, size - at))
        at += length
        yield _Record(head, data, at <= size)


def _walk(records: Bytes) -> tuple[list[int], int]:
    offsets, at, length_at = [0], 0, struct.Struct("<I").unpack_from
    with suppress(struct.error):  # running off the end is quicker than testing for it
        while header_length := length_at(records, at)[0]:
            at += header_length + 8 + length_at(records, at + 4 + header_length)[0]
            offsets.append(at)
    return whole_records(offsets, len(records))


def _message_fields(data: Bytes, at: Array, end: Array) -> Array:
    """Where each of a message's fields ends (3, headers), in any order; 0 in a header that lacks it."""
    found, rows = np.zeros((len(_MESSAGE_FIELDS), len(at)), np.int64), np.arange(len(at))
    for _ in range(_MOST_FIELDS):
        more = at + 8 <= end
        rows, at, end = rows[more], at[more], end[more]
        beginnings = gather(data, at, "<u8")
        at = at + 4 + beginnings.view("<u4")[:, 0]
        for ends, beginning in zip(found, _MESSAGE_FIELDS, strict=True):
            matches = (beginnings[:, 0] == beginning) & (at <= end)
            ends[rows[matches]] = at[matches]
    return found


def _fields(header: bytes) -> Fields:
    fields, at = {}, 0
    while at < len(header):
        start, at = at + 4, at + 4 + _number(header[at : at + 4])
        name, _, value = header[start:at].partition(b"=")
        fields[name] = value
    return fields


def _number(raw: bytes) -> int:
    return int.from_bytes(raw, "little")


def _time(raw: bytes) -> int:
    seconds, nanoseconds = struct.unpack("<II", raw)
    return seconds * 10**9 + nanoseconds
