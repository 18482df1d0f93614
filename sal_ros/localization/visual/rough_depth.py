"""Spreads the depths of a few features over the whole image."""

import cv2
import numpy as np

from sal_ros.data.keyframe import DEPTH_STRIDE


def rough_depth(cells: np.ndarray, depths: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return an image in which each cell has the depth of the nearest of Nx2 `cells` (x, y)."""
    seeds = np.zeros([-(-side // DEPTH_STRIDE) for side in shape], np.float32)
    x, y = (cells // DEPTH_STRIDE).astype(int).T
    seeds[y, x] = depths
    _, nearest = cv2.distanceTransformWithLabels(
        (seeds == 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    small = np.append(np.float32(0), seeds[seeds > 0]).take(nearest, mode="clip")
    return small.repeat(DEPTH_STRIDE, 0).repeat(DEPTH_STRIDE, 1)[: shape[0], : shape[1]].copy()
