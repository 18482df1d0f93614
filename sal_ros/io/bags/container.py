"""Reads a bag as one stream of messages, however it is split, compressed or damaged."""

import contextlib
import functools
import struct
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.io.bags.records import Record, Topic
from sal_ros.io.bags.salvage import (
    salvage_mcap,
    salvage_ros1,
    salvage_sqlite,
    unpacked,
    unpacked_pieces,
)
from sal_ros.io.messages.packed_images import ZSTD_MAGIC
from sal_ros.io.native_paths import utf8_alias
from sal_ros.io.text_files import read_yaml


class Bag:
    """The messages in a bag's files. Each file describes itself, so `metadata.yaml` is optional."""

    def __init__(self, path: Path, files: list[Path]) -> None:
        self.losses = _missing_files(path, files)
        self.counts: Counter[Topic] = Counter()
        self._scratch: tempfile.TemporaryDirectory | None = None
        self._damaged: set[Path] = set()
        self._files = [self._decompressed(file) for file in files]
        for file in self._files:
            self.counts.update(self._count(file))  # This keeps topics without messages.
        if not self.counts.total():
            raise InputError(
                f"{path} holds no readable message: it is empty, damaged or no bag. "
                "Record it again."
            )

    @property
    def kind(self) -> str:
        """The bag's format in words, such as "ROS 2 bag (MCAP)"."""
        suffix = self._files[0].suffix.lower()
        return {".mcap": "ROS 2 bag (MCAP)", ".db3": "ROS 2 bag (sqlite3)"}.get(suffix, "ROS 1 bag")

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the serialised messages on these topics, salvaging those of damaged files."""
        for file in self._files:
            last = -1
            if file not in self._damaged:
                try:
                    for record in _read(file, topics):
                        last = record.received_ns
                        yield record
                    continue
                except Exception:  # Damage makes `rosbags` and its decompressors raise anything.
                    self._note_damage(file)
            yield from (
                r for r in _salvage(file) if r.topic.name in topics and r.received_ns > last
            )

    def messages(self, topic: str) -> Iterator[Any]:
        """Yield one topic's deserialised messages, leaving out damaged ones."""
        for record in self.records([topic]):
            with contextlib.suppress(DamagedFrameError):
                yield deserialize(record)

    def first(self, topic: str) -> Any:
        """Return a topic's first undamaged message, or None if it has none."""
        has_messages = any(count and each.name == topic for each, count in self.counts.items())
        return next(self.messages(topic), None) if has_messages else None

    def _count(self, file: Path) -> Counter[Topic]:
        counts: Counter[Topic] = Counter()
        # `rosbags` would silently ignore the write-ahead log of a recorder that was killed.
        journal = file.with_name(f"{file.name}-wal")
        if not (journal.exists() and journal.stat().st_size):
            with contextlib.suppress(Exception), _reader(file) as reader:
                for connection in reader.connections:
                    counts[_topic(connection)] += connection.msgcount
                return counts
        self._note_damage(file)
        return Counter(record.topic for record in _salvage(file))

    def _note_damage(self, file: Path) -> None:
        if file in self._damaged:
            return
        self._damaged.add(file)
        self.losses.append(f"{file.name} is cut off or damaged; only its sound messages are read.")

    def _decompressed(self, file: Path) -> Path:
        """Unpack a compressed file to a temporary one, since reading needs to seek."""
        with file.open("rb") as packed:  # Opening also reports an unreadable file early.
            if file.suffix.lower() != ".zstd":
                return file
            self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="sal_ros_")
            plain = Path(self._scratch.name, file.stem)
            try:
                with plain.open("wb") as copy:
                    copy.writelines(unpacked_pieces(packed, "zstd"))
            except OSError as error:
                raise InputError(
                    f"Cannot unpack {file}: {error.strerror}. Set TMPDIR to a larger disk."
                ) from error
        return plain


def deserialize(record: Record) -> Any:
    """Return the message in a record, or raise `DamagedFrameError`."""
    topic, data = record.topic, record.data
    try:
        if topic.definition:
            return _deserialize_ros1(topic, data)
        if data[:4] == ZSTD_MAGIC:
            data = unpacked(data, "zstd").read()
        return ros2_types().deserialize_cdr(data, topic.type)
    except Exception as error:  # The generated decoders check nothing, and raise anything.
        raise DamagedFrameError(
            f"A message on {topic.name} is damaged. Record it again."
        ) from error


def _deserialize_ros1(topic: Topic, data: bytes) -> Any:
    try:
        return _ros1_types(topic).deserialize_ros1(data, topic.type)
    except Exception:
        if topic.type != "sensor_msgs/msg/Image":
            raise
    # Since 2.49, librealsense ends each Image in a float32 that its definition leaves out.
    image = _ros1_types(topic).deserialize_ros1(memoryview(data)[:-4], topic.type)
    (image.depth_units,) = struct.unpack("<f", data[-4:])
    return image


@functools.cache
def ros2_types() -> Any:
    """Return the ROS 2 message types. Those that we read are the same in every distribution."""
    return get_typestore(Stores.ROS2_JAZZY)


@functools.lru_cache(maxsize=64)
def _ros1_types(topic: Topic) -> Any:
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(topic.definition, topic.type))
    return store


@contextlib.contextmanager
def _reader(file: Path) -> Iterator[Any]:
    kind = rosbag2.Reader if file.suffix.lower() in (".mcap", ".db3") else rosbag1.Reader
    with utf8_alias(file) as name, kind(Path(name)) as reader:  # sqlite3 needs a UTF-8 path.
        yield reader


def _topic(connection: Any) -> Topic:
    is_ros1 = isinstance(connection.owner, rosbag1.Reader)
    return Topic(connection.topic, connection.msgtype, connection.msgdef.data if is_ros1 else "")


def _read(file: Path, topics: Collection[str]) -> Iterator[Record]:
    with _reader(file) as reader:
        if wanted := [each for each in reader.connections if each.topic in topics]:
            for connection, received, data in reader.messages(wanted):
                yield Record(_topic(connection), received, data)


def _salvage(file: Path) -> Iterator[Record]:
    salvagers = {".mcap": salvage_mcap, ".db3": salvage_sqlite}
    return salvagers.get(file.suffix.lower(), salvage_ros1)(file)


def _missing_files(path: Path, files: list[Path]) -> list[str]:
    try:
        metadata = read_yaml(path / "metadata.yaml")["rosbag2_bagfile_information"]
        names = {Path(name).name.removesuffix(".zstd") for name in metadata["relative_file_paths"]}
    except (InputError, KeyError, TypeError):
        return []
    names -= {file.name.removesuffix(".zstd") for file in files}
    return [f"{name}, a part of the bag, is missing." for name in sorted(names)]
