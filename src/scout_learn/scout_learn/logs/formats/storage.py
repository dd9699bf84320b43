"""What every kind of storage file offers."""

import bz2
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import lz4.frame
import numpy as np
import zstandard

from scout_learn.core.types import Array
from scout_learn.logs.formats.cdr import Bytes

BLOCK_BYTES = 1 << 23  # enough messages to decode side by side, and few enough to stay in cache
MAX_RECORD_BYTES = 1 << 30
DECOMPRESSION_ERRORS = (zstandard.ZstdError, RuntimeError, OSError, ValueError)
CORRUPT_CHUNK, CUT_SHORT = "has a corrupt chunk, which was left out", "is cut short"

Piece = tuple[Bytes, list[int]]  # whole records, and where each begins


class Topic(NamedTuple):
    name: str
    type_name: str
    encoding: str

    @classmethod
    def normalised(cls, name: str, type_name: str, encoding: str) -> "Topic":
        full_type = type_name.replace("/", "/msg/") if type_name.count("/") == 1 else type_name
        return cls("/" + name.strip("/"), full_type, encoding)


class Block(NamedTuple):
    """Messages of any topics, in the file's order. The next block may overwrite `data`."""

    data: Bytes
    channel: Array
    received: Array  # ns
    start: Array  # offsets in `data`
    end: Array

    @classmethod
    def of(cls, channels: Sequence[int], times: Sequence[int], messages: Sequence[Bytes]) -> "Block":
        sizes = np.fromiter(map(len, messages), np.int64, len(messages))
        end = np.cumsum(sizes)
        return cls(b"".join(messages), np.array(channels), np.array(times, np.int64), end - sizes, end)


@dataclass
class Survey:
    counts: Counter[int] = field(default_factory=Counter)  # by channel
    first: int = 2**63 - 1  # ns
    last: int = 0

    def add(self, counts: dict[int, int], first: int, last: int) -> None:
        self.counts.update(counts)
        if any(counts.values()):
            self.first, self.last = min(self.first, first), max(self.last, last)


class Storage(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[int, Topic] = {}  # by channel; complete after `survey`
        self.damage = ""  # how the file is broken, as far as it has been read

    @abstractmethod
    def blocks(self, channels: Collection[int] | None) -> Iterator[Block]:
        """At least the messages of these channels; None is all of them."""

    def survey(self) -> Survey:
        """Count by reading everything. Subclasses use the file's index where it has one."""
        survey = Survey()
        for block in self.blocks(None):
            survey.add(Counter(block.channel.tolist()), int(block.received.min()), int(block.received.max()))
        return survey


def packed(pieces: Iterable[Piece]) -> Iterator[tuple[memoryview, Array]]:
    """Pieces joined into blocks, all in one buffer: fresh memory costs more than reading the file does."""
    buffer, starts, size = memoryview(b""), list[Array](), 0
    for piece, offsets in pieces:
        if size and size + len(piece) > len(buffer):
            yield buffer[:size], np.concatenate(starts)
            starts, size = [], 0
        if len(piece) > len(buffer):
            buffer = np.empty(max(len(piece), BLOCK_BYTES), np.uint8).data
        if offsets:
            buffer[size : size + len(piece)] = piece
            starts.append(np.array(offsets) + size)
            size += len(piece)
    if size:
        yield buffer[:size], np.concatenate(starts)


def whole_records(offsets: list[int], size: int) -> tuple[list[int], int]:
    """Of a walk that ran off the end, where each whole record begins, and where the last one ends."""
    if offsets[-1] > size:
        offsets.pop()
    return offsets[:-1], offsets[-1]


def decompress(method: str, data: Bytes, size: int) -> Bytes:
    """At most `size` bytes, and as many as there are if the data is cut short."""
    if method in ("", "none"):
        return data
    if not 0 <= size <= MAX_RECORD_BYTES:
        raise ValueError("a chunk claims an impossible size")
    if method == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(size)
    if method == "lz4":
        return lz4.frame.LZ4FrameDecompressor().decompress(data, size)
    if method == "bz2":
        return bz2.BZ2Decompressor().decompress(data, size)
    raise ValueError(f"unknown compression {method!r}")
