"""Tells truth of other frames from a poor result, by whether any outlines coincide."""

import cv2
import numpy as np

from sal_ros.evaluation.truth import Masks, outlines

REACH, DISPLACEMENT = 0.003, 0.03  # of the image's diagonal
# Times the outline pixels that meet by chance. On real data the labels of other frames reach 1.2,
# and the right ones 1.9 even with the poorest presets.
LEAST_GAIN = 1.4
FEWEST_PIXELS = 200  # of true outlines, below which nothing can be told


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
