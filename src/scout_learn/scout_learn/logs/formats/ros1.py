"""ROS 1 bags of format 2.0. rosbags needs their index, which a killed recorder never writes."""

import io
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import BinaryIO

from scout_learn.logs.formats.storage import (
    BLOCK_BYTES,
    DECOMPRESSION_ERRORS,
    Block,
    Storage,
    Survey,
    Topic,
    decompress,
)

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\2", b"\5", b"\6", b"\7"
_MALFORMED = (struct.error, KeyError, *DECOMPRESSION_ERRORS)

Fields = dict[bytes, bytes]


class Ros1File(Storage):
    def survey(self) -> Survey:
        with suppress(StopIteration, OverflowError, *_MALFORMED), self.path.open("rb") as file:
            size, survey, chunks = self.path.stat().st_size, Survey(), 0
            file.seek(len(MAGIC))
            header, _, _ = next(_records(file, size))
            file.seek(_number(header[b"index_pos"]) or size)
            for fields, data, _ in _records(file, size):
                self._declare(fields, data)
                if fields[b"op"] == _CHUNK_INFO:
                    times = _time(fields[b"start_time"]), _time(fields[b"end_time"])
                    survey.add(dict(struct.iter_unpack("<II", data)), *times)
                    chunks += 1
            if chunks and chunks == _number(header[b"chunk_count"]):
                return survey
        self.damage = "is cut short"
        return super().survey()

    def blocks(self, channels: Collection[int] | None) -> Iterator[Block]:
        rows, size = [], 0
        for fields, data in self._contents():
            with suppress(*_MALFORMED):
                self._declare(fields, data)
                if fields[b"op"] == _MESSAGE and (channels is None or _number(fields[b"conn"]) in channels):
                    rows.append((_number(fields[b"conn"]), _time(fields[b"time"]), data))
                    size += len(data)
            if size >= BLOCK_BYTES:
                yield Block.of(*zip(*rows, strict=True))
                rows, size = [], 0
        if rows:
            yield Block.of(*zip(*rows, strict=True))

    def _contents(self) -> Iterator[tuple[Fields, bytes]]:
        """Whole records, in chunks or not: an unfinished chunk has no length, and its records follow."""
        with self.path.open("rb") as file:
            file.seek(len(MAGIC))
            for fields, data, whole in _records(file, self.path.stat().st_size):
                if fields.get(b"op") != _CHUNK:
                    if whole:
                        yield fields, data
                    continue
                try:
                    size = _number(fields[b"size"])
                    records = decompress(fields[b"compression"].decode(), data, size)
                except _MALFORMED:
                    records, size = b"", 1
                read = 0
                for inner, content, complete in _records(stream := io.BytesIO(records), len(records)):
                    if complete:
                        read = stream.tell()
                        yield inner, content
                if whole and read != size:
                    self.damage = "has a corrupt chunk, which was left out"

    def _declare(self, fields: Fields, data: bytes) -> None:
        if fields[b"op"] == _CONNECTION:
            name, type_name = (
                text.decode(errors="replace") for text in (fields[b"topic"], _fields(data)[b"type"])
            )
            self.topics[_number(fields[b"conn"])] = Topic.normalised(name, type_name, "ros1")


def _records(stream: BinaryIO, size: int) -> Iterator[tuple[Fields, bytes, bool]]:
    """Each record's header, its data, and whether all of the data is there."""
    at = stream.tell()
    while at + 8 <= size:
        header_length = _number(stream.read(4))
        at += header_length + 8
        if at > size or not header_length:
            return
        header = stream.read(header_length + 4)
        length = _number(header[-4:])
        data = stream.read(min(length, size - at))
        at += length
        yield _fields(header[:-4]), data, at <= size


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
