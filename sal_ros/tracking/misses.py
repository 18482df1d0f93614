"""Describes the known objects that no detection matched, and what was found in their places."""

from typing import NamedTuple

import numpy as np

from sal_ros.appearance.lighting import ColorSamples, relit_similarity, sample_colors
from sal_ros.data.detection import Detection
from sal_ros.data.observation import Misses
from sal_ros.runtime.kernel import kernel
from sal_ros.tracking.prediction import Prediction


class PartRules(NamedTuple):
    """Thresholds for finding that a missed object is inside a larger detection, or in pieces."""

    covered: float = 0.6  # share of its samples that one larger detection must hold
    split: float = 0.3  # share of its samples that detections within it must hold
    within: float = 0.6  # share of a detection's area that must overlap it to lie within it


class RecoloringRules(NamedTuple):
    """Thresholds for noticing by colour that a flat thing was taken, or a thing was swapped."""

    # limit of `Prediction.view_shifts`; another side has other colours
    most_view_shift: float = 0.4
    # angular radius in radians; a moving camera's pose may miss a smaller thing
    least_size: float = 0.04
    least_in_sight: float = 0.4  # share of its samples that have nothing in front of them
    most_similarity: float = 0.55


PARTS, RECOLORING = PartRules(), RecoloringRules()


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
        prediction.seen_through[missed],
        prediction.buried[missed],
        np.array([_is_recolored(prediction, row) for row in np.flatnonzero(missed).tolist()], bool),
        prediction.is_same_view[missed],
        areas,
        np.array([0, *ids], np.int64)[covers],
        is_split,
    )


def _is_recolored(prediction: Prediction, row: int) -> bool:
    rules, known, located = RECOLORING, prediction.known, prediction.located
    shift, cells = prediction.view_shifts[row], prediction.masks.cells[row]
    is_uncovered = prediction.in_sight[row] >= rules.least_in_sight and (
        prediction.buried[row] - (cells < 0).mean() < rules.least_in_sight
    )
    if not (known.is_confirmed[row] and is_uncovered and shift < rules.most_view_shift):
        return False
    size = np.sqrt(prediction.masks.areas[row] / np.pi) / located.camera.fx
    if size < rules.least_size and not prediction.is_same_view[row]:
        return False
    y, x = np.divmod(cells[cells >= 0], located.grid.measured.shape[1])
    now = sample_colors(np.column_stack([x, y]).astype(np.int32), located.grid.color)
    before = ColorSamples(
        known.color_samples.colors[row][cells >= 0], known.color_samples.light[row]
    )
    as_it_is = relit_similarity(before, now._replace(light=before.light))
    return (
        as_it_is < rules.most_similarity and relit_similarity(before, now) < rules.most_similarity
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
                covers[row] = label if share > PARTS.covered else covers[row]
            elif share * areas[row] > PARTS.within * found_areas[label]:
                parts += share
        is_split[row] = parts > PARTS.split
    return covers, is_split
