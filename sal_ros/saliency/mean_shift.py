"""Segments an image by mean shift (Comaniciu and Meer 2002)."""

import cv2
import numpy as np

from sal_ros.saliency.felzenszwalb import felzenszwalb
from sal_ros.saliency.maps import shrunk

GRID_PIXELS = 240 * 180  # The filter's cost grows with the square of this, for one window.
SPATIAL_RADIUS = 5  # cells
COLOR_RADIUS = 10  # 8-bit Lab levels
SMALLEST_SHARE = 0.002  # a share of the image; a smaller segment joins its most similar neighbour
SAME_MODE = 3  # 8-bit Lab levels; neighbours whose modes are closer share a segment


def mean_shift_segments(rgb: np.ndarray) -> np.ndarray:
    """Label a grid over the image 0, 1, ... by segment."""
    lab = cv2.cvtColor(shrunk(rgb, GRID_PIXELS), cv2.COLOR_RGB2Lab)
    modes = cv2.pyrMeanShiftFiltering(lab, SPATIAL_RADIUS, COLOR_RADIUS, maxLevel=0)
    cells = np.arange(lab.size // 3, dtype=np.int32).reshape(lab.shape[:2])
    firsts = np.concatenate([cells[:, :-1].ravel(), cells[:-1].ravel()])
    seconds = np.concatenate([cells[:, 1:].ravel(), cells[1:].ravel()])
    colors = modes.reshape(-1, 3).astype(np.float32)
    distances = np.linalg.norm(colors[firsts] - colors[seconds], axis=1)
    # With a scale of 0, only links of weight 0 join segments, until the small ones are merged.
    weights = (distances // SAME_MODE).astype(np.uint16)
    ends, sizes = np.column_stack([firsts, seconds]), np.ones(cells.size, np.int32)
    labels = felzenszwalb(ends, weights, sizes, 0.0, round(SMALLEST_SHARE * cells.size))
    return labels.reshape(cells.shape)
