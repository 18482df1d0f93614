"""Finds the most salient regions of a map, as VOCUS2 does."""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.errors import InputError
from sal_ros.runtime.kernel import kernel

FLOOR = 0.75  # a region takes in what is at least this share of its peak
WEAKEST_PEAK = 0.05  # lower ones are noise


class SalientRegion(NamedTuple):
    """A connected region around one peak of a saliency map."""

    peak: float
    roi: tuple[int, int, int, int]  # x, y, width, height
    mask: np.ndarray  # bool, within the roi


def most_salient_regions(saliency: np.ndarray, count: int) -> list[SalientRegion]:
    """Return up to `count` regions of an HxW map from 0 to 1, best first. They never touch."""
    saliency = np.array(saliency, np.float32, order="C")
    if saliency.ndim != 2 or not saliency.size or not np.isfinite(saliency).all():
        raise InputError(
            f"The saliency map of shape {saliency.shape} is unusable. Pass HxW finite numbers."
        )
    is_peak = saliency >= cv2.dilate(saliency, np.ones((3, 3), np.uint8))
    peaks = np.flatnonzero(is_peak & (saliency >= WEAKEST_PEAK))
    seeds = peaks[np.argsort(-saliency.flat[peaks], kind="stable")]
    flooded_from, kept = _flood(saliency, seeds, count)
    regions = []
    for seed in kept:
        mask = flooded_from == seed
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        within = mask[y : y + height, x : x + width].copy()
        regions.append(SalientRegion(float(saliency.flat[seed]), (x, y, width, height), within))
    return regions


@kernel
def _flood(saliency: np.ndarray, seeds: np.ndarray, count: int) -> tuple[np.ndarray, list[int]]:
    """Return each pixel's seed, or -1, and the first `count` seeds that met no earlier region."""
    height, width = saliency.shape
    flooded_from = np.full((height, width), -1, np.int32)
    kept: list[int] = []
    for seed in seeds:
        if len(kept) >= count:
            break
        y, x = divmod(seed, width)
        if flooded_from[y, x] >= 0:
            continue
        flooded_from[y, x] = seed
        floor, alone, front = FLOOR * saliency[y, x], True, [(y, x)]
        while front:
            y, x = front.pop()
            for v in range(max(y - 1, 0), min(y + 2, height)):
                for u in range(max(x - 1, 0), min(x + 2, width)):
                    if flooded_from[v, u] >= 0:
                        alone &= flooded_from[v, u] == seed
                    elif saliency[v, u] >= floor:
                        flooded_from[v, u] = seed
                        front.append((v, u))
        if alone:
            kept.append(seed)
    return flooded_from, kept
