"""Turns a frame's selected sets of patches into detections."""

from typing import NamedTuple

import numpy as np

from sal_ros.appearance.descriptors import color_histogram, sharpness, thumbnail
from sal_ros.appearance.lighting import sample_colors
from sal_ros.data.detection import SAMPLES, Detection, Mask, Roi
from sal_ros.detection.cell_index import CellIndex, RegionSample
from sal_ros.detection.selection import Selection
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.threads import Task


class ClarityRules(NamedTuple):
    """Parameters of clarity: how well a view suits a recogniser, as a product of factors."""

    ample_share: float = 0.05  # the share of the image above which more area adds no clarity
    area_power: float = 0.3  # low, since a small whole view beats a large partial one
    truncation_decay: float = 1.5  # exponential decay per unit of `cut_off` in `shape.SHAPE`
    occlusion_power: int = 2  # the exponent of the unoccluded share of the outline
    sharpness_power: float = 0.5
    truncated: float = 0.2  # the `cut_off` from which an object counts as leaving the image
    # The share of the outline with something in front, for an occluded object.
    occluded: float = 0.15


CLARITY = ClarityRules()


def describe_objects(
    selection: Selection, qualities: np.ndarray, index: CellIndex, pixels: Task[np.ndarray]
) -> list[Detection]:
    """Return a `Detection` for each selected object.

    `qualities` has a value for each proposal of the ranking, before the boost from predicted masks.
    The task `pixels` returns `selection.cells` at the input's resolution.
    """
    grid = index.grid
    measures = selection.ranking.measures[selection.chosen]
    clarities = _clarities(measures, grid.measured.size)
    regions = [index.sample(patches) for patches in selection.members]
    appearances = [_appearance(region.cells, grid.lab) for region in regions]
    cells = [_mask_of(row + 1, selection.cells, each, 1) for row, each in enumerate(regions)]
    labels = pixels.result()
    detections = []
    for row, region in enumerate(regions):
        samples, crispness, histogram, tiny = appearances[row]
        detection = Detection(
            mask=_mask_of(row + 1, labels, region, grid.stride),
            cells=cells[row],
            area=region.area,
            samples=samples,
            points=region.points,
            colors=region.colors,
            measured=len(region.points) / len(region.cells),
            quality=float(qualities[selection.chosen[row]]),
            clarity=float(clarities[row] * crispness**CLARITY.sharpness_power),
            is_truncated=bool(measures["cut_off"][row] > CLARITY.truncated),
            is_occluded=bool(measures["outer_behind"][row] > CLARITY.occluded),
            histogram=histogram,
            thumbnail=tiny,
            color_samples=sample_colors(samples, grid.color),
            person=float(measures["person"][row]),
            contact=float(measures["outer_person"][row]),
        )
        detections.append(detection)
    return detections


def _clarities(measures: np.ndarray, cell_count: int) -> np.ndarray:
    """Return each view's quality from its size, truncation and occlusion."""
    size = np.minimum(measures["area"] / (CLARITY.ample_share * cell_count), 1)
    in_image = np.exp(-CLARITY.truncation_decay * measures["cut_off"])
    unoccluded = (1 - measures["outer_behind"]) ** CLARITY.occlusion_power
    return size**CLARITY.area_power * (in_image * unoccluded)


def _mask_of(number: int, labels: np.ndarray, region: RegionSample, stride: int) -> Mask:
    top, left, bottom, right = region.window
    # The window takes one more cell, for the pixels that are left over at the image border.
    roi = Roi(*(stride * each for each in (left, top, right - left + 1, bottom - top + 1)))
    return Mask.of_label(labels, number, roi)


@kernel
def _appearance(
    cells: np.ndarray, lab: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """Return the samples, sharpness, histogram and thumbnail of Nx2 cells (x, y)."""
    samples = np.empty((SAMPLES, 2), np.int32)
    for sample in range(SAMPLES):
        for axis in range(2):
            samples[sample, axis] = cells[sample * len(cells) // SAMPLES, axis]
    return samples, sharpness(cells, lab), color_histogram(cells, lab), thumbnail(cells, lab)
