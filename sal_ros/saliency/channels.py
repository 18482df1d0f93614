"""Converts RGB to VOCUS2's colour spaces: HxWx3 float32 intensity, red-green and blue-yellow."""

import cv2
import numpy as np

_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [-0.5, -0.5, 1]]) / 255


def opponent(rgb: np.ndarray) -> np.ndarray:
    """Convert 8-bit RGB to intensity from 0 to 1, and red-green and blue-yellow from -1 to 1."""
    return cv2.transform(rgb.astype(np.float32), _OPPONENTS)


def opponent_shifted(rgb: np.ndarray) -> np.ndarray:
    """Convert 8-bit RGB to opponent colours from 0 to 1, which halves the colour contrast."""
    channels = opponent(rgb)
    channels[..., 1:] = (channels[..., 1:] + 1) / 2
    return channels


def lab(rgb: np.ndarray) -> np.ndarray:
    """Convert 8-bit RGB to Lab, with each channel from 0 to 1."""
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab) / np.float32(255)


CHANNELS = {"opponent": opponent, "opponent-shifted": opponent_shifted, "lab": lab}
