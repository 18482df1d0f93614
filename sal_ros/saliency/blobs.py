"""Salient blobs, by seeded region growing from a saliency map's maxima."""

import cv2
import numpy as np

from sal_ros.kernel import kernel
from sal_ros.saliency.maps import resized

FLOORS = (0.7, 0.6)  # a blob takes in what is at least this share of its seed's saliency
WEAKEST_SEED = 0.2  # as a share of the map's peak
COARSEST_SIDE = 60  # cells; a coarser map would miss whole patches


def blob_coverage(
    saliency: np.ndarray, patches: np.ndarray, patch_count: int, most_seeds: int
) -> np.ndarray:
    """The share of each patch that each of the map's blobs covers, as blobs x patches float32."""
    zoom = max(COARSEST_SIDE / min(saliency.shape), 1)
    saliency = resized(saliency, tuple(round(side * zoom) for side in saliency.shape))
    is_peak = saliency >= cv2.dilate(saliency, np.ones((3, 3), np.uint8))
    peaks = np.flatnonzero(is_peak & (saliency > WEAKEST_SEED * saliency.max()))
    seeds = peaks[np.argsort(-saliency.ravel()[peaks], kind="stable")[:most_seeds]]
    sampled = resized(patches, saliency.shape, cv2.INTER_NEAREST_EXACT)
    return _grow(saliency, seeds, sampled, patch_count)


@kernel
def _grow(saliency: np.ndarray, seeds: np.ndarray, patches: np.ndarray, count: int) -> np.ndarray:
    """Flood from each seed over values between a floor and the seed's own."""
    height, width = saliency.shape
    shares = (1 / np.maximum(np.bincount(patches.ravel(), minlength=count), 1)).astype(np.float32)
    coverage = np.zeros((len(seeds) * len(FLOORS), count), np.float32)
    reached_by = np.full((height, width), -1, np.int32)
    queue = np.empty((saliency.size, 2), np.int32)
    blob = 0
    for seed in seeds:
        peak = saliency[seed // width, seed % width]
        for floor in FLOORS:
            queue[0, 0], queue[0, 1] = seed // width, seed % width
            reached_by[seed // width, seed % width] = blob
            done, queued = 0, 1
            while done < queued:
                y, x = queue[done, 0], queue[done, 1]
                done += 1
                coverage[blob, patches[y, x]] += shares[patches[y, x]]
                for v, u in ((y - 1, x + 0), (y + 1, x + 0), (y + 0, x - 1), (y + 0, x + 1)):
                    inside = 0 <= v < height and 0 <= u < width
                    if (
                        inside
                        and reached_by[v, u] != blob
                        and floor * peak <= saliency[v, u] <= peak
                    ):
                        reached_by[v, u] = blob
                        queue[queued, 0], queue[queued, 1] = v, u
                        queued += 1
            blob += 1
    return coverage
