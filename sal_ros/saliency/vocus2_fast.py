"""Approximates VOCUS2 quickly, by doing each blur on the coarsest grid that can represent it."""

import cv2
import numpy as np

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.channels import CHANNELS
from sal_ros.saliency.maps import blurred, normalized, resized
from sal_ros.saliency.vocus2 import OCTAVES, SCALES, STEP, center_biased, contrast, vocus2

FINEST_SIGMA = 0.7  # cells; a narrower blur than this causes aliasing
SHORTEST_SIDE = 24  # cells; on a smaller grid the image border weighs too much


def vocus2_fast(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    """Return a fast approximation of `vocus2`, as HxW float32 from 0 to 1."""
    if config.orientation or {config.feature_fusion, config.conspicuity_fusion} != {"mean"}:
        return vocus2(rgb, config)  # Only a mean can be taken before enlarging.
    sigmas = config.center_sigma, config.surround_sigma
    # `vocus2` halves images by dropping pixels, which displaces each octave. On grids of the same
    # size this function does so too. On coarser grids that would displace the octaves too far, so
    # the maps are shifted instead.
    if config.center_sigma < 2 * FINEST_SIGMA:
        octaves = octave_contrasts(rgb, *sigmas, config.color_space, cv2.INTER_NEAREST)
    else:
        octaves = octave_contrasts(rgb, *sigmas, config.color_space)
        octaves = [_moved(each, (2**n - 1) / 2, rgb.shape) for n, each in enumerate(octaves)]
    saliency = normalized(resized(sum_octaves(octaves, cv2.INTER_CUBIC), rgb.shape))
    return center_biased(saliency) if config.center_bias else saliency


def octave_contrasts(
    rgb: np.ndarray,
    center_sigma: float,
    surround_sigma: float,
    color_space: str = "opponent",
    halving: int = cv2.INTER_LINEAR,
) -> list[np.ndarray]:
    """Return one contrast map per octave, finest first, each on its own grid. Sigmas are pixels."""
    twin_ratio = np.sqrt((surround_sigma / center_sigma) ** 2 - 1)
    small, sigma = _coarsest(rgb, center_sigma, FINEST_SIGMA)
    center = blurred(CHANNELS[color_space](small), sigma)
    octaves = []
    for _ in range(OCTAVES):
        center, sigma = _coarsest(center, sigma, FINEST_SIGMA, halving)
        total = np.zeros(center.shape[:2], np.float32)
        for _ in range(SCALES):
            surround = blurred(*_coarsest(center, sigma * twin_ratio, 2 * FINEST_SIGMA))
            total += contrast(center, resized(surround, center.shape))
            center = blurred(center, sigma * np.sqrt(STEP**2 - 1))
            sigma *= STEP
        octaves.append(total)
    return octaves


def sum_octaves(octaves: list[np.ndarray], how: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Return the sum of the octaves' maps on the finest grid."""
    total = octaves[-1]
    for finer in octaves[-2::-1]:
        total = finer + resized(total, finer.shape, how)
    return total


def _coarsest(
    image: np.ndarray, sigma: float, finest_sigma: float, how: int = cv2.INTER_LINEAR
) -> tuple[np.ndarray, float]:
    """Halve an image while it can represent a blur of `sigma`. Return it and sigma in its cells."""
    while sigma >= 2 * finest_sigma and min(image.shape[:2]) >= 2 * SHORTEST_SIDE:
        image = resized(image, (image.shape[0] // 2, image.shape[1] // 2), how)
        sigma /= 2
    return image, sigma


def _moved(octave: np.ndarray, pixels: float, image_shape: tuple[int, ...]) -> np.ndarray:
    """Shift an octave's map down and to the right, by a distance in the image's pixels."""
    cells = pixels * len(octave) / image_shape[0]
    motion = np.array([[1, 0, cells], [0, 1, cells]])
    return cv2.warpAffine(octave, motion, octave.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
