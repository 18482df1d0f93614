"""Unpacks a `CompressedImage` that holds a raw `Image` compressed with zstd or gzip."""

import re
import struct
import sys
import zlib
from types import SimpleNamespace
from typing import Any

from sal_ros.data.frame import check_image_size
from sal_ros.errors import DamagedFrameError, raise_if_out_of_memory

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# zstd_image_transport: height, width, is_bigendian, step, and the length of the encoding's name.
_TRANSPORT_HEADER = struct.Struct("<IIBII")
# RealSense's recorder writes this format for images that PNG cannot hold.
_REALSENSE_FORMAT = re.compile(r"(\w+); zstd; (\d+)x(\d+) step=(\d+)")
_MOST_BYTES_PER_PIXEL = 16


def is_packed(message: Any) -> bool:
    """Return whether a message's format names zstd, so that it needs `unpack_image`."""
    return "zstd" in getattr(message, "format", "")


def packed_layout(message: Any) -> SimpleNamespace:
    """Return the fields of the `Image` in a packed message, with its data still compressed."""
    data = memoryview(message.data)
    try:
        if match := _REALSENSE_FORMAT.match(message.format):
            width, height, step = map(int, match.groups()[1:])
            encoding, is_bigendian, start = match[1], 0, 0
        else:
            height, width, is_bigendian, step, length = _TRANSPORT_HEADER.unpack_from(data)
            start = _TRANSPORT_HEADER.size + length
            (name,) = struct.unpack_from(f"{length}s", data, _TRANSPORT_HEADER.size)
            encoding = name.decode()
    except (struct.error, ValueError) as error:
        raise _damaged() from error
    return SimpleNamespace(
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=is_bigendian,
        step=step,
        data=data[start:],
    )


def unpack_image(message: Any) -> SimpleNamespace:
    """Return the `Image` in a packed message, unpacking no more bytes than its size can need."""
    image = packed_layout(message)
    check_image_size(image.width, image.height)
    most = 1 + image.height * image.width * _MOST_BYTES_PER_PIXEL
    # In spite of its name, zstd_image_transport writes gzip.
    is_zstd = bytes(image.data[:4]) == ZSTD_MAGIC
    decompressor = _zstd_decompressor() if is_zstd else zlib.decompressobj(32 + zlib.MAX_WBITS)
    try:
        image.data = decompressor.decompress(image.data, most)
    except Exception as error:  # Each library has an error of its own.
        raise_if_out_of_memory(error)
        raise _damaged() from error
    return image


def _zstd_decompressor() -> Any:
    """Import zstd only when it is needed, so that the nodes run without it."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdDecompressor()


def _damaged() -> DamagedFrameError:
    return DamagedFrameError("The zstd image is damaged. Check the publisher.")
