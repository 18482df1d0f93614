"""Describes an image's corners, so that they can be matched across large steps and visits."""

from typing import NamedTuple

import cv2
import numpy as np


class FeatureRules(NamedTuple):
    """Parameters for finding and matching features."""

    most: int = 400  # in one image
    spacing: int = 5  # cells between two
    size: float = 3.5  # as SIFT counts it; a descriptor covers six times as many cells across
    # A match is at most this share as far, squared, as the runner-up (Lowe's ratio test).
    ratio: float = 0.72


FEATURES = FeatureRules()
DESCRIPTOR_LENGTH = 128
# The signs of these contrasts sort descriptors into 16 groups, in place of a fitted vocabulary.
_CONTRASTS = np.random.default_rng(0).standard_normal((DESCRIPTOR_LENGTH, 4)).astype(np.float32)


class Features(NamedTuple):
    """The corners of one image, with upright RootSIFT descriptors (Arandjelović et al. 2012)."""

    cells: np.ndarray  # Nx2 (x, y)
    descriptors: np.ndarray  # N x DESCRIPTOR_LENGTH, of unit length

    @classmethod
    def of(cls, color: np.ndarray, hidden: np.ndarray | None) -> "Features":
        """Find the features of an RGB image on the grid, apart from the `hidden` cells."""
        grey = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
        margin = np.ones((FEATURES.spacing,) * 2, np.uint8)
        usable = None if hidden is None else cv2.erode((~hidden).view(np.uint8), margin)
        corners = cv2.goodFeaturesToTrack(grey, FEATURES.most, 0.001, FEATURES.spacing, mask=usable)
        if corners is None:
            return cls(np.empty((0, 2)), np.empty((0, DESCRIPTOR_LENGTH), np.float32))
        cells = corners.reshape(-1, 2).astype(float)
        points = [cv2.KeyPoint(x, y, FEATURES.size, 0) for x, y in cells.tolist()]
        histograms = np.asarray(cv2.SIFT.create().compute(grey, points)[1], np.float32)
        return cls(cells, np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + 1e-6)))

    def matches(self, other: "Features") -> tuple[np.ndarray, np.ndarray]:
        """Return the rows here and in `other` of the features that are each other's clear best."""
        if not (len(self.cells) and len(other.cells)):
            return np.empty(0, int), np.empty(0, int)
        cosines, rows = self.descriptors @ other.descriptors.T, np.arange(len(self.cells))
        theirs = cosines.argmax(axis=1)
        best = cosines[rows, theirs]
        is_mutual = best == cosines.max(axis=0)[theirs]
        cosines[rows, theirs] = 0
        is_clear = 1 - best < FEATURES.ratio * (1 - cosines.max(axis=1))
        theirs, first = np.unique(theirs[is_mutual & is_clear], return_index=True)
        return rows[is_mutual & is_clear][first], theirs

    def summary(self) -> np.ndarray:
        """Return a unit vector for the whole image, as in VLAD (Jégou et al. 2010).

        The dot product of two tells how likely they are to show one place.
        """
        centered = self.descriptors - self.descriptors.sum(axis=0) / max(len(self.cells), 1)
        groups = (centered @ _CONTRASTS > 0) @ (1 << np.arange(_CONTRASTS.shape[1]))
        sums = (np.arange(1 << _CONTRASTS.shape[1])[:, None] == groups) @ centered
        roots = (np.sign(sums) * np.sqrt(np.abs(sums))).ravel()
        return (roots / (np.linalg.norm(roots) + 1e-9)).astype(np.float16)
