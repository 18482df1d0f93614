"""Provides VOCUS2's three ways to fuse maps into one map of a given shape."""

import functools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from sal_ros.saliency.maps import resized

WEAKEST_PEAK = 0.05  # a map below this holds nothing unique
RIVAL_SHARE = 0.5  # of a map's peak: a higher local maximum competes with it

Maps = Sequence[np.ndarray]


def by_mean(maps: Maps, shape: tuple[int, ...]) -> np.ndarray:
    """Resize the maps to `shape`, and return their mean."""
    return functools.reduce(np.add, _enlarged(maps, shape)) / len(maps)


def by_max(maps: Maps, shape: tuple[int, ...]) -> np.ndarray:
    """Resize the maps to `shape`, and return their maximum at each pixel."""
    return functools.reduce(np.maximum, _enlarged(maps, shape))


def by_uniqueness(maps: Maps, shape: tuple[int, ...]) -> np.ndarray:
    """Resize the maps to `shape`, and return their mean, weighted towards those with few peaks."""
    weights = [uniqueness(each) for each in maps]
    weighted = [each * weight for each, weight in zip(maps, weights, strict=True)]
    return functools.reduce(np.add, _enlarged(weighted, shape)) / (sum(weights) or 1)


def uniqueness(image: np.ndarray) -> float:
    """Return one over the square root of the number of high local maxima. A plateau counts once."""
    peak = image.max()
    if peak < WEAKEST_PEAK:
        return 0.0
    around = np.ones((3, 3), np.uint8)
    unbeaten = (image >= cv2.dilate(image, around)) & (image > RIVAL_SHARE * peak)
    count, plateaus = cv2.connectedComponents(unbeaten.view(np.uint8))
    # A plateau that runs on to the foot of something higher is a shoulder, not a maximum.
    on_shoulder = unbeaten & (cv2.dilate(image * ~unbeaten, around) == image)
    return float(count - 1 - len(np.unique(plateaus[on_shoulder]))) ** -0.5


def _enlarged(maps: Maps, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    return (resized(each, shape, cv2.INTER_CUBIC) for each in maps)


FUSE = {"mean": by_mean, "max": by_max, "uniqueness": by_uniqueness}
