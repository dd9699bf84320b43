"""Finds bags, and reads any of them as columns. The storage files are believed, not metadata.yaml."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import zstandard

from scout_learn.core.errors import ScoutError
from scout_learn.core.files import read_yaml
from scout_learn.core.types import Array
from scout_learn.logs.formats import cdr, mcap, ros1, sqlite
from scout_learn.logs.formats.storage import CUT_SHORT, MAX_RECORD_BYTES, Block, Storage, Topic

_PART = re.compile(r"([^.].*?)(?:_(\d+))?\.(?:db3|mcap)(?:\.zstd?)?", re.IGNORECASE)
_ROS1_ENDINGS = (".bag", ".bag.active")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ENCODINGS = {"cdr", "ros1"}


class Batch(NamedTuple):
    """Consecutive messages of one topic."""

    topic: str
    received: Array  # ns
    place: Array  # in the order of all the messages read
    columns: cdr.Columns


def is_named_as_bag(file: Path) -> bool:
    return file.name == "metadata.yaml" or bool({".bag", ".db3", ".mcap"} & {*map(str.lower, file.suffixes)})


def find_bags(paths: Iterable[Path]) -> list[Path]:
    """Each bag once, with folders of bags opened up. What is no bag stays, to be refused by name."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        path = path.parent if path.name == "metadata.yaml" and path.is_file() else path
        for bag in list(_bags_below(path)) or [path]:
            found.setdefault(bag.resolve(), bag)
    return list(found.values())


def _bags_below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not folder.is_dir() or folder.resolve() in above:
        return
    parts, entries = _parts(folder), _entries(folder)
    others = [entry for entry in entries if entry.is_file() and entry.name.endswith(_ROS1_ENDINGS)]
    others += [bag for entry in entries for bag in _bags_below(entry, (*above, folder.resolve()))]
    if (folder / "metadata.yaml").is_file() or len({_recording(part) for part in parts}) == 1:
        yield from [folder, *others]
    else:
        yield from sorted(parts + others, key=_natural)


def _entries(folder: Path) -> list[Path]:
    with suppress(PermissionError):
        return sorted((entry for entry in folder.iterdir() if entry.name[0] != "."), key=_natural)
    return []


def _natural(path: Path) -> list[str | int]:
    """Part 10 sorts after part 9."""
    return [int(piece) if place % 2 else piece for place, piece in enumerate(re.split(r"(\d+)", str(path)))]


def _parts(folder: Path) -> list[Path]:
    """`ros2 bag play` leaves a decompressed copy beside a .zstd file; only one of the two counts."""
    files = [entry for entry in _entries(folder) if _PART.fullmatch(entry.name) and entry.is_file()]
    return [file for file in files if file.with_suffix("") not in files]


def _recording(part: Path) -> str:
    """The name that the parts of one split recording share."""
    return _PART.sub(r"\1", part.name, count=1)


class Bag:
    """One recording. Its errors leave it to the caller to name the bag."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path, self._scratch = path, scratch
        self._problems: list[str] = []
        self._storages: dict[str, Storage] = {}
        self.counts: Counter[Topic] = Counter()
        first, last = [], []
        files = self._files()
        for file in files:
            try:
                storage = self._open(file)
                survey = storage.survey()
            except ScoutError as error:
                if len(files) == 1:
                    raise
                self._problems.append(f"{error}, so that part was left out")
                continue
            self._storages[file.name] = storage
            self.counts.update(dict.fromkeys(storage.topics.values(), 0))
            for channel, topic in storage.topics.items():
                self.counts[topic] += survey.counts[channel]
            if survey.counts.total():
                first.append(survey.first)
                last.append(survey.last)
        self.start, self.end = min(first, default=0), max(last, default=0)  # ns
        _check_encodings({topic.encoding for topic in self.counts})
        if self.problems and not self.counts.total():
            raise ScoutError(f"no message could be read: {self.problems[0]}; restore it or record again")

    @property
    def topics(self) -> list[Topic]:
        """Those that have messages."""
        return list(+self.counts)

    @property
    def problems(self) -> list[str]:
        """What is wrong with the recording, as far as it has been read."""
        damage = [f"{name} {storage.damage}" for name, storage in self._storages.items() if storage.damage]
        saved = f"; {self.counts.total()} messages over {(self.end - self.start) / 1e9:.1f} s were saved"
        return self._problems + [text + (saved if CUT_SHORT in text else "") for text in damage]

    def note(self, problem: str) -> None:
        """Adds to the problems, which every command passes on to its user."""
        if problem not in self._problems:
            self._problems.append(problem)

    def read(self, topics: Collection[Topic]) -> Iterator[Batch]:
        """These topics, a block at a time; no other is decoded."""
        place = 0
        for storage in self._storages.values():
            channels = {
                topic: [channel for channel, known in storage.topics.items() if known == topic]
                for topic in topics
            }
            wanted = {channel for group in channels.values() for channel in group}
            for block in storage.blocks(wanted) if wanted else ():
                for topic, group in channels.items():
                    rows = np.flatnonzero(np.equal.outer(group, block.channel).any(axis=0))
                    if len(rows):
                        yield Batch(
                            topic.name, block.received[rows], place + rows, _decode(topic, block, rows)
                        )
                place += len(block.channel)

    def _files(self) -> list[Path]:
        if not self.path.is_dir():
            if not self.path.is_file():
                raise ScoutError("no such file or folder; check the path")
            return [self.path]
        parts = _parts(self.path)
        if not parts:
            raise ScoutError("holds no .mcap, .db3 or .bag file; give a bag, or a folder of bags")
        listed = [Path(name) for name in self._read_metadata()]
        named = [part for part in parts if _recording(part) in map(_recording, listed)]
        if not named:
            if listed:
                self._problems.append(
                    f"metadata.yaml names {listed[0].name}, but the file is {parts[0].name}"
                )
            return parts
        present = {part.name.removesuffix(".zstd") for part in named}
        missing = [file.name for file in listed if file.name.removesuffix(".zstd") not in present]
        self._problems += [f"the part {name} is missing" for name in missing]
        self._problems += [
            f"{part.name} is not of this bag, and was not read" for part in parts if part not in named
        ]
        return named

    def _read_metadata(self) -> list[str]:
        """The storage files that metadata.yaml lists, if it can be read."""
        try:
            information = read_yaml(self.path / "metadata.yaml")["rosbag2_bagfile_information"]
            topics = [entry["topic_metadata"] for entry in information["topics_with_message_count"] or []]
            encodings = {str(topic["serialization_format"]) for topic in topics}
            listed = [str(name) for name in information["relative_file_paths"]]
        except (ScoutError, KeyError, TypeError):
            self._problems.append("metadata.yaml is missing or broken; `ros2 bag reindex` writes it again")
            return []
        _check_encodings(encodings)
        return listed

    def _open(self, file: Path) -> Storage:
        name, magic = file.name, _magic(file)
        if magic.startswith(_ZSTD_MAGIC):
            packed, file = file, self._scratch / name
            with packed.open("rb") as source, file.open("wb") as copy, suppress(zstandard.ZstdError):
                zstandard.ZstdDecompressor().copy_stream(source, copy)  # damage shows as a file cut short
            magic = _magic(file)
        if magic.startswith(mcap.MAGIC):
            return mcap.McapFile(file)
        if magic.startswith(sqlite.MAGIC):
            return sqlite.SqliteFile(file, self._scratch)
        if magic.startswith(ros1.MAGIC):
            return ros1.Ros1File(file)
        if magic.startswith((b"#ROSRECORD V1", b"#ROSLOG V1", b"#ROSBAG V1")):
            raise ScoutError("is in the old ROS 1 bag format 1.x; convert it with `rosbag fix`")
        subject = f"{name} is" if self.path.is_dir() else "is"
        raise ScoutError(
            f"{subject} not a rosbag (MCAP, sqlite3 or ROS 1)" if magic else f"{subject} an empty file"
        )


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Any error inside the block is given the bag's name."""
    try:
        with TemporaryDirectory(prefix="scout-") as scratch:
            yield Bag(path, Path(scratch))
    except (ScoutError, OSError) as error:
        raise ScoutError(f"{path}: {error}") from error


def _magic(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(16)


def _check_encodings(encodings: set[str]) -> None:
    if encodings and not encodings & _ENCODINGS:
        raise ScoutError(f"its messages are serialized as {min(encodings)!r}; record or convert it to 'cdr'")


def _decode(topic: Topic, block: Block, rows: Array) -> cdr.Columns:
    data, start, end, is_ros1 = block.data, block.start[rows], block.end[rows], topic.encoding == "ros1"
    try:
        _check_encodings({topic.encoding})
        if not is_ros1 and data[start[0] : start[0] + 4] == _ZSTD_MAGIC:  # each is compressed by itself
            unpacker = zstandard.ZstdDecompressor()
            packed = [data[low:high] for low, high in zip(start.tolist(), end.tolist(), strict=True)]
            if max(map(zstandard.frame_content_size, packed)) > MAX_RECORD_BYTES >> 4:
                raise zstandard.ZstdError("a message claims an impossible size")
            data, _, _, start, end = Block.of([], [], [unpacker.decompress(one, 1 << 24) for one in packed])
        return cdr.decode(topic.type_name, data, start, end, ros1=is_ros1)
    except (ScoutError, zstandard.ZstdError) as error:
        raise ScoutError(
            f"cannot decode {topic.name}: {error}; restore the bag or record it again"
        ) from error
