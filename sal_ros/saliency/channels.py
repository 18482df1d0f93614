"""VOCUS2's colour spaces. Each gives HxWx3 float32: intensity, red-green and blue-yellow."""

import cv2
import numpy as np

_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [-0.5, -0.5, 1]]) / 255


def opponent(rgb: np.ndarray) -> np.ndarray:
    return cv2.transform(rgb.astype(np.float32), _OPPONENTS)


def opponent_shifted(rgb: np.ndarray) -> np.ndarray:
    """With the colour channels squeezed into the range 0 to 1, which halves their contrast."""
    channels = opponent(rgb)
    channels[..., 1:] = (channels[..., 1:] + 1) / 2
    return channels


def lab(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab) / np.float32(255)


CHANNELS = {"opponent": opponent, "opponent-shifted": opponent_shifted, "lab": lab}
