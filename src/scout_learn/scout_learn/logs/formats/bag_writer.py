"""Writes a rosbag2 that Humble and Jazzy both play: MCAP files and version 5 metadata."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer
from rosbags.typesys import Stores, get_typestore

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import MEGABYTE
from scout_learn.core.types import Json

_CHUNK_BYTES = 4 * MEGABYTE
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _NameTakenError(ScoutError):
    pass


class _Topic(NamedTuple):
    type_name: str
    qos: str
    definition: str


@dataclass
class _Part:
    """What one storage file holds."""

    name: str
    counts: Counter[str] = field(default_factory=Counter)
    first: int = 2**63 - 1
    last: int = 0


class BagWriter:
    """A new bag in the folder `path`. It is a whole bag, which any reader opens, after every `flush()`.

    When a write fails, as on a full disk, the bag is closed as it last stood and a ScoutError is raised.
    """

    def __init__(self, path: Path, split_megabytes: float = 1000) -> None:
        self.path, self._split_bytes = path, split_megabytes * MEGABYTE
        self._topics: dict[str, _Topic] = {}
        self._parts: list[_Part] = []
        self._pending: list[tuple[str, int, bytes]] = []
        self._pending_bytes = 0
        self._writer: Any = None  # of the part that is open
        self.closed = False
        _typestore()  # loaded now, so that the first message does not wait for it
        try:
            path.mkdir(parents=True, exist_ok=path.is_dir() and not any(path.iterdir()))
            self._start_part()
            self._write_metadata()
        except FileExistsError:
            raise _NameTakenError(
                f"{path}: already exists, and is never overwritten; choose a new name"
            ) from None
        except OSError as error:
            raise ScoutError(f"{path}: cannot write a bag: {error.strerror}; choose another place") from error

    @classmethod
    def numbered(cls, path: Path, split_megabytes: float = 1000) -> "BagWriter":
        """At the first free one of path, path_2, path_3 and so on, even if another writer races for it."""
        path = path.resolve()
        name, number = path, 1
        while True:
            with suppress(_NameTakenError):
                return cls(name, split_megabytes)
            number += 1
            name = Path(f"{path}_{number}")

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def message_count(self) -> int:
        """Messages that have reached the disk."""
        return sum(part.counts.total() for part in self._parts)

    def add_topic(
        self,
        topic: str,
        type_name: str,
        *,
        reliable: bool = True,
        latched: bool = False,
        definition: str | None = None,
    ) -> None:
        """Set the QoS that `ros2 bag play` offers, and the .msg text of a type that is not standard."""
        if definition is None and type_name in _typestore().fielddefs:
            definition = _typestore().generate_msgdef(type_name, ros_version=2)[0]
        self._topics.setdefault(topic, _Topic(type_name, _qos(reliable, latched), definition or ""))

    def write(self, topic: str, type_name: str, time_ns: int, cdr_bytes: bytes) -> None:
        """`topic` is a full name, such as /scan, and `type_name` is like sensor_msgs/msg/LaserScan."""
        if self.closed:
            raise ScoutError(f"{self.path}: the bag is closed; start a new one")
        if topic not in self._topics:
            self.add_topic(topic, type_name)
        if type_name != self._topics[topic].type_name:
            raise ScoutError(f"{topic} has two types, {self._topics[topic].type_name} and {type_name}")
        self._pending.append((topic, time_ns, cdr_bytes))
        self._pending_bytes += len(cdr_bytes)
        if self._pending_bytes >= min(_CHUNK_BYTES, self._split_bytes):
            self._save()

    def flush(self) -> None:
        """Put all that was written beyond the reach of a crash or a power cut."""
        if self._pending:
            self._save(sync=True)

    def close(self) -> None:
        if not self.closed:
            self._save(finish=True)
            self.closed = True

    def _save(self, *, sync: bool = False, finish: bool = False) -> None:
        try:
            if self._pending:
                self._write_chunk()
                if sync:
                    os.fsync(self._file.fileno())
            if self._writer and (finish or self._sound_bytes >= self._split_bytes):
                self._writer.finish()
                self._file.close()
                self._writer = None
            self._write_metadata()
        except OSError as error:
            self._salvage()
            raise ScoutError(
                f"{self.path}: recording stopped: {error.strerror}; "
                f"the first {self.message_count} messages are saved; free some space and start a new bag"
            ) from error

    def _start_part(self) -> Any:
        part = _Part(f"{self.path.absolute().name}_{len(self._parts)}.mcap")
        self._file = (self.path / part.name).open("xb")
        self._parts.append(part)
        self._channels: dict[str, int] = {}
        self._sound_bytes = 0  # the file is whole up to here
        self._writer = Writer(self._file, chunk_size=2**62)  # a chunk ends when it is flushed
        self._writer.start(profile="ros2", library="scout")
        self._seal()
        return self._writer

    def _seal(self) -> None:
        """End the file here, without an index. The next chunk, or the real ending, overwrites that."""
        self._writer.flush()
        end = self._file.tell()
        self._file.write(_plain_ending())
        self._file.flush()
        self._sound_bytes = self._file.seek(end)

    def _write_chunk(self) -> None:
        writer = self._writer or self._start_part()
        pending, self._pending, self._pending_bytes = self._pending, [], 0
        topics, times, _ = zip(*pending, strict=True)
        counts = Counter(topics)
        for topic in counts:
            if topic not in self._channels:
                type_name, qos, definition = self._topics[topic]
                encoding = "ros2msg" if definition else ""  # MCAP's mark for an unknown definition
                schema = writer.register_schema(type_name, encoding, definition.encode())
                self._channels[topic] = writer.register_channel(
                    topic, "cdr", schema, {"offered_qos_profiles": qos}
                )
        for topic, time_ns, data in pending:
            writer.add_message(self._channels[topic], time_ns, data, time_ns)
        self._seal()
        part = self._parts[-1]
        part.counts += counts
        part.first, part.last = min(part.first, *times), max(part.last, *times)

    def _salvage(self) -> None:
        """Cut off the half-written chunk, and put back the ending that it overwrote."""
        self.closed, self._pending = True, []
        with suppress(OSError):
            self._file.close()
        with suppress(OSError):
            file = self.path / self._parts[-1].name
            if len(self._parts) > 1 and not self._parts[-1].counts:
                self._parts.pop()
                file.unlink()
            elif self._writer:
                os.truncate(file, self._sound_bytes)
                with file.open("ab") as stream:
                    stream.write(_plain_ending())
        with suppress(OSError):
            self._write_metadata()

    def _write_metadata(self) -> None:
        counts = sum((part.counts for part in self._parts), Counter[str]())
        topics = [
            {
                "topic_metadata": {
                    "name": topic,
                    "type": self._topics[topic].type_name,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": self._topics[topic].qos,
                },
                "message_count": count,
            }
            for topic, count in counts.items()
        ]
        information = {
            "version": 5,
            "storage_identifier": "mcap",
            **_extent(self._parts),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [part.name for part in self._parts],
            "files": [{"path": part.name, **_extent([part])} for part in self._parts],
        }
        text = yaml.dump({"rosbag2_bagfile_information": information}, Dumper=_DUMPER, sort_keys=False)
        draft = self.path / ".metadata.draft"  # `atomic` needs room for a folder too, which a full disk lacks
        try:
            draft.write_text(text)
            draft.replace(self.path / "metadata.yaml")
        finally:
            draft.unlink(missing_ok=True)


@cache
def _typestore() -> Any:
    return get_typestore(Stores.ROS2_JAZZY)


def _plain_ending() -> bytes:
    ending: Any = RecordBuilder()
    DataEnd(0).write(ending)
    Footer(0, 0, 0).write(ending)
    return bytes(ending.end() + MCAP0_MAGIC)


def _extent(parts: list[_Part]) -> Json:
    last = max(part.last for part in parts)
    first = min(last, *(part.first for part in parts))
    return {
        "starting_time": {"nanoseconds_since_epoch": first},
        "duration": {"nanoseconds": last - first},
        "message_count": sum(part.counts.total() for part in parts),
    }


def _qos(reliable: bool, latched: bool) -> str:
    """Humble's form: YAML inside a string, with rmw's numbers for the policies."""
    never = {"sec": 9223372036, "nsec": 854775807}
    profile = {
        "history": 1,
        "depth": 10,
        "reliability": 1 if reliable else 2,
        "durability": 1 if latched else 2,
        "deadline": dict(never),
        "lifespan": dict(never),
        "liveliness": 1,
        "liveliness_lease_duration": dict(never),
        "avoid_ros_namespace_conventions": False,
    }
    return yaml.dump([profile], Dumper=_DUMPER, sort_keys=False).rstrip()
