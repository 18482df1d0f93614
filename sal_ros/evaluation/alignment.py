"""Detects ground truth that belongs to other frames, by whether its outlines meet the result's."""

import cv2
import numpy as np

from sal_ros.evaluation.truth import Masks, outlines

# How near two outlines must be to meet, and how far they are displaced to measure chance, as shares
# of the image's diagonal.
REACH, DISPLACEMENT = 0.003, 0.03
# Outlines must meet this many times as often as by chance. On real data the labels of other frames
# reach 1.2, and the right labels reach 1.9 even with the poorest presets.
LEAST_GAIN = 1.4
FEWEST_PIXELS = 200  # With fewer true outline pixels, the test is inconclusive.


class AlignmentTally:
    """Counts true outline pixels near found ones, as they lie and when they are displaced."""

    def __init__(self) -> None:
        self._true_pixels, self._in_place, self._by_chance = 0, 0, 0.0

    def add(self, truth: Masks, labels: np.ndarray) -> None:
        """Count one frame, whose found `labels` have the truth's size."""
        if not labels.any():
            return
        diagonal = np.hypot(*labels.shape)
        side, step = 2 * int(np.ceil(REACH * diagonal)) + 1, round(DISPLACEMENT * diagonal)
        is_near = cv2.dilate(outlines(labels).view(np.uint8), np.ones((side, side), np.uint8))
        rows, columns = np.nonzero(outlines(truth.labels))
        height, width = is_near.shape
        in_place, *displaced = (
            np.count_nonzero(
                is_near[(rows + down * step) % height, (columns + right * step) % width]
            )
            for down, right in [(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)]
        )
        self._true_pixels += len(rows)
        self._in_place += int(in_place)
        self._by_chance += float(np.mean(displaced))

    @property
    def is_by_chance(self) -> bool:
        """True if the outlines meet hardly more often than displaced ones would."""
        return self._true_pixels >= FEWEST_PIXELS and self._in_place <= LEAST_GAIN * self._by_chance
