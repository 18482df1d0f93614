"""The last frame's objects as proposals in this one, for when it would not come up with them."""

import cv2
import numpy as np

from sal_ros.kernel import kernel
from sal_ros.segmentation.segment import Segmentation


def echoes(
    last_cells: np.ndarray | None, shift: np.ndarray | None, segmentation: Segmentation
) -> np.ndarray:
    """Objects x patches mask. `last_cells` holds the last frame's objects, counted from 1."""
    patches, patch_count = segmentation.patches, len(segmentation.graph.regions)
    if last_cells is None or shift is None:
        return np.empty((0, patch_count), bool)
    carried = cv2.warpAffine(
        last_cells.astype(np.uint16), shift, patches.shape[::-1], flags=cv2.INTER_NEAREST
    )
    return (
        _covered_cells(carried, patches, patch_count)[1:] > segmentation.graph.regions["area"] / 2
    )


@kernel
def _covered_cells(objects: np.ndarray, patches: np.ndarray, patch_count: int) -> np.ndarray:
    counts = np.zeros((objects.max() + 1, patch_count), np.int32)
    for y in range(patches.shape[0]):
        for x in range(patches.shape[1]):
            if objects[y, x]:
                counts[objects[y, x], patches[y, x]] += 1
    return counts
