"""Finds salient blobs by seeded region growing from a saliency map's maxima."""

import cv2
import numpy as np

from sal_ros.runtime.kernel import kernel
from sal_ros.saliency.maps import resized

# A blob takes in what has at least this share of its seed's saliency. The shares must descend.
FLOORS = (0.7, 0.6)
WEAKEST_SEED = 0.2  # a share of the map's peak
COARSEST_SIDE = 60  # cells; a coarser map would miss whole patches


def blob_coverage(
    saliency: np.ndarray, patches: np.ndarray, patch_count: int, most_seeds: int
) -> np.ndarray:
    """Return the share of each patch that each blob covers, as blobs x patches float32."""
    zoom = max(COARSEST_SIDE / min(saliency.shape), 1)
    saliency = resized(saliency, tuple(round(side * zoom) for side in saliency.shape))
    sampled = resized(patches, saliency.shape, cv2.INTER_NEAREST_EXACT)
    return _grow(saliency, _highest_peaks(saliency, most_seeds), sampled, patch_count)


@kernel
def _highest_peaks(saliency: np.ndarray, most: int) -> np.ndarray:
    """Return the flat indices of up to `most` cells that no neighbour exceeds, highest first."""
    height, width = saliency.shape
    peaks, count = np.empty(most + 1, np.int64), 0
    values, weakest = saliency.ravel(), np.float32(WEAKEST_SEED) * saliency.max()
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            value, is_peak = saliency[y, x], saliency[y, x] > weakest
            for u in (max(x - 1, 0), x, min(x + 1, width - 1)):
                is_peak &= max(saliency[above, u], saliency[y, u], saliency[below, u]) <= value
            if is_peak:
                place, count = count, min(count + 1, most)
                while place and values[peaks[place - 1]] < value:
                    peaks[place], place = peaks[place - 1], place - 1
                peaks[place] = y * width + x
    return peaks[:count]


@kernel
def _grow(saliency: np.ndarray, seeds: np.ndarray, patches: np.ndarray, count: int) -> np.ndarray:
    """Return blobs x patches coverage, flooding from each seed down to each of the `FLOORS`."""
    height, width = saliency.shape
    shares = (1 / np.maximum(np.bincount(patches.ravel(), minlength=count), 1)).astype(np.float32)
    coverage = np.zeros((len(seeds) * len(FLOORS), count), np.float32)
    # A border below every floor spares the flood fill any bounds check.
    values = np.full((height + 2, width + 2), -1, np.float32)
    owners = np.zeros(values.shape, np.uint32)
    for y in range(height):
        for x in range(width):
            values[y + 1, x + 1], owners[y + 1, x + 1] = saliency[y, x], patches[y, x]
    values, owners, stride = values.ravel(), owners.ravel(), width + 2
    reached_by, queue = np.full(len(values), -1, np.int32), np.empty(len(values), np.uint32)
    rim = np.empty(len(values), np.uint32)  # the cells that were too low for the last floor
    for number, place in enumerate(seeds):
        y, x = divmod(place, width)
        rim[0] = seed = (y + 1) * stride + x + 1
        peak, reached_by[seed], done, queued, waiting = values[seed], number, 0, 0, 1
        covered = np.zeros(count, np.float32)
        for level, share in enumerate(FLOORS):  # Each flood goes on from the one before.
            floor, before, waiting = share * peak, waiting, 0
            for cell in rim[:before]:
                queue[np.uint32(queued)] = rim[np.uint32(waiting)] = cell
                queued, waiting = queued + (floor <= values[cell]), waiting + (values[cell] < floor)
            while done < queued:
                cell = queue[np.uint32(done)]
                done += 1
                covered[owners[cell]] += shares[owners[cell]]
                for step in (-stride, stride, -1, 1):
                    near = np.uint32(cell + step)
                    is_new, reached_by[near] = reached_by[near] != number, number
                    queue[np.uint32(queued)] = rim[np.uint32(waiting)] = near
                    queued += is_new & (floor <= values[near]) & (values[near] <= peak)
                    waiting += is_new & (values[near] < floor)
            for patch in range(count):
                coverage[number * len(FLOORS) + level, patch] = covered[patch]
    return coverage
