"""Comparing colours that were seen in different light: another exposure, white balance or lamp.

An object's surroundings tell the light, and von Kries's rule undoes it: a gain for each channel.
"""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.appearance.descriptors import color_histogram
from sal_ros.runtime.kernel import kernel

RING_POINTS = 16
RING_RADII = (1.6, 2.6)  # in the object's half-size


class LightRules(NamedTuple):
    dark: int = 16  # RGB levels, below which colours are noise
    similarity_in_the_dark: float = 0.9  # so that place and size decide
    least_change: float = 1.12  # of a channel, that is worth undoing
    clipped: int = 245  # Surroundings this bright tell only the least that the gain may be,
    further_gains: tuple[float, ...] = (1.4, 2.0)  # so these factors are tried too.


LIGHT = LightRules()


class ColorSamples(NamedTuple):
    """Of one object, or with a further axis in front, of several."""

    colors: np.ndarray  # SAMPLESx3 RGB uint8, at its samples
    light: np.ndarray  # 3 RGB uint8: the median of its surroundings

    def of(self, row: int) -> "ColorSamples":
        return ColorSamples(self.colors[row], self.light[row])

    @property
    def is_dark(self) -> bool:
        return bool(self.light.max() < LIGHT.dark and self.colors.mean() < LIGHT.dark)


def sample_colors(cells: np.ndarray, rgb: np.ndarray) -> ColorSamples:
    """`cells` is Nx2 int32 (x, y)."""
    return ColorSamples(*_colors_and_light(cells, rgb))


def is_dark(rgb: np.ndarray) -> bool:
    return bool(rgb[::8, ::8].mean() < LIGHT.dark)


def light_differs(first: ColorSamples, second: ColorSamples) -> bool:
    gains = (first.light + 1.0) / (second.light + 1.0)
    return bool(max(gains.max(), 1 / gains.min()) > LIGHT.least_change)


def in_lights(
    first: ColorSamples, second: ColorSamples, gains: np.ndarray
) -> tuple[ColorSamples, ColorSamples]:
    """As if their surroundings showed these gains, from the first one's light to the other's."""
    light = 200 / max(gains.max(), 1)
    return first._replace(light=np.full(3, light)), second._replace(light=light * gains)


def relit_similarity(first: ColorSamples, second: ColorSamples) -> float:
    """As the product of two colour histograms, with both in the brighter light, which may clip."""
    if first.is_dark or second.is_dark:
        return LIGHT.similarity_in_the_dark
    light = np.maximum(first.light, second.light) + 1.0
    darker, brighter = sorted([first, second], key=lambda look: int(look.light.sum()))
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
    cells[:, 0] = range(len(colors))
    return color_histogram(cells, lab)


@kernel
def _colors_and_light(cells: np.ndarray, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    colors, light = np.empty((len(cells), 3), np.uint8), np.zeros(3, np.uint8)
    left, top, right, bottom = rgb.shape[1], rgb.shape[0], 0, 0
    for index in range(len(cells)):
        x, y = cells[index, 0], cells[index, 1]
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        for channel in range(3):
            colors[index, channel] = rgb[y, x, channel]
    counts = np.zeros((3, 256), np.int64)
    for radius in RING_RADII:
        for step in range(RING_POINTS):
            angle = 2 * np.pi * step / RING_POINTS
            u = (left + right + radius * np.cos(angle) * (right - left + 2)) / 2
            v = (top + bottom + radius * np.sin(angle) * (bottom - top + 2)) / 2
            row, column = min(max(v, 0), rgb.shape[0] - 1), min(max(u, 0), rgb.shape[1] - 1)
            for channel in range(3):
                counts[channel, rgb[int(row), int(column), channel]] += 1
    for channel in range(3):
        below = 0
        for level in range(255):
            below += counts[channel, level]
            light[channel] += 2 * below < RING_POINTS * len(RING_RADII)
    return colors, light
