"""Provides small operations on saliency maps."""

from collections.abc import Iterable

import cv2
import numpy as np

from sal_ros.data.frame import SHORTEST_SIDE

FLAT = 1e-4  # a smaller range is rounding error, which must not be stretched into a map


def normalized(values: np.ndarray) -> np.ndarray:
    """Stretch to the range 0 to 1, as float32; a flat map becomes all zeros."""
    low, high = values.min(), values.max()
    if high - low < FLAT:
        return np.zeros(values.shape, np.float32)
    return ((values - low) / (high - low)).astype(np.float32, copy=False)


def resized(image: np.ndarray, shape: tuple[int, ...], how: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Return the image resized to `shape` (height, width), or itself if it has that size."""
    if image.shape[:2] == shape[:2]:
        return image
    if image.shape[:2] == (1, 1):  # OpenCV 4.5 refuses a single pixel of colour.
        return image.repeat(shape[0], axis=0).repeat(shape[1], axis=1)
    return cv2.resize(image, (shape[1], shape[0]), interpolation=how)


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """Return the image after a Gaussian blur of `sigma` pixels."""
    return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


def shrunk(image: np.ndarray, most_pixels: int) -> np.ndarray:
    """Shrink an image to at most about `most_pixels`, but no side below `SHORTEST_SIDE`."""
    zoom = min(np.sqrt(most_pixels / (image.shape[0] * image.shape[1])), 1)
    shape = tuple(max(round(side * zoom), SHORTEST_SIDE) for side in image.shape[:2])
    return resized(image, shape, cv2.INTER_AREA)


def as_bytes(saliency: np.ndarray) -> np.ndarray:
    """Convert a map from 0 to 1 into uint8 from 0 to 255."""
    return np.rint(255 * saliency).astype(np.uint8)


def otsu_level(values: np.ndarray) -> float:
    """Return Otsu's threshold for values from 0 to 1. It never exceeds the largest value."""
    level, _ = cv2.threshold(as_bytes(values).reshape(-1, 1), 0, 255, cv2.THRESH_OTSU)
    return min((level + 0.5) / 255, float(values.max()))


def gaussian_window(
    shape: tuple[int, ...], center: Iterable[float], sigmas: Iterable[float]
) -> np.ndarray:
    """Return an HxW float32 Gaussian with a peak of 1. Centre and sigmas are pixels, y first."""
    down, across = (
        np.exp(-0.5 * ((np.arange(side) - middle) / sigma) ** 2).astype(np.float32)
        for side, middle, sigma in zip(shape, center, sigmas, strict=True)
    )
    return np.outer(down, across)


def focused(saliency: np.ndarray, spread: float) -> np.ndarray:
    """Fade a map around its own centre of mass, with a sigma of `spread` times each side."""
    if not saliency.any():
        return saliency
    profiles = saliency.sum(axis=1), saliency.sum(axis=0)
    center = [np.average(np.arange(len(profile)), weights=profile) for profile in profiles]
    sigmas = np.multiply(saliency.shape, spread)
    return normalized(saliency * gaussian_window(saliency.shape, center, sigmas))
