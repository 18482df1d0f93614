"""Describes the known objects that no detection matched, and what was found in their places."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import Detection
from sal_ros.data.observation import Misses
from sal_ros.runtime.kernel import kernel
from sal_ros.tracking.prediction import Prediction


class PartRules(NamedTuple):
    """The threshold for finding that a missed object is inside a larger detection, or in pieces."""

    # One mask lies within another that holds this share of it.
    within: float = 0.6


PARTS = PartRules()


def find_misses(
    prediction: Prediction,
    matched_rows: list[int],
    detections: list[Detection],
    labels: np.ndarray,
    ids: list[int],
) -> Misses:
    """Describe the known objects outside `matched_rows`. `labels` and `ids` are the detections'."""
    missed = np.ones(len(prediction.known.ids), bool)
    missed[matched_rows] = False
    areas = prediction.masks.areas[missed]
    found_areas = np.array([0, *(each.area for each in detections)], float)
    covers, is_split = _rivals(prediction.masks.cells[missed], areas, labels.ravel(), found_areas)
    return Misses(
        prediction.known.ids[missed],
        prediction.in_sight[missed],
        prediction.presence[missed],
        prediction.is_same_view[missed],
        areas,
        np.array([0, *ids], np.int64)[covers],
        is_split,
    )


@kernel
def _rivals(
    cells: np.ndarray, areas: np.ndarray, labels: np.ndarray, found_areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the label that covers each predicted mask, or 0, and whether the mask is split.

    `cells` is N x SAMPLES flat indices into `labels`, and areas are in cells.
    """
    covers, is_split = np.zeros(len(cells), np.int64), np.zeros(len(cells), np.bool_)
    hits = np.empty(len(found_areas))
    for row in range(len(cells)):
        hits[:] = visible = parts = 0
        for cell in cells[row]:
            if cell >= 0:
                hits[labels[cell]] += 1
                visible += 1
        for label in range(1, len(hits) if visible else 0):
            share = hits[label] / visible
            if found_areas[label] > areas[row]:
                covers[row] = label if share > PARTS.within else covers[row]
            elif share * areas[row] > PARTS.within * found_areas[label]:
                parts += share
        is_split[row] = parts > 1 - PARTS.within  # The rest could no longer be called it.
    return covers, is_split
