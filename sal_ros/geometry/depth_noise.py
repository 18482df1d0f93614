"""The sensor model: how far depth errs, and what tells a step from a slope.

A sensor's noise level is its error in metres at a depth of one metre.
"""

import numpy as np

from sal_ros.runtime.kernel import Number, kernel

# A first Kinect's. No estimate is lower, since real surfaces are not perfectly smooth either.
USUAL_NOISE = np.float32(0.0018)
MOST_NOISE = 0.008
LAG = 4  # cells between the samples of a bend, as nearer ones share their errors
SMOOTH_SHARE = 0.6  # of the bends; the others may be the scene's own
ROUNDING = 0.0005  # metres, of depth in whole millimetres


@kernel
def depth_noise(z: Number, level: Number) -> Number:
    """The error, in metres, to expect of a triangulating sensor at a depth of `z` metres."""
    return np.float32(0.001) + level * z * z


@kernel
def is_depth_step(a: Number, b: Number, level: Number) -> Number:
    """Whether neighbouring cells differ by more than a steep slope and noise explain."""
    near = min(a, b)
    return abs(a - b) > np.float32(0.018) * near + np.float32(2.5) * depth_noise(near, level)


def estimate_noise(depth: np.ndarray, stride: int) -> float:
    """The level, from how inverse depth bends: it is straight along any plane."""
    inverse = 1 / depth[:: LAG * stride, :: LAG * stride]
    bends = np.abs(np.diff(inverse, 2)) - ROUNDING * inverse[:, 1:-1] ** 2
    bends = np.sort(bends[np.isfinite(bends)])
    smooth = bends[: int(SMOOTH_SHARE * len(bends))]
    return float(np.clip(smooth.sum() / max(len(smooth), 1), USUAL_NOISE, MOST_NOISE))
