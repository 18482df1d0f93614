"""Computes uniform local binary patterns (Ojala et al. 2002) over eight neighbours."""

import cv2
import numpy as np

PATTERNS = 59  # the patterns with at most two changes around the circle, and one for all others
NOISE = 4  # grey levels; ignoring smaller steps gives a smooth area a pattern of its own
_CIRCLE = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


def local_binary_patterns(rgb: np.ndarray) -> np.ndarray:
    """Return each pixel's pattern number, as HxW uint8."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.int16)
    padded, (height, width) = np.pad(grey, 1, mode="edge"), grey.shape
    brighter = [padded[y : y + height, x : x + width] >= grey + NOISE for y, x in _CIRCLE]
    codes = sum(each * np.uint8(1 << bit) for bit, each in enumerate(brighter))
    return _pattern_numbers().take(codes)


def _pattern_numbers() -> np.ndarray:
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    return np.where(uniform, uniform.cumsum() - 1, PATTERNS - 1).astype(np.uint8)
