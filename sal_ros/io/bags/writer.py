"""Writes any recording as a ROS 2 bag."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError

from sal_ros.errors import InputError, unknown_name
from sal_ros.io.bags.bag_source import SOURCE_NAMES
from sal_ros.io.bags.container import ros2_types
from sal_ros.io.images import depth_for_storage
from sal_ros.io.messages.encoding import (
    ZERO_STAMP_SHIFT,
    Fields,
    header_fields,
    image_fields,
    info_fields,
    transform_fields,
)
from sal_ros.io.source import Reading

STORAGES = {"mcap": StoragePlugin.MCAP, "sqlite3": StoragePlugin.SQLITE3}
METADATA_VERSION = 8  # Humble cannot read version 9's QoS; every later distribution reads 8.

_FOREVER = interfaces.QosTime(0, 0)
_RELIABLE = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    10,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.VOLATILE,
    _FOREVER,
    _FOREVER,
    interfaces.QosLiveliness.AUTOMATIC,
    _FOREVER,
    False,
)


class BagWriter:
    """Writes the topics that `discovery_node` listens to by default."""

    def __init__(self, path: Path, storage: str) -> None:
        if storage not in STORAGES:
            raise unknown_name("storage", storage, STORAGES)
        if storage == "sqlite3" and set(str(path)) & set("?#%"):  # `rosbags` opens it as a URI.
            raise InputError(f"sqlite3 cannot write to {path}. Use a path without ?, # and %.")
        if path.exists():
            raise InputError(f"{path} exists already. Choose a new name for the bag.")
        self._path = path
        self._writer = Writer(path, version=METADATA_VERSION, storage_plugin=STORAGES[storage])  # type: ignore[arg-type]
        self._connections: dict[str, Any] = {}
        self._shift: int | None = None  # added to every stamp
        self._received = 0

    def add(self, reading: Reading) -> None:
        """Write a frame's images, intrinsics, pose and original name to the bag."""
        frame = reading.frame
        assert frame.stamp_ns is not None and frame.name is not None
        with self._writing():
            if self._shift is None:
                self._shift = ZERO_STAMP_SHIFT if frame.stamp_ns == 0 else 0
                self._writer.open()
            stamp = frame.stamp_ns + self._shift
            self._received = stamp if stamp > self._received else self._received + 10**9 // 30
            header = header_fields(stamp, frame.frame_id)
            self._write(SOURCE_NAMES, header_fields(stamp, reading.source_name or frame.name))
            if frame.pose is not None:
                self._write(
                    "/tf", transform_fields(stamp, frame.world_frame, frame.frame_id, frame.pose)
                )
            if frame.camera:
                self._write(
                    "/color/camera_info", info_fields(header, frame.camera, frame.color.shape)
                )
            self._write("/color/image_raw", image_fields(header, frame.color))
            if frame.depth is not None or "/depth/image_raw" in self._connections:
                depth = (
                    np.zeros(frame.color.shape[:2], np.uint16)
                    if frame.depth is None
                    else depth_for_storage(frame.depth)
                )
                self._write("/depth/image_raw", image_fields(header, depth))

    def close(self) -> None:
        """Finish the bag, if any frame was written."""
        if self._connections:
            with self._writing():
                self._writer.close()

    def _write(self, topic: str, fields: Fields) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, fields.type, typestore=ros2_types(), offered_qos_profiles=[_RELIABLE]
            )
        data = ros2_types().serialize_cdr(message_of(fields), fields.type)
        self._writer.write(self._connections[topic], self._received, data)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, WriterError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot write {self._path}: {error}. Free some space or choose another place."
            ) from error


def message_of(value: Any) -> Any:
    """Convert `Fields`, or a list of them, to `rosbags` messages. Other values pass unchanged."""
    if isinstance(value, Fields):
        return ros2_types().types[value.type](
            **{name: message_of(v) for name, v in value.values.items()}
        )
    return [message_of(entry) for entry in value] if isinstance(value, list) else value
