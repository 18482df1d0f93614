"""Prepares an image for the superpixel methods, by shrinking it and cropping any picture frame."""

import cv2
import numpy as np

from sal_ros.saliency.maps import normalized, resized, shrunk

WORKING_PIXELS = 400 * 300  # the size of photo for which the papers chose their constants
WIDEST_FRAME = 30  # pixels
FRAME_EDGE_SHARE = 0.6  # A row or column with a larger share of edge is taken for a picture frame.
FRAME_STEP = 25  # grey levels; a frame's edge is a strong one
LIGHTNESS_WEIGHT = 0.5  # Shading changes the lightness within an object, but hardly its colour.


class Photo:
    """An image at the working size and without any picture frame, in `rgb` and `lab`."""

    def __init__(self, rgb: np.ndarray) -> None:
        small = shrunk(rgb, WORKING_PIXELS)
        self._shape, self._margins = rgb.shape, _frame_margins(small)
        top, bottom, left, right = self._margins
        self.rgb = small[top : small.shape[0] - bottom, left : small.shape[1] - right]
        self.lab = to_lab(self.rgb)

    def cropped(self, saliency: np.ndarray) -> np.ndarray:
        """Shrink and crop a map of the whole image so that it matches this photo."""
        top, bottom, left, right = self._margins
        height, width = self.rgb.shape[:2]
        small = resized(saliency, (top + height + bottom, left + width + right), cv2.INTER_AREA)
        return small[top : top + height, left : left + width]

    def restored(self, saliency: np.ndarray) -> np.ndarray:
        """Enlarge a map of this photo to the whole image, from 0 to 1, with 0 on the frame."""
        if (self.rgb == self.rgb[0, 0]).all():  # A graph's shape alone would favour the middle.
            return np.zeros(self._shape[:2], np.float32)
        framed = cv2.copyMakeBorder(normalized(saliency), *self._margins, cv2.BORDER_CONSTANT)
        return normalized(resized(framed, self._shape))


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """Convert 8-bit RGB to float32 Lab, with the lightness weighted down."""
    lab = cv2.cvtColor(rgb * np.float32(1 / 255), cv2.COLOR_RGB2Lab)
    lab[..., 0] *= LIGHTNESS_WEIGHT
    return lab


def _frame_margins(rgb: np.ndarray) -> tuple[int, int, int, int]:
    """Return a picture frame's top, bottom, left and right width. It hides the true background."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.int16)
    reach = min(WIDEST_FRAME, min(grey.shape) // 8)
    widths = []
    for side in (grey, grey[::-1], grey.T, grey.T[::-1]):
        steps = np.diff(side[:reach], axis=0)
        # Rises and falls are counted apart: texture has both.
        shares = np.maximum((steps > FRAME_STEP).mean(axis=1), (steps < -FRAME_STEP).mean(axis=1))
        lines = np.flatnonzero(shares > FRAME_EDGE_SHARE)
        widths.append(int(lines[-1]) + 2 if lines.size else 0)
    if np.count_nonzero(widths) < 2:  # One straight line is a horizon or a wall.
        return 0, 0, 0, 0
    top, bottom, left, right = (width or max(widths) for width in widths)
    return top, bottom, left, right
