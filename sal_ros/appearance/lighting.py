"""Compares colours that were seen in different light: another exposure, white balance or lamp.

The light is estimated from an object's surroundings, and undone with a gain for each channel (von
Kries's rule).
"""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.appearance.descriptors import color_histogram
from sal_ros.runtime.kernel import kernel

RING_POINTS = 16
RING_RADII = (1.6, 2.6)  # of the rings that sample the light, in halves of the object's size
_ANGLES = 2 * np.pi * np.arange(RING_POINTS) / RING_POINTS
_COSINES, _SINES = np.cos(_ANGLES), np.sin(_ANGLES)


class LightRules(NamedTuple):
    """Thresholds for noticing and undoing a change of light."""

    dark: int = 16  # RGB levels, below which colours are noise
    similarity_in_the_dark: float = 0.9  # high, so that place and size decide
    least_change: float = 1.12  # the least gain in a channel that is worth undoing
    clipped: int = 245  # RGB level from which surroundings give only a lower bound on the gain
    further_gains: tuple[float, ...] = (1.4, 2.0)  # factors on the gain that are tried if clipped


LIGHT = LightRules()


class ColorSamples(NamedTuple):
    """An object's colours and the light around it. A leading axis may hold several objects."""

    colors: np.ndarray  # SAMPLESx3 RGB uint8, at its samples
    light: np.ndarray  # 3 RGB uint8: the median of its surroundings

    def of(self, row: int | np.ndarray) -> "ColorSamples":
        """Return the samples of one object or of some, from those of several."""
        return ColorSamples(self.colors[row], self.light[row])

    @property
    def is_dark(self) -> bool:
        """True if both the object and its surroundings are too dark to show colours."""
        return bool(max(self.light.tolist()) < LIGHT.dark and self.colors.mean() < LIGHT.dark)


def sample_colors(cells: np.ndarray, rgb: np.ndarray) -> ColorSamples:
    """Sample an RGB image at an object's Nx2 int32 cells (x, y), and the light around them."""
    return ColorSamples(*colors_and_light(cells, rgb))


def is_dark(rgb: np.ndarray) -> bool:
    """Return whether an RGB image is too dark to show colours."""
    return sum(cv2.mean(rgb[::8])) / 3 < LIGHT.dark


def light_differs(first: ColorSamples, second: ColorSamples) -> bool:
    """Return whether the light differs enough between two samples to be worth undoing."""
    pairs = zip(first.light.tolist(), second.light.tolist(), strict=True)
    return any(max(pair) + 1 > LIGHT.least_change * (min(pair) + 1) for pair in pairs)


def in_lights(
    first: ColorSamples, second: ColorSamples, gains: np.ndarray
) -> tuple[ColorSamples, ColorSamples]:
    """Return both samples with their light set to differ by RGB `gains`, first to second."""
    light = 200 / max(gains.max(), 1)
    return first._replace(light=np.full(3, light)), second._replace(light=light * gains)


def relit_similarity(first: ColorSamples, second: ColorSamples) -> float:
    """Return the colour similarity from 0 to 1, after bringing both into the brighter light.

    The scale is that of the dot product of two colour histograms. Clipping is allowed for.
    """
    if first.is_dark or second.is_dark:
        return LIGHT.similarity_in_the_dark
    light = np.maximum(first.light, second.light) + 1.0
    darker, brighter = sorted([first, second], key=lambda each: sum(each.light.tolist()))
    is_clipped = brighter.light >= LIGHT.clipped
    further = [
        1.0,
        *(LIGHT.further_gains if is_clipped.any() and light_differs(first, second) else ()),
    ]
    target = _histogram(brighter.colors * (light / (brighter.light + 1.0)))
    gains = (light / (darker.light + 1.0) * np.where(is_clipped, each, 1) for each in further)
    return max(float(_histogram(darker.colors * gain) @ target) for gain in gains)


def _histogram(colors: np.ndarray) -> np.ndarray:
    lab = cv2.cvtColor(np.minimum(colors, 255).astype(np.uint8)[None], cv2.COLOR_RGB2Lab)
    cells = np.zeros((len(colors), 2), np.int32)
    cells[:, 0] = np.arange(len(colors))
    return color_histogram(cells, lab)


@kernel
def colors_and_light(cells: np.ndarray, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the Nx3 colours at Nx2 cells (x, y), and the median colour of rings around them."""
    colors, light = np.empty((len(cells), 3), np.uint8), np.zeros(3, np.uint8)
    left, top, right, bottom = rgb.shape[1], rgb.shape[0], 0, 0
    for index in range(len(cells)):
        x, y = cells[index, 0], cells[index, 1]
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        for channel in range(3):
            colors[index, channel] = rgb[y, x, channel]
    counts = np.zeros((3, 256), np.uint8)
    for radius in RING_RADII:
        for step in range(RING_POINTS):
            u = (left + right + radius * _COSINES[step] * (right - left + 2)) / 2
            v = (top + bottom + radius * _SINES[step] * (bottom - top + 2)) / 2
            row, column = min(max(v, 0), rgb.shape[0] - 1), min(max(u, 0), rgb.shape[1] - 1)
            for channel in range(3):
                counts[channel, rgb[int(row), int(column), channel]] += 1
    for channel in range(3):
        level, below = 0, np.int64(counts[channel, 0])
        while 2 * below < RING_POINTS * len(RING_RADII):
            level += 1
            below += counts[channel, level]
        light[channel] = level
    return colors, light
