"""Reads what is left of a bag that was cut off or damaged, which `rosbags` refuses whole.

A container's index is at its end, so these functions read the file from the front instead.
"""

import bz2
import contextlib
import io
import sqlite3
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame

from sal_ros.io.bags.records import LARGEST_RECORD, Record, Topic

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MCAP_MAGIC = b"\x89MCAP0\r\n"
MCAP_SCHEMA, MCAP_CHANNEL, MCAP_MESSAGE, MCAP_CHUNK = 3, 4, 5, 6
ROS1_MAGIC = b"#ROSBAG V2.0\n"
ROS1_MESSAGE, ROS1_CHUNK, ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
PIECE = 2**16  # bytes decompressed at a time

# Reading a damaged file can raise any of these errors.
_DAMAGE = (EOFError, KeyError, OSError, RuntimeError, ValueError, struct.error, zstd.ZstdError)


def salvage_mcap(path: Path) -> Iterator[Record]:
    """Yield the readable records of a damaged MCAP file."""
    with path.open("rb") as file, contextlib.suppress(*_DAMAGE):
        if file.read(len(MCAP_MAGIC)) == MCAP_MAGIC:
            yield from _mcap_records(file, {}, {})


def salvage_ros1(path: Path) -> Iterator[Record]:
    """Yield the readable records of a damaged ROS 1 bag."""
    with path.open("rb") as file, contextlib.suppress(*_DAMAGE):
        if file.read(len(ROS1_MAGIC)) == ROS1_MAGIC:
            yield from _ros1_records(file, {})


def salvage_sqlite(path: Path) -> Iterator[Record]:
    """Yield the records of a damaged sqlite3 bag, up to the first damage."""
    with contextlib.suppress(sqlite3.Error, KeyError):
        connection = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False
        )
        with contextlib.closing(connection) as database:
            database.execute("PRAGMA writable_schema=ON")  # Accepts a file shorter than it claims.
            topics = {
                key: Topic(*rest)
                for key, *rest in database.execute("SELECT id, name, type FROM topics")
            }
            query = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id"
            last = -1
            while row := database.execute(f"{query} LIMIT 1", (last,)).fetchone():
                last, topic, received, data = row
                yield Record(topics[topic], received, data)


def unpacked(data: bytes, compression: str) -> BinaryIO:
    """Decompress data into a stream, stopping at damage or at `LARGEST_RECORD` bytes."""
    source = io.BytesIO(data)
    if compression in ("", "none"):
        return source
    result = io.BytesIO()
    for piece in unpacked_pieces(source, compression):
        if result.tell() >= LARGEST_RECORD:
            break
        result.write(piece)
    result.seek(0)
    return result


def unpacked_pieces(source: BinaryIO, compression: str) -> Iterator[bytes]:
    """Yield decompressed pieces of a zstd, lz4 or bz2 stream, up to its end or its first damage."""
    openers: dict[str, Any] = {"zstd": zstd.open, "lz4": lz4.frame.open, "bz2": bz2.open}
    with contextlib.suppress(*_DAMAGE), openers[compression](source, "rb") as stream:
        while piece := stream.read1(PIECE):
            yield piece


def _sized(stream: BinaryIO, size_format: str = "<I", whole: bool = True) -> bytes:
    """Read a length and then that many bytes. Fewer bytes are an error only if `whole`."""
    (size,) = struct.unpack(size_format, stream.read(struct.calcsize(size_format)))
    if size > LARGEST_RECORD:
        raise ValueError("A record claims more than the limit.")
    data = stream.read(size)
    if whole and len(data) < size:
        raise EOFError
    return data


def _mcap_records(
    stream: BinaryIO, types: dict[bytes, str], topics: dict[bytes, Topic], nested: bool = False
) -> Iterator[Record]:
    while kind := stream.read(1):
        body = io.BytesIO(_sized(stream, "<Q", whole=kind[0] != MCAP_CHUNK))
        key = body.read(2)
        if kind[0] == MCAP_SCHEMA:
            types[key] = _sized(body).decode()
        elif kind[0] == MCAP_CHANNEL:
            message_type = types.get(body.read(2), "")
            topics[key] = Topic(_sized(body).decode(), message_type)
        elif kind[0] == MCAP_MESSAGE:
            _, received, _ = struct.unpack("<IQQ", body.read(20))
            yield Record(topics[key], received, body.read())
        elif kind[0] == MCAP_CHUNK and not nested:
            body.seek(28)  # Skip the chunk's times, size and checksum.
            with contextlib.suppress(*_DAMAGE):  # The next chunk may be sound.
                compression = _sized(body).decode()
                chunk = unpacked(_sized(body, "<Q", whole=False), compression)
                yield from _mcap_records(chunk, types, topics, nested=True)


def _ros1_records(
    stream: BinaryIO, topics: dict[bytes, Topic], nested: bool = False
) -> Iterator[Record]:
    while True:
        header = _ros1_fields(_sized(stream))
        data = _sized(stream, whole=header["op"] != ROS1_CHUNK)
        if header["op"] == ROS1_CONNECTION:
            details = _ros1_fields(data)
            message_type = details["type"].decode().replace("/", "/msg/")
            topics[header["conn"]] = Topic(
                header["topic"].decode(), message_type, details["message_definition"].decode()
            )
        elif header["op"] == ROS1_MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header["time"])
            yield Record(topics[header["conn"]], seconds * 10**9 + nanoseconds, data)
        elif header["op"] == ROS1_CHUNK and not nested:
            with contextlib.suppress(*_DAMAGE):
                yield from _ros1_records(
                    unpacked(data, header["compression"].decode()), topics, nested=True
                )


def _ros1_fields(data: bytes) -> dict[str, bytes]:
    stream, fields = io.BytesIO(data), {}
    while stream.tell() < len(data):
        name, _, value = _sized(stream).partition(b"=")
        fields[name.decode()] = value
    return fields
