"""MCAP files. The mcap library makes an object of every message; this finds them in place."""

import io
import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress

from scout_learn.core.types import Array
from scout_learn.logs.formats.cdr import Bytes, gather
from scout_learn.logs.formats.storage import (
    BLOCK_BYTES,
    CORRUPT_CHUNK,
    CUT_SHORT,
    DECOMPRESSION_ERRORS,
    MAX_RECORD_BYTES,
    Block,
    Piece,
    Storage,
    Survey,
    Topic,
    decompress,
    packed,
    whole_records,
)

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _STATISTICS, _DATA_END = 2, 3, 4, 5, 6, 11, 15
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = _RECORD.size + 22  # channel, sequence, log time, publish time
_FOOTER_BYTES = _RECORD.size + 20 + len(MAGIC)


class McapFile(Storage):
    def survey(self) -> Survey:
        self._types: dict[int, str] = {}
        with suppress(struct.error, OSError, ValueError, OverflowError), self.path.open("rb") as file:
            file.seek(-_FOOTER_BYTES, io.SEEK_END)
            opcode, _, summary_start, _, crc, magic = struct.unpack("<BQQQI8s", file.read())
            if (opcode, magic) == (_FOOTER, MAGIC) and self.path.stat().st_size - summary_start < 1 << 26:
                file.seek(summary_start)
                summary = file.read()[: -4 - len(MAGIC)]
                if summary_start and crc in (0, zlib.crc32(summary)) and (found := self._summarised(summary)):
                    return found
        return super().survey()

    def _summarised(self, summary: bytes) -> Survey | None:
        survey = None
        for at in _walk(summary)[0]:
            self._declare(summary, at)
            if summary[at] == _STATISTICS:
                total, first, last, size = struct.unpack_from("<Q18xQQI", summary, at + _RECORD.size)
                counts = dict(struct.iter_unpack("<HQ", summary[at + 55 : at + 55 + size]))
                if total and sum(counts.values()) == total:
                    survey = Survey()
                    survey.add(counts, first, last)
        named = {channel for channel, topic in self.topics.items() if topic.type_name}
        return survey if survey and survey.counts.keys() <= named else None

    def blocks(self, channels: Collection[int] | None) -> Iterator[Block]:
        for data, at in packed(self._pieces()):
            yield from self._block(data, at)

    def _pieces(self) -> Iterator[Piece]:
        """The records in each chunk, and those between chunks."""
        size, loose = self.path.stat().st_size, bytearray()
        with self.path.open("rb") as file:
            at, opcode = file.seek(len(MAGIC)), None
            while at + _RECORD.size <= size:
                opcode, length = _RECORD.unpack(head := file.read(_RECORD.size))
                if opcode in (0, _DATA_END, _FOOTER) or length > MAX_RECORD_BYTES:
                    break
                at += _RECORD.size + length
                if opcode in (_SCHEMA, _CHANNEL, _MESSAGE) and at <= size:
                    loose += head + file.read(length)
                if loose and (opcode == _CHUNK or len(loose) >= BLOCK_BYTES):
                    yield bytes(loose), _walk(loose)[0]
                    loose.clear()
                if opcode == _CHUNK:
                    yield from self._unpack(file.read(min(length, size - file.tell())), whole=at <= size)
                elif opcode not in (_SCHEMA, _CHANNEL, _MESSAGE):
                    file.seek(at)
        if opcode not in (_DATA_END, _FOOTER):
            self.damage = CUT_SHORT
        if loose:
            yield bytes(loose), _walk(loose)[0]

    def _unpack(self, chunk: bytes, whole: bool) -> Iterator[Piece]:
        try:
            size, crc, name_length = struct.unpack_from("<16xQII", chunk)
            method = chunk[32 : 32 + name_length].decode()
            records = decompress(method, memoryview(chunk)[40 + name_length :], size)[:size]
            offsets, end = _walk(records)
            if whole and (end != size or (crc and crc != zlib.crc32(records))):
                raise ValueError("the chunk is not as it was written")
        except (struct.error, *DECOMPRESSION_ERRORS):
            self.damage = CORRUPT_CHUNK
        else:
            yield records, offsets

    def _block(self, data: Bytes, at: Array) -> Iterator[Block]:
        opcode = gather(data, at, "u1")[:, 0]
        for start in at[(opcode == _SCHEMA) | (opcode == _CHANNEL)].tolist():
            with suppress(struct.error):
                self._declare(data, start)
        end = at + _RECORD.size + gather(data, at + 1, "<i8")[:, 0]
        messages = (opcode == _MESSAGE) & (end - at >= _MESSAGE_HEAD)
        at, end = at[messages], end[messages]
        if len(at):
            channel, received = gather(data, at + 9, "<u2")[:, 0], gather(data, at + 15, "<i8")[:, 0]
            yield Block(data, channel, received, at + _MESSAGE_HEAD, end)

    def _declare(self, data: Bytes, at: int) -> None:
        """Take note of the record at `at`, if it is a schema or a channel."""
        if data[at] == _SCHEMA:
            self._types[struct.unpack_from("<H", data, at + 9)[0]] = _text(data, at + 11)[0]
        elif data[at] == _CHANNEL:
            channel, schema = struct.unpack_from("<HH", data, at + 9)
            name, after = _text(data, at + 13)
            self.topics[channel] = Topic.normalised(name, self._types.get(schema, ""), _text(data, after)[0])


def _walk(records: Bytes | bytearray) -> tuple[list[int], int]:
    offsets, at, length_at = [], 0, struct.Struct("<xQ").unpack_from
    with suppress(struct.error, OverflowError):  # running off the end is quicker than testing for it
        while True:
            offsets.append(at)
            at += length_at(records, at)[0] + 9
    return whole_records(offsets, len(records))


def _text(data: Bytes, at: int) -> tuple[str, int]:
    end = at + 4 + struct.unpack_from("<I", data, at)[0]
    return str(data[at + 4 : end], errors="replace"), end
