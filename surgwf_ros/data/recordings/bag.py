"""ROS 1 and ROS 2 bags, read with no ROS."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from surgwf_ros.case.clock import CaseClock
from surgwf_ros.data.recordings.base import Frame, Recording
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import COMPRESSED_IMAGE, IMAGE, decode
from surgwf_ros.frames.serialized import stamp_seconds

_REPAIRS = {".mcap": "mcap recover", ".db3": "sqlite3 FILE .recover", ".bag": "rosbag reindex"}
_TIME_DECIMALS = 5  # Differences of Unix times carry rounding noise of about a microsecond.


def _reader(path: Path) -> AnyReader:
    return AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY))


def _describe_damage(path: Path, error: Exception) -> str:
    repair = _REPAIRS.get(path.suffix, "ros2 bag reindex")
    return f"{path.name} is damaged or cut short ({str(error).rstrip('.')}); repair it with `{repair}`"


def _numbers_in_name(file: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", file.stem)]


class Bag:
    """A bag, or what is left of one whose recorder was killed. `problems` says what is missing."""

    def __init__(self, path: Path) -> None:
        self.problems: list[str] = []
        self.types: dict[str, str] = {}  # Of the topics that have messages.
        self._parts: list[Path] = []
        self._bounds_ns: list[int] = []  # Each part's first and last time.
        if path.is_dir() and not (path / "metadata.yaml").exists():
            self.problems.append("metadata.yaml is missing, so the storage files are read directly")
        else:
            self._add_part(path)
        if path.is_dir() and not self._parts:
            files = [file for file in path.iterdir() if file.suffix in _REPAIRS]
            for file in sorted(files, key=_numbers_in_name):
                self._add_part(file)
        if not self._parts:
            raise InputError(f"{path}: {self.problems[-1]}")
        self.start_s = min(self._bounds_ns, default=0) / 1e9
        self.end_s = max(self._bounds_ns, default=0) / 1e9

    def _add_part(self, part: Path) -> None:
        try:
            with _reader(part) as reader:
                for connection in reader.connections:
                    if connection.msgcount:
                        self.types[connection.topic] = connection.msgtype
                if reader.message_count:
                    self._bounds_ns += [reader.start_time, reader.end_time]
            self._parts.append(part)
        except Exception as error:  # Each storage library fails in its own way on a damaged file.
            self.problems.append(_describe_damage(part, error))

    def messages(self, topics: Collection[str]) -> Iterator[tuple[float, Any]]:
        """Yield each message with the time at which it was recorded."""
        for part in self._parts:
            try:
                with _reader(part) as reader:
                    if connections := [c for c in reader.connections if c.topic in topics]:
                        for connection, recorded_ns, data in reader.messages(connections):
                            view: Any = memoryview(data)  # rosbags would copy bytes.
                            yield recorded_ns / 1e9, reader.deserialize(view, connection.msgtype)
            except Exception as error:
                self.problems.append(_describe_damage(part, error))

    def topics(self, *types: str) -> list[str]:
        return sorted(topic for topic, kind in self.types.items() if kind in types)


class BagRecording(Recording):
    """One image topic. Frames are timed as live: by their stamps while these keep step with the recorder."""

    def __init__(self, path: Path, topic: str | None) -> None:
        self._bag = Bag(path)
        super().__init__(path, self._bag.end_s - self._bag.start_s)
        self.origin_s = self._bag.start_s
        self._topic = self._choose_topic(topic)

    def _choose_topic(self, wanted: str | None) -> str:
        choices = self._bag.topics(IMAGE, COMPRESSED_IMAGE)
        if not choices:
            held = ", ".join(sorted(self._bag.types)) or "no messages"
            raise InputError(f"{self.path} has no image topic; it holds {held}")
        matches = [choice for choice in choices if not wanted or choice.lstrip("/") == wanted.lstrip("/")]
        if len(matches) != 1:
            problem = f"no image topic {wanted}" if wanted else "several image topics"
            raise InputError(f"{self.path} has {problem}; choose with --topic among {', '.join(choices)}")
        return matches[0]

    def frames(self) -> Iterator[Frame]:
        clock = CaseClock(self.origin_s)
        last_s = self.origin_s
        for recorded_s, message in self._bag.messages([self._topic]):
            last_s = max(last_s, recorded_s)
            time_s = clock.frame(stamp_seconds(message.header.stamp), last_s)
            yield Frame(round(time_s, _TIME_DECIMALS), partial(decode, message))
        for problem in self._bag.problems:
            self.report(problem)
