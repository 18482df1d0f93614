"""Recognises places without depth, by matching ORB features with earlier scenes."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.located_frame import AccumulatedMotion, Revisit


class SceneRules(NamedTuple):
    """Parameters for remembering scenes. Lengths are shares of the image's longer side."""

    spacing: float = 0.12  # the length of the image's path between two remembered scenes
    # Scenes within this length of path are skipped, since tracking still covers them.
    recent: float = 0.6
    most: int = 200  # the most scenes that are kept; the oldest is dropped first
    shortlist: int = 3  # the number of similar scenes that are matched in full
    features: int = 400  # ORB features per scene


class MatchRules(NamedTuple):
    """Thresholds for matching the features of two scenes."""

    most_distance: int = 60  # differing bits between two descriptors
    # A share of the image's longer side; generous because of parallax.
    outlier_distance: float = 0.025
    fewest: int = 18  # the fewest features, matches and inliers


SCENES, MATCHING = SceneRules(), MatchRules()
WORDS = 16  # A descriptor is cut into this many words of 16 bits.


class _Scene(NamedTuple):
    number: int
    path_length: float
    cells: np.ndarray  # Nx2
    descriptors: np.ndarray  # Nx32 bytes
    words: np.ndarray  # the descriptors' distinct words, by which similar scenes are found


class PlaceRecognizer:
    """Remembers scenes along a camera's path, and notices when one comes into view again."""

    def __init__(self) -> None:
        self._scenes: deque[_Scene] = deque(maxlen=SCENES.most)
        self._next_number, self._due_at = 1, 0.0

    def recognize(
        self, grey: np.ndarray, usable: np.ndarray, motion: AccumulatedMotion
    ) -> tuple[int, tuple[Revisit, ...]]:
        """Return this frame's scene number, or 0 if it is not kept, and the scenes it revisits."""
        side, path_length = max(grey.shape), motion.path_length
        if path_length < self._due_at:
            return 0, ()
        orb = cv2.ORB.create(SCENES.features, nlevels=4, edgeThreshold=16, fastThreshold=10)
        points, descriptors = orb.detectAndCompute(grey, usable.view(np.uint8))
        if len(points) < MATCHING.fewest:
            return 0, ()
        self._due_at = path_length + SCENES.spacing * side
        words = descriptors.view(np.uint16) + (np.arange(WORDS, dtype=np.int32) << 16)
        cells = np.asarray(cv2.KeyPoint.convert(points))
        scene = _Scene(self._next_number, path_length, cells, descriptors, np.unique(words))
        older = [
            old for old in self._scenes if old.path_length < path_length - SCENES.recent * side
        ]
        revisits = [_revisit(old, scene, side) for old in _most_similar(older, scene)]
        self._scenes.append(scene)
        self._next_number += 1
        return scene.number, tuple(filter(None, revisits))


def _most_similar(scenes: list[_Scene], to: _Scene) -> list[_Scene]:
    has_word = np.zeros(WORDS << 16, bool)
    has_word[to.words] = True
    return sorted(scenes, key=lambda each: -has_word.take(each.words).mean())[: SCENES.shortlist]


def _revisit(old: _Scene, new: _Scene, side: int) -> Revisit | None:
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    pairs = [
        (match.queryIdx, match.trainIdx)
        for match in matcher.match(old.descriptors, new.descriptors)
        if match.distance < MATCHING.most_distance
    ]
    if len(pairs) < MATCHING.fewest:
        return None
    rows, columns = np.transpose(pairs)
    before, after = old.cells[rows], new.cells[columns]
    motion, inliers = cv2.estimateAffinePartial2D(
        before, after, ransacReprojThreshold=MATCHING.outlier_distance * side, maxIters=300
    )
    if motion is None or inliers.sum() < MATCHING.fewest:
        return None
    fits = inliers.ravel() > 0
    return Revisit(old.number, motion, before[fits], after[fits])
