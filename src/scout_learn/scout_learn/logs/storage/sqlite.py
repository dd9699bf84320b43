"""rosbag2's sqlite3 files, opened so that nothing is ever written beside them."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice

from scout_learn.core.errors import ScoutError
from scout_learn.logs.storage.base import BLOCK_BYTES, Block, Storage, Survey, Topic

MAGIC = b"SQLite format 3\0"
JOURNALS = ("-wal", "-journal")  # a killed recorder's last messages are in these


class SqliteFile(Storage):
    """A file that has a journal must be a copy, as opening it merges the two."""

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        journal = any(self.path.with_name(self.path.name + ending).exists() for ending in JOURNALS)
        uri = self.path.absolute().as_uri() + ("" if journal else "?immutable=1")
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # or a file that is cut short does not open
            yield database

    def survey(self) -> Survey:
        try:
            with self._connect() as database:
                for channel, *names in database.execute(
                    "SELECT id, name, type, serialization_format FROM topics"
                ):
                    self.topics[channel] = Topic.normalised(*map(str, names))
                with suppress(sqlite3.DatabaseError):
                    return _count(database)
        except sqlite3.DatabaseError as error:
            raise ScoutError(f"{self.path.name} is not a rosbag2 database ({error})") from error
        return super().survey()

    def blocks(self, channels: Collection[int] | None) -> Iterator[Block]:
        # To count what a broken file holds, the last byte shows whether a message is whole.
        data = "substr(data, -1)" if channels is None else "data"
        wanted = ", ".join(str(int(channel)) for channel in (self.topics if channels is None else channels))
        query = (
            f"SELECT topic_id, timestamp, {data} FROM messages WHERE topic_id IN ({wanted}) "
            "AND typeof(data) = 'blob' AND typeof(timestamp) = 'integer' ORDER BY id"
        )
        rows: list[tuple[int, int, bytes]] = []
        with self._connect() as database:
            try:
                cursor, count = database.execute(query), 256
                while True:
                    rows.extend(islice(cursor, count))  # unlike fetchmany, keeps the rows before an error
                    if not rows:
                        return
                    block, rows = Block.of_rows(rows), []
                    yield block
                    count = min(4 * count, 1 + count * BLOCK_BYTES // (len(block.data) + 1), 20_000)
            except sqlite3.DatabaseError:
                self.damage = "is cut short or corrupt"
        if rows:
            yield Block.of_rows(rows)


def _count(database: sqlite3.Connection) -> Survey:
    survey = Survey()
    query = "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages GROUP BY topic_id"
    for channel, count, first, last in database.execute(query):
        survey.add({channel: count}, first, last)
    return survey
