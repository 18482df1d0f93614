"""The known objects that no detection continues, and what was found in their places."""

from typing import NamedTuple

import numpy as np

from sal_ros.detection import Detection
from sal_ros.kernel import kernel
from sal_ros.observation import Misses
from sal_ros.tracking.prediction import Prediction


class PartRules(NamedTuple):
    covered: float = 0.6  # of its samples, which one larger detection must hold
    split: float = 0.3  # of its samples, which detections that lie within it must hold
    within: float = 0.6  # of such a detection's area


PARTS = PartRules()


def find_misses(
    prediction: Prediction,
    matched_rows: list[int],
    detections: list[Detection],
    labels: np.ndarray,
    ids: list[int],
) -> Misses:
    """`labels` and `ids` are the detections'."""
    missed = np.ones(len(prediction.known.ids), bool)
    missed[matched_rows] = False
    areas = prediction.masks.areas[missed]
    found_areas = np.array([0, *(each.area for each in detections)], float)
    covers, is_split = _rivals(prediction.masks.cells[missed], areas, labels.ravel(), found_areas)
    return Misses(
        prediction.known.ids[missed],
        prediction.in_sight[missed],
        prediction.seen_through[missed],
        areas,
        np.array([0, *ids], np.int64)[covers],
        is_split,
    )


@kernel
def _rivals(
    cells: np.ndarray, areas: np.ndarray, labels: np.ndarray, found_areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each predicted mask: the label that covers it, or 0; and whether it is split."""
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
                covers[row] = label if share > PARTS.covered else covers[row]
            elif share * areas[row] > PARTS.within * found_areas[label]:
                parts += share
        is_split[row] = parts > PARTS.split
    return covers, is_split
