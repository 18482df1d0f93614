"""Compares two depth images under a motion of the camera."""

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.geometry.box import transform

TOLERANCE = 0.03  # a share of the distance
SAMPLES_ACROSS = 40


def depth_agreement(before: Frame, after: Frame, motion: np.ndarray) -> tuple[int, int]:
    """Count the first frame's depth samples that a 4x4 motion brings onto the second's surface.

    Returns that count, and the count of all samples that land on a measured depth.
    """
    assert before.camera and after.camera and before.depth is not None and after.depth is not None
    height, width = before.depth.shape
    stride = max(width // SAMPLES_ACROSS, 1)
    grid = np.mgrid[:width:stride, :height:stride].reshape(2, -1).T
    moved = transform(motion, before.camera.rays(grid) * before.depth[grid[:, 1], grid[:, 0], None])
    moved = moved[moved[:, 2] > 0]
    pixels = np.rint(after.camera.project(moved))
    inside = ((pixels >= 0) & (pixels < after.depth.shape[::-1])).all(axis=1)
    (x, y), expected = pixels[inside].astype(int).T, moved[inside, 2]
    errors = np.abs(after.depth[y, x] / expected - 1)
    return int((errors < TOLERANCE).sum()), int(np.isfinite(errors).sum())
