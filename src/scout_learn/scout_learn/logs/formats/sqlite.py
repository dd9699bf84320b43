"""rosbag2's sqlite3 files, opened so that nothing is ever written beside them."""

import os
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from scout_learn.core.errors import ScoutError
from scout_learn.logs.formats.storage import BLOCK_BYTES, Block, Storage, Survey, Topic

MAGIC = b"SQLite format 3\0"
# Corruption also shows as values of the wrong type, or as an error message that quotes garbage.
_ERRORS = sqlite3.DatabaseError, TypeError, ValueError, OverflowError


class SqliteFile(Storage):
    def __init__(self, path: Path, scratch: Path) -> None:
        """Works on a copy in `scratch` if the file has to be mended first."""
        super().__init__(path)
        # A killed recorder's last messages are in a journal, and opening the file merges the two.
        self._journals = [
            j for end in ("-wal", "-journal") if (j := path.with_name(path.name + end)).is_file()
        ]
        with path.open("rb") as file:
            page = int.from_bytes(file.read(18)[16:], "big")
        # SQLite would fill the rest of a last half page with zeros, and pass them off as data.
        spare = path.stat().st_size % (page if page >= 512 else 65536)
        if self._journals or spare:
            self.path = scratch / path.name
            for source in (path, *self._journals) if self.path != path else ():
                shutil.copyfile(source, scratch / source.name)
            os.truncate(self.path, path.stat().st_size - spare)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        uri = self.path.absolute().as_uri() + ("" if self._journals else "?immutable=1")
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # or a file that is cut short does not open
            yield database

    def survey(self) -> Survey:
        try:
            with self._connect() as database:
                for channel, *names in database.execute(
                    "SELECT id, name, type, serialization_format FROM topics"
                ):
                    self.topics[int(channel)] = Topic.normalised(*map(str, names))
                with suppress(*_ERRORS):
                    return _count(database)
        except _ERRORS as error:
            raise ScoutError(f"{self.path.name} is not a rosbag2 database ({error})") from error
        return super().survey()

    def blocks(self, channels: Collection[int] | None) -> Iterator[Block]:
        # To count what a broken file holds, the last byte shows whether a message is whole.
        data = "substr(data, -1)" if channels is None else "data"
        wanted = ", ".join(map(str, self.topics if channels is None else channels))
        query = f"SELECT topic_id, timestamp, {data} FROM messages WHERE topic_id IN ({wanted}) ORDER BY id"
        fields: list[Any] = []
        count, done = 256, 0
        with self._connect() as database:
            try:
                cursor = database.execute(query)
                while True:
                    # Unlike fetchmany, this keeps the rows before an error.
                    fields += chain.from_iterable(islice(cursor, count))
                    if not fields:
                        return
                    block = Block.of(fields[0::3], fields[1::3], fields[2::3])
                    fields, done = [], done + len(block.channel)
                    yield block
                    count = min(4 * count, 1 + count * BLOCK_BYTES // (len(block.data) + 1), 20_000)
            except _ERRORS:
                self.damage = "is cut short or corrupt"
            with suppress(*_ERRORS):  # a cursor reads one row ahead, and loses the last good one to the error
                fields += database.execute(f"{query} LIMIT 1 OFFSET {done + len(fields) // 3}").fetchone()
        rows = zip(fields[0::3], fields[1::3], fields[2::3], strict=True)
        if sound := [row for row in rows if tuple(map(type, row)) == (int, int, bytes)]:
            yield Block.of(*zip(*sound, strict=True))


def _count(database: sqlite3.Connection) -> Survey:
    """GROUP BY would sort the whole table, and take three times as long."""
    parts = "group_concat(topic_id)", "min(timestamp)", "max(timestamp)"
    channels, first, last = (database.execute(f"SELECT {part} FROM messages").fetchone()[0] for part in parts)
    survey = Survey()
    if channels:
        if channels.strip("0123456789,") or ",," in channels:
            raise ValueError("a topic_id is no number")
        found, counts = np.unique(np.fromstring(channels, np.int64, sep=","), return_counts=True)
        survey.add(dict(zip(found.tolist(), counts.tolist(), strict=True)), int(first), int(last))
    return survey
