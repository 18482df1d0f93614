"""Completes salient blobs into whole segments (Martín García et al. 2015)."""

import numpy as np

from sal_ros.runtime.kernel import kernel

MIN_COVERED = 0.3  # the share of a segment that must lie in the blob


@kernel
def complete(blobs: np.ndarray, segments: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Return the segments that each blob covers well enough, as a blobs x patches mask.

    `blobs` holds the covered share of each patch. `segments` gives each patch's segment, and
    `areas` its number of cells.
    """
    needed = MIN_COVERED * np.bincount(segments, areas)
    members = np.empty(blobs.shape, np.bool_)
    covered, own = np.empty(len(needed)), segments.astype(np.uint32)
    for blob in range(len(blobs)):
        covered[:] = 0
        for patch in range(len(own)):
            if blobs[blob, patch] > 0:
                covered[own[patch]] += blobs[blob, patch] * areas[patch]
        is_taken = covered >= needed
        for patch in range(len(own)):
            members[blob, patch] = is_taken[own[patch]]
    return members
