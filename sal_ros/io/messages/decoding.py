"""Decodes `sensor_msgs` images to arrays, for both the nodes and the bag reader.

`cv_bridge` would tie bag reading to a ROS install and crashes under NumPy 2, and `rosbags-image`
ignores padded rows.
"""

import struct
from typing import Any, NamedTuple

import cv2
import numpy as np

from sal_ros.data.frame import check_image_size
from sal_ros.errors import DamagedFrameError, InputError, raise_if_out_of_memory
from sal_ros.io.images import decode_image, depth_in_metres
from sal_ros.io.messages.packed_images import is_packed, packed_layout, unpack_image
from sal_ros.io.messages.rvl import decode_rvl


class _Layout(NamedTuple):
    sample: str  # NumPy's type code, without the byte order
    channels: int
    to_rgb: int | None = None  # OpenCV's conversion code; None if the pixels need none


# OpenCV names a Bayer pattern by its second row and column.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_CHANNEL_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, conversion) for pattern, conversion in _BAYER.items()},
}
COLOR_LAYOUTS = {
    **{
        f"{name}{8 * size}": _Layout(f"u{size}", *rest)
        for name, rest in _CHANNEL_LAYOUTS.items()
        for size in (1, 2)
    },
    "8uc1": _Layout("u1", 1, cv2.COLOR_GRAY2RGB),
    "8uc3": _Layout("u1", 3, cv2.COLOR_BGR2RGB),
    "8uc4": _Layout("u1", 4, cv2.COLOR_BGRA2RGB),
    **dict.fromkeys(["yuv422", "uyvy"], _Layout("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], _Layout("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv21": _Layout("u1", 1, cv2.COLOR_YUV2RGB_NV21),
    "nv12": _Layout("u1", 1, cv2.COLOR_YUV2RGB_NV12),
}
DEPTH_LAYOUTS = {"16uc1": _Layout("u2", 1), "mono16": _Layout("u2", 1), "32fc1": _Layout("f4", 1)}

# compressedDepth begins with a format number, and the A and B of metres = A / (sample - B).
_DEPTH_HEADER = struct.Struct("<iff")


def stamp_ns(message: Any) -> int:
    """Return the stamp in a message's header in nanoseconds."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def encoding_of(message: Any) -> str:
    """Return an image's encoding in lower case, or an empty text if a packed image is damaged.

    A compressed image gives the encoding of its original, if its format names that.
    """
    if is_packed(message):
        try:
            message = packed_layout(message)
        except DamagedFrameError:
            return ""
    return (
        (message.format.partition(";")[0] if _is_compressed(message) else message.encoding)
        .strip()
        .lower()
    )


def decode_color(message: Any) -> np.ndarray:
    """Decode an `Image` or `CompressedImage` to HxWx3 uint8 RGB."""
    message = unpack_image(message) if is_packed(message) else message
    encoding = encoding_of(message)
    if not _is_compressed(message):
        layout = _layout("colour", message.encoding, COLOR_LAYOUTS)
        pixels = _view(message, layout)
    elif encoding.startswith("bayer_") and "compressed bgr" not in message.format:
        layout = _layout("colour", encoding, COLOR_LAYOUTS)
        pixels = decode_image(bytes(message.data), "The colour image", cv2.IMREAD_ANYDEPTH)
    else:
        layout = COLOR_LAYOUTS["rgb8" if _holds_rgb(message) else "bgr8"]
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        pixels = decode_image(bytes(message.data), "The colour image", flags)
    try:
        if pixels.dtype != np.uint8:
            # Sensors put 10, 12 or 16 bits into 16, and the message does not say which.
            bits = max(int(pixels.max()).bit_length(), 8)
            pixels = (pixels >> (bits + bits % 2 - 8)).astype(np.uint8)
        return pixels if layout.to_rgb is None else cv2.cvtColor(pixels, layout.to_rgb)
    except (cv2.error, TypeError, ValueError, OverflowError) as error:
        raise_if_out_of_memory(error)
        raise DamagedFrameError(
            f"A {pixels.shape[1]}x{pixels.shape[0]} image cannot be {encoding}. Check the driver."
        ) from error


def decode_depth(message: Any, depth_scale: float = 0.0) -> np.ndarray:
    """Decode an `Image` or `CompressedImage` to HxW float32 metres."""
    message = unpack_image(message) if is_packed(message) else message
    if not _is_compressed(message):
        raw = _view(message, _layout("depth", message.encoding, DEPTH_LAYOUTS))
    elif "compresseddepth" in message.format.lower():
        raw = _decode_compressed_depth(message)
    else:
        raw = decode_image(bytes(message.data), "The depth image")
    if raw.dtype == np.uint8:
        raise InputError(
            f"The depth is compressed to 8 bits ({message.format!r}), "
            "which destroys the distances. "
            "Use the raw topic or its compressedDepth form."
        )
    return depth_in_metres(raw, depth_scale)


def _is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def _holds_rgb(message: Any) -> bool:
    """Return whether OpenCV decodes red first, by the rule of compressed_image_transport."""
    encoding, (_, is_stated, codec) = encoding_of(message), message.format.lower().partition(";")
    if not is_stated or not encoding.startswith(("rgb", "bgr")) or "compressed bgr" in codec:
        return False
    # Only the transport's TIFF publisher leaves the channels as they are and names no order.
    return encoding.startswith("rgb") or codec.strip() != "tiff compressed"


def _layout(kind: str, encoding: str, layouts: dict[str, _Layout]) -> _Layout:
    if encoding.lower() not in layouts:
        raise InputError(
            f"The {kind} encoding {encoding!r} is not supported. Is it the right topic? "
            f"Supported: {', '.join(layouts)}."
        )
    return layouts[encoding.lower()]


def _view(message: Any, layout: _Layout) -> np.ndarray:
    width, rows, step = int(message.width), int(message.height), int(message.step)
    check_image_size(width, rows)
    if message.encoding.lower() in ("nv21", "nv12"):
        rows += rows // 2  # The chroma plane follows the image's rows.
    sample = np.dtype((">" if message.is_bigendian else "<") + layout.sample)
    pixel_bytes, buffer = layout.channels * sample.itemsize, np.frombuffer(message.data, np.uint8)
    if step < width * pixel_bytes or len(buffer) < step * (rows - 1) + width * pixel_bytes:
        raise DamagedFrameError(
            f"A {width}x{message.height} {message.encoding} image needs {rows} rows of at least "
            f"{width * pixel_bytes} bytes, but has step {step} and {len(buffer)} bytes. "
            "Check the publisher."
        )
    strides = (step, pixel_bytes, sample.itemsize)
    pixels: np.ndarray = np.ndarray((rows, width, layout.channels), sample, buffer, strides=strides)
    pixels = np.ascontiguousarray(pixels, sample.newbyteorder("="))
    return pixels[..., 0] if layout.channels == 1 else pixels


def _decode_compressed_depth(message: Any) -> np.ndarray:
    data = bytes(message.data)
    if len(data) <= _DEPTH_HEADER.size:
        raise DamagedFrameError(
            "The compressedDepth image ends within its header. Check the publisher."
        )
    payload = data[_DEPTH_HEADER.size :]
    is_rvl = "rvl" in message.format.lower()
    samples = decode_rvl(payload) if is_rvl else decode_image(payload, "The depth image")
    if encoding_of(message) != "32fc1" or samples.dtype != np.uint16:
        return samples
    _, a, b = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(samples > 0, a / (samples.astype(np.float32) - b), np.nan)
