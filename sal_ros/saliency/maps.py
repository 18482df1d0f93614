"""Small operations on saliency maps."""

import cv2
import numpy as np

FLAT = 1e-4  # a smaller range is rounding error, which must not be stretched into a map


def normalized(values: np.ndarray) -> np.ndarray:
    """Stretch to the range 0 to 1, as float32; a flat map becomes all zeros."""
    low, high = values.min(), values.max()
    if high - low < FLAT:
        return np.zeros(values.shape, np.float32)
    return ((values - low) / (high - low)).astype(np.float32, copy=False)


def resized(image: np.ndarray, shape: tuple[int, ...], how: int = cv2.INTER_LINEAR) -> np.ndarray:
    if image.shape[:2] == shape[:2]:
        return image
    return cv2.resize(image, (shape[1], shape[0]), interpolation=how)


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
