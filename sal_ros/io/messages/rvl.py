"""Decodes RVL, the run-length and variable-length code of `compressedDepth` (Wilson 2017)."""

import struct

import numpy as np

from sal_ros.data.frame import check_image_size
from sal_ros.errors import DamagedFrameError
from sal_ros.runtime.kernel import kernel, leaf_kernel

_SIZE = struct.Struct("<II")
LONGEST_NUMBER = 11  # nibbles with three bits of data each, enough for a 32-bit number


def decode_rvl(payload: bytes) -> np.ndarray:
    """Decode a payload that begins with its width and height to an HxW uint16 image."""
    damaged = DamagedFrameError("The RVL depth image is cut short or damaged. Record it again.")
    if len(payload) < _SIZE.size:
        raise damaged
    width, height = _SIZE.unpack_from(payload)
    check_image_size(width, height)
    words = np.frombuffer(payload, "<u4", (len(payload) - _SIZE.size) // 4, _SIZE.size).copy()
    depth = np.zeros(height * width, np.uint16)
    if not _decode(words, depth):
        raise damaged
    return depth.reshape(height, width)


@kernel
def _decode(words: np.ndarray, depth: np.ndarray) -> bool:
    """Fill the flat, zeroed uint16 `depth` from uint32 `words`, and return False on damage.

    Each run is a count of zeros, a count of values, and the zigzag-coded deltas of those values.
    """
    nibble = pixel = value = 0
    while pixel < len(depth):
        zeros, nibble = _read_number(words, nibble)
        values, nibble = _read_number(words, nibble)
        if min(zeros, values) < 0 or pixel + zeros + values > len(depth):
            return False
        pixel += zeros
        for _ in range(values):
            zigzag, nibble = _read_number(words, nibble)
            if zigzag < 0:
                return False
            value += (zigzag >> 1) ^ -(zigzag & 1)
            depth[pixel] = value & 0xFFFF
            pixel += 1
    return True


@leaf_kernel
def _read_number(words: np.ndarray, nibble: int) -> tuple[int, int]:
    """Return the number that starts at index `nibble` (-1 on damage) and the index after it."""
    number = 0
    for group in range(min(LONGEST_NUMBER, 8 * len(words) - nibble)):
        bits = words[nibble // 8] >> (28 - 4 * (nibble % 8)) & 0xF
        nibble += 1
        number |= (bits & 0x7) << 3 * group
        if not bits & 0x8:
            return number, nibble
    return -1, nibble
