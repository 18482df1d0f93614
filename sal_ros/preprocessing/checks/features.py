"""Finds ORB features in a colour image, and matches them between two images."""

from typing import NamedTuple

import cv2
import numpy as np

WORKING_WIDTH = 480  # pixels
MOST_FEATURES = 500
DISTINCT_RATIO = 0.75  # Lowe's ratio test, since tiles and identical cartons match in many places


class Features(NamedTuple):
    """An image's corners as Nx2 pixels (x, y), with their descriptors."""

    pixels: np.ndarray
    descriptors: np.ndarray | None

    @classmethod
    def of(cls, color: np.ndarray) -> "Features":
        """Find the features of an RGB image."""
        zoom = min(WORKING_WIDTH / color.shape[1], 1)
        if min(color.shape[:2]) * zoom < 32:  # ORB's pyramid would run out of pixels.
            return cls(np.empty((0, 2)), None)
        grey = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        orb = cv2.ORB.create(MOST_FEATURES, nlevels=4, edgeThreshold=19, fastThreshold=8)
        corners, descriptors = orb.detectAndCompute(small, None)
        pixels = np.reshape([corner.pt for corner in corners], (-1, 2))
        return cls((pixels + 0.5) / zoom - 0.5, descriptors)

    def matches(self, other: "Features") -> tuple[np.ndarray, np.ndarray]:
        """Return the Nx2 pixels, here and in the other image, of features with one clear match."""
        pairs = []
        if min(len(self.pixels), len(other.pixels)) > 1:
            assert self.descriptors is not None and other.descriptors is not None
            nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(
                self.descriptors, other.descriptors, k=2
            )
            pairs = [
                (best.queryIdx, best.trainIdx)
                for best, second in nearest
                if best.distance < DISTINCT_RATIO * second.distance
            ]
        ours, theirs = np.array(pairs, int).reshape(-1, 2).T
        return self.pixels[ours], other.pixels[theirs]
