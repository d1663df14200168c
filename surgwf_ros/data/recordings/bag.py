"""ROS 1 and ROS 2 bags, read with no ROS."""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml
import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from surgwf_ros.data.recordings.folder import files_in
from surgwf_ros.data.recordings.names import BAG_SUFFIXES, natural_order
from surgwf_ros.data.recordings.storage import COMPRESSED, Record, Storage, Topic, open_storage
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import MAX_PIXELS
from surgwf_ros.frames.serialized import image_types

_ENCODINGS = ("cdr", "ros1")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # No CDR message starts so.
_MAX_MESSAGE_BYTES = 8 * MAX_PIXELS + 1024  # The largest frame, as rgba16.


class Bag:
    """One or more bags, or what is left of one whose recorder was killed. `problems` says what is missing."""

    def __init__(self, *paths: Path) -> None:
        self.problems: list[str] = []
        self.parts: list[Storage] = []  # Those that hold messages.
        for path in paths:
            known = len(self.problems)
            for file in self._storage_files(path) if path.is_dir() else [path]:
                self._add_part(open_storage(file))
            if path.is_dir() and len(self.problems) > known and not (path / "metadata.yaml").exists():
                self.problems.insert(known, "metadata.yaml is missing, so the recorder was probably killed")
        if self.problems and not self.parts:
            raise InputError(f"{paths[0]}: {self.problems[-1]}")
        self.types = {
            topic.name: topic.message_type if topic.encoding in _ENCODINGS else topic.encoding
            for part in self.parts
            for topic in part.topics
        }

    def _storage_files(self, folder: Path) -> list[Path]:
        """The files describe themselves, so metadata.yaml serves only to list them."""
        present = {file.name: file for file in sorted(files_in(folder, BAG_SUFFIXES), key=natural_order)}
        if listed := _listed_files(folder):
            files = [present.get(name) or present.get(name.removesuffix(COMPRESSED)) for name in listed]
            if any(files):  # Otherwise they were all renamed.
                missing = [name for name, file in zip(listed, files, strict=True) if not file]
                self.problems += [f"{name} is listed in metadata.yaml, but is missing" for name in missing]
                return [file for file in files if file]
        # A recorder that is killed while it compresses a file leaves both, and the original is whole.
        return [file for file in present.values() if file.suffix != COMPRESSED or file.stem not in present]

    def _add_part(self, part: Storage) -> None:
        try:
            part.survey()
        except Exception as error:  # Each storage library fails in its own way on a damaged file.
            self._report_damage(part, error)
        if part.topics:
            self.parts.append(part)

    def _report_damage(self, part: Storage, error: Exception) -> None:
        damaged = f"{part.path.name} is damaged or cut short"
        if not any(problem.startswith(damaged) for problem in self.problems):
            cause = str(error).rstrip(".") or type(error).__name__
            self.problems.append(f"{damaged} ({cause}); repair it with `{part.repair}`")

    def topics(self, *types: str) -> list[str]:
        return sorted(topic for topic, kind in self.types.items() if kind in types)

    def messages(self, topics: Collection[str], since_ns: int = 0) -> Iterator[tuple[int, Any]]:
        """Yield each message after the time, in nanoseconds, at which it was recorded."""
        for part in self.parts:
            if part.end_ns < since_ns or not any(topic.name in topics for topic in part.topics):
                continue
            for record in self._records(part, topics, since_ns):
                try:
                    message = _deserialize(record)
                except Exception:  # rosbags asserts, and passes on struct's and the text codec's errors.
                    problem = f"messages on {record.topic.name} that are not valid were skipped"
                    if problem not in self.problems:
                        self.problems.append(problem)
                else:
                    yield record.recorded_ns, message

    def _records(self, part: Storage, topics: Collection[str], since_ns: int) -> Iterator[Record]:
        try:
            yield from part.records(topics, since_ns)
        except Exception as error:
            self._report_damage(part, error)


def _listed_files(folder: Path) -> list[str]:
    """Return the names that metadata.yaml lists, or none if it is missing or was cut short."""
    try:
        metadata = yaml.safe_load((folder / "metadata.yaml").read_bytes())
        return [Path(name).name for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []


def _deserialize(record: Record) -> Any:
    data = record.data
    if record.topic.encoding == "cdr" and data.startswith(_ZSTD_MAGIC):  # Compressed message by message.
        if zstandard.frame_content_size(data) > _MAX_MESSAGE_BYTES:
            raise ValueError("the message is too large")
        data = zstandard.decompress(data, _MAX_MESSAGE_BYTES)
    return _deserializer(record.topic)(
        memoryview(data), record.topic.message_type
    )  # rosbags would copy bytes.


@cache
def _deserializer(topic: Topic) -> Callable[[Any, str], Any]:
    """Follow the bag's own definition of the type. Bags from before ROS 2 Iron have none."""
    types = image_types()
    if topic.definition:
        types = get_typestore(Stores.EMPTY)
        own = get_types_from_msg(topic.definition, topic.message_type)
        types.register(image_types().fielddefs | own)
    return types.deserialize_ros1 if topic.encoding == "ros1" else types.deserialize_cdr
