"""The depth sensor's noise model, and the test that tells a depth step from a slope.

A sensor's noise level is its error in metres at a depth of one metre.
"""

import numpy as np

from sal_ros.runtime.kernel import Number, kernel

# The noise level of a Kinect v1. No estimate is lower, since real surfaces are not perfectly smooth
# either.
USUAL_NOISE = np.float32(0.0018)
MOST_NOISE = 0.008
LAG = 4  # cells between the samples of a second difference, as nearer ones share their errors
# share of the second differences that count as noise; the rest may be real shape
SMOOTH_SHARE = 0.6
ROUNDING = 0.0005  # metres, of depth in whole millimetres


@kernel
def depth_noise(z: Number, level: Number) -> Number:
    """Return the expected error in metres of a triangulating sensor at a depth of `z` metres."""
    return np.float32(0.001) + level * z * z


@kernel
def is_depth_step(a: Number, b: Number, level: Number) -> Number:
    """Return whether two neighbouring depths differ by more than slope and noise explain."""
    near = min(a, b)
    return abs(a - b) > np.float32(0.018) * near + np.float32(2.5) * depth_noise(near, level)


def estimate_noise(depth: np.ndarray, stride: int) -> float:
    """Estimate the noise level from second differences of inverse depth, which are 0 on planes."""
    inverse = 1 / depth[:: LAG * stride, :: LAG * stride]
    bends = np.abs(np.diff(inverse, 2)) - ROUNDING * inverse[:, 1:-1] ** 2
    bends = np.sort(bends[np.isfinite(bends)])
    smooth = bends[: int(SMOOTH_SHARE * len(bends))]
    return float(np.clip(smooth.sum() / max(len(smooth), 1), USUAL_NOISE, MOST_NOISE))
