"""Messages and bags as drivers and recorders make them, built without the product's encoders."""

import gzip
import struct

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

STORE = get_typestore(Stores.ROS2_JAZZY)
SECOND = 10**9
PERIOD = SECOND // 10
COLOR, DEPTH = "/camera/color/image_raw", "/camera/depth/image_raw"
COLOR_INFO, DEPTH_INFO = "/camera/color/camera_info", "/camera/depth/camera_info"


def message(kind, *values, **named):
    return STORE.types[kind.replace("/", "/msg/")](*values, **named)


def header(stamp=SECOND, frame="optical"):
    return message(
        "std_msgs/Header", message("builtin_interfaces/Time", *divmod(stamp, SECOND)), frame
    )


def image(pixels, encoding, stamp=SECOND, frame="optical", padding=0, big_endian=False):
    ordered = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(
        ordered.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=171
    )
    size = pixels.shape[:2]
    return message(
        "sensor_msgs/Image",
        header(stamp, frame),
        *size,
        encoding,
        big_endian,
        rows.shape[1],
        rows.ravel(),
    )


def compressed(payload, format, stamp=SECOND):
    return message(
        "sensor_msgs/CompressedImage", header(stamp), format, np.frombuffer(payload, np.uint8)
    )


def zstd_transport(raw):
    """An `Image` as zstd_image_transport publishes it."""
    layout = struct.pack("<IIBI", raw.height, raw.width, raw.is_bigendian, raw.step)
    name = struct.pack("<I", len(raw.encoding)) + raw.encoding.encode()
    packed = compressed(layout + name + gzip.compress(raw.data.tobytes(), 1), "zstd")
    packed.header = raw.header
    return packed


def encoded(pixels, suffix=".png"):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def compressed_depth(samples, codec, stamp=SECOND, encoding="16UC1", a=1.5, b=-7.0):
    payload = rvl(samples) if codec == "rvl" else encoded(samples)
    return compressed(
        struct.pack("<iff", 0, a, b) + payload, f"{encoding}; compressedDepth {codec}", stamp
    )


def rvl(depth):
    flat = depth.ravel().astype(np.int64)
    deltas = np.diff(flat[flat > 0], prepend=0)
    zigzags = np.where(deltas < 0, -2 * deltas - 1, 2 * deltas)
    runs = np.diff(np.flatnonzero(np.diff(flat > 0, prepend=False)), prepend=0, append=flat.size)
    runs = np.append(runs, [0] * (len(runs) % 2)).astype(np.int64)
    values_before = np.cumsum(runs[1::2]) - runs[1::2]
    numbers = np.insert(zigzags, values_before.repeat(2), runs)
    groups = numbers[:, None] >> 3 * np.arange(8)
    nibbles = (groups & 7 | 8 * (groups > 7))[(groups > 0) | (np.arange(8) == 0)]
    words = np.pad(nibbles, (0, -len(nibbles) % 8)).reshape(-1, 8) @ (16 ** np.arange(7, -1, -1))
    return struct.pack("<II", *depth.shape[::-1]) + words.astype("<u4").tobytes()


def info(camera, shape, stamp=SECOND, frame="optical", **changes):
    fields = {
        "header": header(stamp, frame),
        "height": shape[0],
        "width": shape[1],
        "distortion_model": camera.distortion_model,
        "d": np.array(camera.distortion, float),
        "k": camera.matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": np.pad(camera.matrix, ((0, 0), (0, 1))).ravel(),
        "binning_x": 0,
        "binning_y": 0,
        "roi": message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
    }
    return message("sensor_msgs/CameraInfo", **fields | changes)


def tf(parent, child, pose, stamp=SECOND):
    shift = message("geometry_msgs/Vector3", *pose[:3, 3])
    turn = message("geometry_msgs/Quaternion", *Rotation.from_matrix(pose[:3, :3]).as_quat())
    transform = message("geometry_msgs/Transform", shift, turn)
    return message(
        "tf2_msgs/TFMessage",
        [message("geometry_msgs/TransformStamped", header(stamp, parent), child, transform)],
    )


def millimetres(frame):
    return np.rint(1000 * np.nan_to_num(frame.depth)).astype(np.uint16)


def plain_color(frame, stamp):
    return image(frame.color, "rgb8", stamp)


def plain_depth(frame, stamp):
    return image(millimetres(frame), "16UC1", stamp)


def camera_messages(frames, color=plain_color, depth=plain_depth, start=SECOND):
    for number, frame in enumerate(frames):
        stamp = start + number * PERIOD
        yield COLOR_INFO, info(frame.camera, frame.color.shape, stamp)
        yield COLOR, color(frame, stamp)
        yield DEPTH, depth(frame, stamp)


def write_bag(path, messages, storage="mcap", compression=None):
    """`messages` holds (topic, message), received 10 ms apart, or (topic, message, received ns).

    A type's name in place of a message makes a topic without messages.
    """
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(
            rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD
        )
    return _write(writer, messages, STORE, STORE.serialize_cdr)


def write_ros1_bag(path, messages, compression=None):
    store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])

    def serialize(content, kind):
        known = STORE.cdr_to_ros1(STORE.serialize_cdr(content, kind), kind)
        return bytes(known) + getattr(content, "undeclared", b"")

    return _write(writer, messages, store, serialize)


def _write(writer, messages, store, serialize):
    connections = {}
    with writer:
        for number, (topic, content, *received) in enumerate(messages):
            if isinstance(content, str):
                writer.add_connection(topic, content, typestore=store)
                continue
            kind = connections[topic].msgtype if isinstance(content, bytes) else content.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            raw = content if isinstance(content, bytes) else serialize(content, kind)
            writer.write(connections[topic], *received or [50 * SECOND + number * 10**7], raw)
    return writer.path
