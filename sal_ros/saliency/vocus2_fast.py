"""VOCUS2 with each blur done on the coarsest grid that still carries it."""

import numpy as np

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.maps import blurred, normalized, resized
from sal_ros.saliency.vocus2 import OCTAVES, SCALES, contrast, opponent_channels

FINEST_SIGMA = 0.7  # cells; a grid that leaves a blur less than this aliases
SHORTEST_SIDE = 24  # cells; on a smaller grid the image's rim weighs too much


def vocus2_fast(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    octaves = octave_contrasts(rgb, config.center_sigma, config.surround_sigma)
    return normalized(resized(sum_octaves(octaves), rgb.shape))


def octave_contrasts(
    rgb: np.ndarray, center_sigma: float, surround_sigma: float
) -> list[np.ndarray]:
    """One contrast map per octave, the finest first, each on its own grid. Sigmas are in pixels."""
    twin_ratio = np.sqrt((surround_sigma / center_sigma) ** 2 - 1)
    step = 2 ** (1 / SCALES)
    small, sigma = _coarsest(rgb, center_sigma, FINEST_SIGMA)
    center = blurred(opponent_channels(small), sigma)
    octaves = []
    for _ in range(OCTAVES):
        center, sigma = _coarsest(center, sigma, FINEST_SIGMA)
        total = np.zeros(center.shape[:2], np.float32)
        for _ in range(SCALES):
            surround = blurred(*_coarsest(center, sigma * twin_ratio, 2 * FINEST_SIGMA))
            total += contrast(center, resized(surround, center.shape))
            center = blurred(center, sigma * np.sqrt(step**2 - 1))
            sigma *= step
        octaves.append(total)
    return octaves


def sum_octaves(octaves: list[np.ndarray]) -> np.ndarray:
    """The sum on the finest grid."""
    total = octaves[-1]
    for finer in octaves[-2::-1]:
        total = finer + resized(total, finer.shape)
    return total


def _coarsest(image: np.ndarray, sigma: float, finest_sigma: float) -> tuple[np.ndarray, float]:
    """Halve an image while a blur of `sigma` survives it. Also gives sigma in the new cells."""
    while sigma >= 2 * finest_sigma and min(image.shape[:2]) >= 2 * SHORTEST_SIDE:
        image = resized(image, (image.shape[0] // 2, image.shape[1] // 2))
        sigma /= 2
    return image, sigma
