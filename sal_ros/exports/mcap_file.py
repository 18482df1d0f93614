"""Writes a result as one MCAP file of standard ROS 2 messages, for Foxglove and `ros2 bag play`."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
from mcap.writer import Writer

from sal_ros.exports.inventory import Inventory, Placed
from sal_ros.exports.recording import ExportedFrame
from sal_ros.io.bags.container import ros2_types
from sal_ros.io.bags.writer import message_of
from sal_ros.io.messages import encoding
from sal_ros.io.messages.encoding import ZERO_STAMP_SHIFT, Fields, header_fields, message_fields
from sal_ros.report.overlay import color_of

TEXT_HEIGHT, THINNEST = 0.04, 0.001  # metres
CUBE, TEXT_VIEW_FACING = 1, 9  # kinds of marker
# The QoS is transient local, so that RViz gets the map whenever it joins. Humble reads only numbers
# here.
_LATCHED = (
    "- {history: 1, depth: 10, reliability: 1, durability: 1, liveliness: 1, "
    "deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0}, "
    "liveliness_lease_duration: {sec: 0, nsec: 0}, avoid_ros_namespace_conventions: false}"
)
_NO_BYTES = np.empty(0, np.uint8)
# The marker fields that we do not use. They must be given, since `rosbags` has no defaults.
_UNUSED: dict[str, Any] = {
    **dict.fromkeys(["action", "frame_locked", "mesh_use_embedded_materials"], 0),
    **{name: [] for name in ("points", "colors", "uv_coordinates")},
    **dict.fromkeys(["text", "texture_resource", "mesh_resource"], ""),
    "lifetime": message_fields("builtin_interfaces/Duration", sec=0, nanosec=0),
    "mesh_file": message_fields("visualization_msgs/MeshFile", filename="", data=_NO_BYTES),
    "texture": message_fields(
        "sensor_msgs/CompressedImage", header=header_fields(0, ""), format="", data=_NO_BYTES
    ),
}


class _Topics:
    def __init__(self, file: IO[bytes]) -> None:
        self.writer, self._channels = Writer(file), dict[str, int]()
        self.writer.start(profile="ros2")

    def write(self, topic: str, stamp_ns: int, fields: Fields, qos: str = "") -> None:
        """Write one message, registering its topic and schema on first use."""
        if topic not in self._channels:
            definition, _ = ros2_types().generate_msgdef(fields.type, ros_version=2)
            schema = self.writer.register_schema(fields.type, "ros2msg", definition.encode())
            metadata = {"offered_qos_profiles": qos}
            self._channels[topic] = self.writer.register_channel(topic, "cdr", schema, metadata)
        data = ros2_types().serialize_cdr(message_of(fields), fields.type)
        self.writer.add_message(self._channels[topic], stamp_ns, data, stamp_ns)


def write_mcap(out: Path, inventory: Inventory, frames: Iterable[ExportedFrame], _: int) -> None:
    """Write the candidates' markers and clouds, then each frame's pose, image and labels."""
    frames = iter(frames)
    first = [*itertools.islice(frames, 1)]
    shift = 0 if first and first[0].stamp_ns > 0 else ZERO_STAMP_SHIFT
    with out.open("wb") as file:
        topics = _Topics(file)
        _write_map(topics, inventory, shift + sum(each.stamp_ns for each in first))
        for frame in itertools.chain(first, frames):
            _write_frame(topics, frame, frame.stamp_ns + shift)
        topics.writer.finish()


def _write_frame(topics: _Topics, frame: ExportedFrame, stamp: int) -> None:
    frame_id, prefix = frame.camera_name or "camera", f"/{frame.camera_name}".rstrip("/")
    header = header_fields(stamp, frame_id)
    if frame.pose is not None and frame.world_frame:
        transform = encoding.transform_fields(stamp, frame.world_frame, frame_id, frame.pose)
        topics.write("/tf", stamp, transform)
    if frame.color is not None:
        data, kind = np.frombuffer(frame.jpeg, np.uint8), "rgb8; jpeg compressed bgr8"
        image = message_fields("sensor_msgs/CompressedImage", header=header, format=kind, data=data)
        topics.write(f"{prefix}/color/image_raw/compressed", stamp, image)
        if frame.camera:
            info = encoding.info_fields(header, frame.camera, frame.color.shape)
            topics.write(f"{prefix}/color/camera_info", stamp, info)
    if (labels := frame.labels) is not None:  # Viewers show 16 bits, but not 32.
        narrow = labels.astype(np.uint16) if labels.max() < 2**16 else labels
        topics.write(f"{prefix}/labels", stamp, encoding.image_fields(header, narrow))


def _write_map(topics: _Topics, inventory: Inventory, stamp: int) -> None:
    by_frame, markers = defaultdict(list), []
    for each in inventory.placed():
        by_frame[each.box.frame_id].append(each)
        markers += _markers(each, inventory.captions[each.id], stamp)
    array = message_fields("visualization_msgs/MarkerArray", markers=markers)
    topics.write("/markers", stamp, array, _LATCHED)
    for number, frame_id in enumerate([*by_frame]):
        cloud = _joined_cloud(header_fields(stamp, frame_id), by_frame.pop(frame_id))
        topics.write(f"/cloud_{number + 1}" if number else "/cloud", stamp, cloud, _LATCHED)


def _joined_cloud(header: Fields, placed: list[Placed]) -> Fields:
    """Return the candidates' points as one cloud. The list is emptied, to free their memory."""
    ids = np.array([each.id for each in placed], np.uint32)
    labels = np.repeat(ids, [len(each.points) for each in placed])
    points = np.vstack([each.points for each in placed])
    colors = np.vstack([each.colors for each in placed])
    placed.clear()
    return encoding.cloud_fields(header, points, colors, labels)


def _markers(placed: Placed, caption: str, stamp: int) -> list[Fields]:
    box, (red, green, blue) = placed.box, (each / 255 for each in color_of(placed.id))
    pose = message_fields(
        "geometry_msgs/Pose",
        position=encoding.vector_fields("Point", box.center),
        orientation=encoding.vector_fields("Quaternion", box.orientation),
    )
    shared = {"header": header_fields(stamp, box.frame_id), "id": placed.id, "pose": pose}
    cube = {
        "ns": "boxes",
        "type": CUBE,
        "scale": encoding.vector_fields("Vector3", box.size.clip(THINNEST)),
        "color": message_fields("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=0.4),
    }
    text = {
        "ns": "ids",
        "type": TEXT_VIEW_FACING,
        "text": caption,
        "scale": encoding.vector_fields("Vector3", np.full(3, TEXT_HEIGHT)),
        "color": message_fields("std_msgs/ColorRGBA", r=1.0, g=1.0, b=1.0, a=1.0),
    }
    return [
        message_fields("visualization_msgs/Marker", **_UNUSED | shared | each)
        for each in (cube, text)
    ]
