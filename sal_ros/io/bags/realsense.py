"""Reads what librealsense's recorder keeps outside ROS's usual topics and types.

A `.bag` has ROS 1 messages. A `.db3` (SDK 2.58 on) has Strings of the form `key=value;key=value`.
"""

import contextlib
import math
import re
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.io.bags.container import Bag, deserialize
from sal_ros.io.bags.records import Record
from sal_ros.io.geometry.poses import is_pose, pose_matrix

_IMAGE_TOPIC = re.compile(r"(.*device_\d+/sensor_\d+/[^/]+)/image/data(/\w+)?")
_INFO_TOPIC = re.compile(r".*device_\d+/sensor_\d+/[^/]+/camera_info")
SAME_CLOCK = 1_000_000_000  # ns by which the delays of two streams on one clock may differ


def stream_of(image_topic: str) -> str | None:
    """Return a topic's stream, as in `/device_0/sensor_0/Depth_0`, or None if it has none."""
    match = _IMAGE_TOPIC.fullmatch(image_topic)
    return match[1] if match else None


def info_topics(image_topic: str) -> list[str]:
    """Return the topics on which the recorder may have put an image topic's intrinsics.

    `image/camera_info` is left out, because it has ROS's nearest distortion model, not the true
    one.
    """
    stream = stream_of(image_topic)
    return [f"{stream}/info/camera_info", f"{stream}/camera_info"] if stream else []


def is_info_topic(name: str) -> bool:
    """Return whether a topic is named as the recorder names a stream's intrinsics."""
    return _INFO_TOPIC.fullmatch(name) is not None


def as_camera_info(message: Any) -> Any:
    """Convert the recorder's String to a CameraInfo, or None. A CameraInfo passes unchanged."""
    if hasattr(message, "header"):
        return message
    entries = _entries(message)
    try:
        fx, fy, cx, cy = (float(entries[key]) for key in ("fx", "fy", "ppx", "ppy"))
        return SimpleNamespace(
            header=SimpleNamespace(stamp=_time(0), frame_id=""),
            width=int(entries["width"]),
            height=int(entries["height"]),
            distortion_model=entries["model"],
            d=_numbers(entries["coeffs"]),
            k=[fx, 0, cx, 0, fy, cy, 0, 0, 1],
            p=[],
            binning_x=0,
            binning_y=0,
            roi=SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
        )
    except (KeyError, ValueError):
        return None


class _Metadata(NamedTuple):
    stamp_ns: int  # the time of the exposure; 0 if unknown
    depth_units: float  # metres per unit; 0 if unknown


class RealSenseRecording:
    """The depth unit, extrinsics and stamps of a RealSense recording's colour and depth streams."""

    def __init__(self, bag: Bag, color_topic: str, depth_topic: str) -> None:
        self._bag, self._color, self._depth = bag, color_topic, depth_topic
        self._metadata = {topic: self._read_metadata(topic) for topic in (color_topic, depth_topic)}
        self._has_exposure_stamps = _share_a_clock(*self._metadata.values())

    def depth_scale(self) -> float:
        """Return the metres per depth unit, which is not a millimetre on the D405 and L515."""
        sensor = str(stream_of(self._depth)).rpartition("/")[0]
        units = [getattr(self._bag.first(self._depth), "depth_units", 0)]
        units += [metadata.depth_units for metadata in self._metadata[self._depth].values()]
        for option in ("Depth Units", "Depth_Units"):
            units.append(getattr(self._bag.first(f"{sensor}/option/{option}/value"), "data", 0))
        if scale := next(filter(None, map(_positive, units)), 0):
            return scale
        raise InputError(
            f"The RealSense recording does not state the unit of {self._depth}. Give it with "
            "--depth-scale (0.001 on most models, 0.0001 on the D405, 0.00025 on the L515), "
            "or use --no-depth."
        )

    def depth_to_color(self) -> np.ndarray | None:
        """Return the 4x4 transform from the depth camera's frame to the colour's, if recorded."""
        color, depth = self._extrinsics(self._color), self._extrinsics(self._depth)
        group = min(color.keys() & depth.keys(), default=None)
        return None if group is None else color[group] @ np.linalg.inv(depth[group])

    def complete(self, image: Any, record: Record) -> None:
        """Set an image's `depth_units` (0 if unknown), and stamp it with its exposure time.

        A `.bag` has such stamps already. A `.db3` stamps images on arrival, which is later for one
        stream than for the other.
        """
        metadata = self._metadata[record.topic.name].get(record.received_ns, _Metadata(0, 0))
        image.depth_units = _positive(getattr(image, "depth_units", metadata.depth_units))
        if record.topic.name == self._color and getattr(image, "encoding", "") == "16UC1":
            image.encoding = "mono16"  # The recorder swaps ROS's meanings of 16UC1 and mono16.
        if self._has_exposure_stamps:
            if not metadata.stamp_ns:
                raise DamagedFrameError(
                    f"An image on {record.topic.name} has lost its metadata. Record it again."
                )
            image.header.stamp = _time(metadata.stamp_ns)

    def _read_metadata(self, image_topic: str) -> dict[int, _Metadata]:
        """Return each image's metadata by its receive time, which is the same as the image's."""
        name = f"{stream_of(image_topic)}/image/metadata"
        if not any(t.name == name and t.type == "std_msgs/msg/String" for t in self._bag.counts):
            return {}
        found = {}
        for record in self._bag.records([name]):
            with contextlib.suppress(ValueError, OverflowError):
                entries = _entries(deserialize(record))
                found[record.received_ns] = _Metadata(
                    round(float(entries.get("timestamp", 0)) * 1000) * 1000,
                    _positive(entries.get("depth_units", 0)),
                )
        return found

    def _extrinsics(self, image_topic: str) -> dict[str, np.ndarray]:
        """Return the 4x4 transforms to a stream from the reference of each group that it is in."""
        prefix = f"{stream_of(image_topic)}/tf/"
        names = [topic.name for topic in self._bag.counts if topic.name.startswith(prefix)]
        motions = {name.removeprefix(prefix): _motion(self._bag.first(name)) for name in names}
        return {group: motion for group, motion in motions.items() if motion is not None}


def _share_a_clock(*streams: dict[int, _Metadata]) -> bool:
    delays = []
    for stream in streams:
        stamps = [metadata.stamp_ns for metadata in stream.values()]
        if len(set(stamps)) < 2 or not all(stamps):
            return False
        delays.append(next(iter(stream)) - stamps[0])
    return max(delays) - min(delays) < SAME_CLOCK


def _motion(message: Any) -> np.ndarray | None:
    """Return the 4x4 matrix of a `Transform`, or of a String with a column-major rotation."""
    if hasattr(message, "rotation"):
        shift, turn = message.translation, message.rotation
        pose = [shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w]
    else:
        entries = _entries(message)
        try:
            rotation = Rotation.from_matrix(np.reshape(_numbers(entries["rotation"]), (3, 3)).T)
            pose = [*_numbers(entries["translation"]), *rotation.as_quat()]
        except (KeyError, ValueError):
            return None
    return pose_matrix(pose[:3], pose[3:]) if len(pose) == 7 and is_pose(pose) else None


def _entries(message: Any) -> dict[str, str]:
    return dict(re.findall(r"([^;=]+)=([^;]*)", str(getattr(message, "data", ""))))


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def _positive(unit: Any) -> float:
    """Round off float32's noise, and return 0 for anything but a positive number."""
    with contextlib.suppress(ValueError):
        if 0 < float(unit) < math.inf:
            return float(f"{float(unit):.6g}")
    return 0.0


def _time(stamp_ns: int) -> SimpleNamespace:
    return SimpleNamespace(sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9)
