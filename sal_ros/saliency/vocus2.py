"""VOCUS2 (Frintrop, Werner and Martín García 2015): centre-surround contrast on twin pyramids."""

import cv2
import numpy as np

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.maps import blurred, normalized, resized

OCTAVES = 5
SCALES = 2  # per octave

# Intensity, red against green, and blue against yellow.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [-0.5, -0.5, 1]]) / 255


def opponent_channels(rgb: np.ndarray) -> np.ndarray:
    return cv2.transform(rgb.astype(np.float32), _OPPONENTS)


def contrast(center: np.ndarray, surround: np.ndarray) -> np.ndarray:
    """On-off plus off-on contrast, summed over the channels: what fusion by the mean comes to."""
    return cv2.transform(cv2.absdiff(center, surround), np.ones((1, 3)))


def vocus2(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    twin_sigma = np.sqrt(config.surround_sigma**2 - config.center_sigma**2)
    step = 2 ** (1 / SCALES)
    total = np.zeros(rgb.shape[:2], np.float32)
    center = blurred(opponent_channels(rgb), config.center_sigma)
    for _ in range(OCTAVES):
        for zoom in step ** np.arange(SCALES):
            surround = blurred(center, twin_sigma * zoom)
            total += resized(contrast(center, surround), total.shape, cv2.INTER_CUBIC)
            center = blurred(center, config.center_sigma * zoom * np.sqrt(step**2 - 1))
        half = (max(center.shape[0] // 2, 1), max(center.shape[1] // 2, 1))
        center = resized(center, half, cv2.INTER_NEAREST)
    return normalized(total)
