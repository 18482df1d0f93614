"""Measures the 3D convexity of a set of patches.

A convex body lies wholly behind each of its tangent planes. So instead of building a hull for every
proposal, this module measures how far patches stand in front of each other's planes.
"""

import numpy as np

from sal_ros.detection.segmentation.shape import height_over
from sal_ros.runtime.kernel import kernel

SAMPLES = 12  # the number of patches that are sampled, in proportion to their area


@kernel
def convexity(patches: np.ndarray, shapes: np.ndarray) -> tuple[float, float]:
    """Return the share of pairs of surface points that lie convexly, and the mean dent in metres.

    `patches` holds indices into `shapes`. Both results are zero without depth.
    """
    area = 0.0
    for patch in patches:
        area += shapes[patch].area * (shapes[patch].flatness > 0)
    if area == 0:
        return 0.0, 0.0
    samples = np.empty(SAMPLES, np.uint32)
    count, passed = 0, 0.0
    for patch in patches:
        passed += shapes[patch].area * (shapes[patch].flatness > 0)
        while count < SAMPLES and (count + 0.5) * area < passed * SAMPLES:
            samples[count] = patch
            count += 1
    convex, dent = 0, 0.0
    for a in samples:
        tolerance = 3 * shapes[a].noise
        for b in samples:
            height = height_over(shapes[a], shapes[b])
            convex += height < tolerance
            dent += max(height, 0)
    return convex / SAMPLES**2, dent / SAMPLES**2
