"""A z-buffer rasteriser."""

import numpy as np

from sal_ros.kernel import kernel

NEAREST = 0.02  # metres


@kernel
def rasterize(
    corners: np.ndarray, focal: float, height: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw Tx3x3 triangles, given in the frame of a pinhole camera with a central principal point.

    Returns per pixel the depth (infinite for none), the triangle (-1) and its corners' weights.
    """
    depth = np.full((height, width), np.inf, np.float32)
    triangles = np.full((height, width), -1, np.int32)
    weights = np.zeros((height, width, 3), np.float32)
    cx, cy = (width - 1) / 2, (height - 1) / 2
    for index in range(len(corners)):
        a, b, c = corners[index, 0], corners[index, 1], corners[index, 2]
        if max(a[2], b[2], c[2]) < NEAREST:
            continue
        left, right = _span(corners[index], 0, focal, width)
        top, bottom = _span(corners[index], 1, focal, height)
        # A ray's products with these three are its unscaled barycentric weights.
        bc, ca, ab = _cross(b, c), _cross(c, a), _cross(a, b)
        volume = a[0] * bc[0] + a[1] * bc[1] + a[2] * bc[2]
        for y in range(top, bottom):
            for x in range(left, right):
                u, v = (x - cx) / focal, (y - cy) / focal
                wa = bc[0] * u + bc[1] * v + bc[2]
                wb = ca[0] * u + ca[1] * v + ca[2]
                wc = ab[0] * u + ab[1] * v + ab[2]
                if min(wa * volume, wb * volume, wc * volume) < 0:
                    continue
                total = wa + wb + wc
                if NEAREST < volume / total < depth[y, x]:
                    depth[y, x], triangles[y, x] = volume / total, index
                    weights[y, x] = (wa / total, wb / total, wc / total)
    return depth, triangles, weights


@kernel
def interpolate(values: np.ndarray, triangles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Spread Tx3xC values of the triangles' corners over the image, giving HxWxC."""
    height, width = triangles.shape
    image = np.zeros((height, width, values.shape[2]), np.float32)
    for y in range(height):
        for x in range(width):
            for corner in range(3):
                for channel in range(values.shape[2]):
                    value = values[triangles[y, x], corner, channel]
                    image[y, x, channel] += weights[y, x, corner] * value
    return image


@kernel
def _span(triangle: np.ndarray, axis: int, focal: float, size: int) -> tuple[int, int]:
    """The pixels along one image axis that a triangle may cover."""
    low, high = np.inf, -np.inf
    for corner in triangle:
        if corner[2] < NEAREST:
            return 0, size
        pixel = focal * corner[axis] / corner[2] + (size - 1) / 2
        low, high = min(low, pixel), max(high, pixel)
    return max(int(low), 0), min(int(high) + 1, size)


@kernel
def _cross(a: np.ndarray, b: np.ndarray) -> tuple[float, float, float]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
