"""The files that bags are stored in. Each is read for the topics asked for, whatever else it holds."""

import os
import shutil
import sqlite3
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import zstandard
from mcap.exceptions import McapError
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import Channel, Schema
from mcap.summary import Summary
from rosbags.rosbag1 import Reader as Ros1Reader

COMPRESSED = ".zstd"
_MCAP_MAGIC = b"\x89MCAP0\r\n"


class Topic(NamedTuple):
    name: str
    message_type: str
    encoding: str  # cdr, ros1, or one that is not read.
    definition: str  # As in a .msg file, or empty.


class Record(NamedTuple):
    topic: Topic
    recorded_ns: int
    data: bytes


class Storage(ABC):
    """Every method may raise, in its library's own way, on a damaged file."""

    repair: str  # The command that mends such a file.

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: set[Topic] = set()  # Those that have messages.
        self.start_ns: int | None = None  # When the first message was recorded.
        self.end_ns = 0
        self.can_seek = path.suffix != COMPRESSED

    @abstractmethod
    def survey(self) -> None:
        """Find the topics and the times. If this raises, what it found before the damage can be read."""

    @abstractmethod
    def records(self, names: Collection[str], since_ns: int = 0) -> Iterator[Record]: ...

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        with self.path.open("rb") as file:
            if self.path.suffix == COMPRESSED:
                yield zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            else:
                yield file


def open_storage(path: Path) -> Storage:
    kinds: dict[str, type[Storage]] = {".mcap": Mcap, ".db3": Sqlite, ".bag": Ros1}
    return kinds.get(Path(path.name.removesuffix(COMPRESSED)).suffix.lower(), Mcap)(path)


class Mcap(Storage):
    """With no index, because it is compressed whole or was cut short, the file is read from its start."""

    repair = "mcap recover"

    def survey(self) -> None:
        summary = self._summary() if self.can_seek else None
        if summary and summary.chunk_indexes and summary.statistics:
            counts = summary.statistics.channel_message_counts
            for channel in summary.channels.values():
                if counts.get(channel.id) or not counts:
                    self.topics.add(_mcap_topic(summary.schemas.get(channel.schema_id), channel))
            self.start_ns = summary.statistics.message_start_time
            self.end_ns = summary.statistics.message_end_time
            return
        self.can_seek = False
        for record in self._records(None, 0):
            self.topics.add(record.topic)
            if self.start_ns is None:
                self.start_ns = record.recorded_ns
            self.end_ns = record.recorded_ns

    def _summary(self) -> Summary | None:
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - len(_MCAP_MAGIC)))
            if file.read() != _MCAP_MAGIC:
                return None
            file.seek(0)
            with suppress(McapError):
                return SeekingReader(file).get_summary()
        return None

    def records(self, names: Collection[str], since_ns: int = 0) -> Iterator[Record]:
        return self._records(list(names), since_ns)

    def _records(self, names: list[str] | None, since_ns: int) -> Iterator[Record]:
        with self._bytes() as stream:
            reader = (SeekingReader if self.can_seek else NonSeekingReader)(stream, validate_crcs=True)
            # Without an index, sorting by time would hold every message in memory.
            found = reader.iter_messages(names, starting_at=since_ns, log_time_order=self.can_seek)
            for schema, channel, message in found:
                yield Record(_mcap_topic(schema, channel), message.log_time, message.data)


def _mcap_topic(schema: Schema | None, channel: Channel) -> Topic:
    name = schema.name if schema else ""
    if channel.message_encoding == "ros1":  # Converted by `mcap convert`.
        name = name.replace("/", "/msg/")
    is_msg = schema is not None and schema.encoding in ("ros1msg", "ros2msg")
    definition = schema.data.decode(errors="replace") if schema and is_msg else ""
    return Topic(channel.topic, name, channel.message_encoding, definition)


class Sqlite(Storage):
    """SQLite reads out of order, so a file that is compressed whole is unpacked, while it is read only."""

    repair = "sqlite3 FILE .recover"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._topic_by_id: dict[int, Topic] = {}

    def survey(self) -> None:
        with self._database() as database:
            definitions = {}
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
                query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
                definitions = dict(database.execute(f"{query} WHERE encoding = 'ros2msg'"))
            used = "id IN (SELECT DISTINCT topic_id FROM messages)"
            rows = database.execute(f"SELECT id, name, type, serialization_format FROM topics WHERE {used}")
            for number, name, kind, encoding in rows:
                self._topic_by_id[number] = Topic(name, kind, encoding, definitions.get(kind, ""))
            self.topics = set(self._topic_by_id.values())
            (self.start_ns,) = database.execute("SELECT min(timestamp) FROM messages").fetchone()
            (self.end_ns,) = database.execute("SELECT ifnull(max(timestamp), 0) FROM messages").fetchone()

    def records(self, names: Collection[str], since_ns: int = 0) -> Iterator[Record]:
        ids = [number for number, topic in self._topic_by_id.items() if topic.name in names]
        wanted = f"topic_id IN ({','.join('?' * len(ids))}) AND timestamp >= ?"
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE {wanted} ORDER BY timestamp"
        with self._database() as database:
            for number, recorded_ns, data in database.execute(query, [*ids, since_ns]):
                yield Record(self._topic_by_id[number], recorded_ns, data)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        if self.path.suffix != COMPRESSED:
            with closing(_connect(self.path)) as database:
                yield database
            return
        # The copy is its owner's alone, and loses its name once it is open, so that no run leaves it behind.
        with tempfile.NamedTemporaryFile(prefix="surgwf-") as copy, self._bytes() as stream:
            shutil.copyfileobj(stream, copy)
            copy.flush()
            database = _connect(Path(copy.name))
        with closing(database):
            yield database


def _connect(path: Path) -> sqlite3.Connection:
    # A killed recorder can leave its last messages in a write-ahead log, which `immutable` would ignore.
    log = f"{path}-wal"
    mode = "mode=ro" if os.path.exists(log) and os.path.getsize(log) else "immutable=1"
    return sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, check_same_thread=False)


class Ros1(Storage):
    repair = "rosbag reindex"

    def survey(self) -> None:
        with Ros1Reader(self.path) as reader:
            self.topics = {
                Topic(c.topic, c.msgtype, "ros1", c.msgdef.data) for c in reader.connections if c.msgcount
            }
            if self.topics:
                self.start_ns = reader.start_time
                self.end_ns = reader.end_time

    def records(self, names: Collection[str], since_ns: int = 0) -> Iterator[Record]:
        with Ros1Reader(self.path) as reader:
            connections = [connection for connection in reader.connections if connection.topic in names]
            for source, recorded_ns, data in reader.messages(connections, start=since_ns):
                yield Record(
                    Topic(source.topic, source.msgtype, "ros1", source.msgdef.data), recorded_ns, data
                )
