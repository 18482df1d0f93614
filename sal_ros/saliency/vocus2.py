"""Computes VOCUS2 saliency on twin pyramids (Frintrop, Werner and Martín García 2015)."""

from collections.abc import Iterator

import cv2
import numpy as np

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.channels import CHANNELS
from sal_ros.saliency.fusion import FUSE
from sal_ros.saliency.maps import blurred, gaussian_window, normalized, resized

OCTAVES = 5
SCALES = 2  # per octave
STEP = 2 ** (1 / SCALES)  # the factor by which the blur grows from one scale to the next
BIAS_SIGMA = 100.0  # pixels, whatever the image's size, as the authors have it
ANGLES = (0, 45, 90, 135)  # degrees
GABOR_WAVELENGTH = 10.0  # pixels
GABOR_ASPECT = 0.5

Pyramid = list[np.ndarray]  # octave by octave and scale by scale, the finest first


def vocus2(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    """Return an RGB image's centre-surround saliency, as HxW float32 from 0 to 1."""
    fuse_scales, fuse = FUSE[config.feature_fusion], FUSE[config.conspicuity_fusion]
    centers, surrounds = twin_pyramids(rgb, config)
    intensity, red_green, blue_yellow = (
        [fuse_scales(maps, rgb.shape) for maps in _polarities(centers, surrounds, channel)]
        for channel in range(3)
    )
    edges = []
    if config.orientation:
        edges = [fuse_scales(maps, rgb.shape) for maps in _edges(centers, config.center_sigma)]
    if config.combine_features:
        channels = [intensity, red_green + blue_yellow, edges]
    else:
        channels = [intensity, red_green, blue_yellow, *([angle] for angle in edges)]
    conspicuities = [fuse(features, rgb.shape) for features in channels if features]
    saliency = normalized(fuse(conspicuities, rgb.shape))
    return center_biased(saliency) if config.center_bias else saliency


def split_maps(rgb: np.ndarray, config: SaliencyConfig) -> Pyramid:
    """Return one saliency map from 0 to 1 for each octave and scale, at that octave's size."""
    levels = zip(*twin_pyramids(rgb, config), strict=True)
    return [normalized(contrast(center, surround)) for center, surround in levels]


def twin_pyramids(rgb: np.ndarray, config: SaliencyConfig) -> tuple[Pyramid, Pyramid]:
    """Return the centre and the surround pyramid, whose images have three channels each."""
    twin_sigma = np.sqrt(config.surround_sigma**2 - config.center_sigma**2)
    centers, surrounds = [], []
    center = blurred(CHANNELS[config.color_space](rgb), config.center_sigma)
    for _ in range(OCTAVES):
        for zoom in STEP ** np.arange(SCALES):
            centers.append(center)
            surrounds.append(blurred(center, twin_sigma * zoom))
            center = blurred(center, config.center_sigma * zoom * np.sqrt(STEP**2 - 1))
        half = (max(center.shape[0] // 2, 1), max(center.shape[1] // 2, 1))
        center = resized(center, half, cv2.INTER_NEAREST)
    return centers, surrounds


def contrast(center: np.ndarray, surround: np.ndarray) -> np.ndarray:
    """Return on-off plus off-on contrast summed over the channels, which equals fusion by mean."""
    return cv2.transform(cv2.absdiff(center, surround), np.ones((1, 3)))


def center_biased(saliency: np.ndarray) -> np.ndarray:
    """Fade a map towards the image border with a Gaussian, and stretch it from 0 to 1."""
    middle = [side // 2 for side in saliency.shape]
    return normalized(saliency * gaussian_window(saliency.shape, middle, [BIAS_SIGMA] * 2))


def _polarities(centers: Pyramid, surrounds: Pyramid, channel: int) -> Iterator[Pyramid]:
    """Yield one channel's on-off contrast, and then its off-on contrast."""
    levels = zip(centers, surrounds, strict=True)
    differences = [center[..., channel] - surround[..., channel] for center, surround in levels]
    yield [np.maximum(difference, 0) for difference in differences]
    yield [np.maximum(-difference, 0) for difference in differences]


def _edges(centers: Pyramid, center_sigma: float) -> Iterator[Pyramid]:
    """Yield for each angle the Gabor responses of the intensity's band-pass pyramid."""
    intensities = [center[..., 0].copy() for center in centers]
    pairs = zip(intensities[:-SCALES], intensities[SCALES:], strict=True)
    bands = [fine - resized(coarse, fine.shape, cv2.INTER_CUBIC) for fine, coarse in pairs]
    bands += intensities[-SCALES:]
    side = int(11 * center_sigma + 1)
    for angle in np.radians(ANGLES):
        gabor = cv2.getGaborKernel(
            (side, side), 2 * center_sigma, angle, GABOR_WAVELENGTH, GABOR_ASPECT, psi=0
        )
        gabor = gabor / np.abs(gabor).sum()
        yield [
            np.abs(cv2.filter2D(band, -1, gabor, borderType=cv2.BORDER_REPLICATE)) for band in bands
        ]
