"""Fingerprints by which an image is recognised later, although the image is not kept.

A fingerprint holds 32 random projections of a grey thumbnail. Random projections preserve
distances (Johnson and Lindenstrauss), so two fingerprints differ about as much as their
thumbnails, yet 32 sums over a whole image are far too few to restore any of it.
"""

import base64
import hashlib
import math

import cv2
import numpy as np

LUMA = np.array([0.299, 0.587, 0.114])
# Results on disk depend on these four, which must therefore never change.
_SAMPLES, _THUMBNAIL, _LENGTH, _SEED = (256, 192), (32, 24), 32, b"sal_ros"
# The signs come from a hash because NumPy does not promise the same random numbers in all versions.
_BYTES = hashlib.shake_128(_SEED).digest(_LENGTH * math.prod(_THUMBNAIL))
_SIGNS = np.where(np.frombuffer(_BYTES, np.uint8) < 128, 1.0, -1.0).reshape(_LENGTH, -1)
_PROJECTIONS = (_SIGNS - _SIGNS.mean(axis=1, keepdims=True)) / math.sqrt(_SIGNS.shape[1])


def project(rgb: np.ndarray) -> np.ndarray:
    """Return the 32x3 projections of an image's channels, in 8-bit levels and without the mean."""
    samples = cv2.resize(rgb, _SAMPLES, interpolation=cv2.INTER_LINEAR)
    thumbnail = cv2.resize(samples, _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return _PROJECTIONS @ thumbnail.reshape(-1, 3)


def image_fingerprint(rgb: np.ndarray) -> str:
    """Return an RGB image's size and its grey projections as a short text."""
    values = (project(rgb) @ LUMA).astype("<f2")
    return f"{rgb.shape[1]}x{rgb.shape[0]}:{base64.b64encode(values.tobytes()).decode()}"


def parse_fingerprint(text: str) -> tuple[tuple[int, int], np.ndarray]:
    """Return a fingerprint's (height, width) and projections. A damaged one raises ValueError."""
    size, values = text.split(":")
    width, height = map(int, size.split("x"))
    projections = np.frombuffer(base64.b64decode(values), "<f2").reshape(_LENGTH)
    return (height, width), np.asarray_chkfinite(projections, float)
