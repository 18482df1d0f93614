"""Prepares pictures for DINOv2 and SAM 2."""

import cv2
import numpy as np

MEAN, DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)  # ImageNet's, as both networks expect


def as_pixels(color: np.ndarray, count: int, step: int) -> np.ndarray:
    """Normalise an RGB image as 1x3xHxW, resized to about `count` squares of `step` pixels."""
    height, width = color.shape[:2]
    zoom = np.sqrt(count / (height * width))
    size = [step * max(round(zoom * side), 1) for side in (width, height)]
    how = cv2.INTER_AREA if size[0] < width else cv2.INTER_CUBIC
    normalized = (cv2.resize(color, size, interpolation=how) - np.array(MEAN)) / DEVIATION
    return np.ascontiguousarray(normalized.transpose(2, 0, 1)[None], np.float32)
