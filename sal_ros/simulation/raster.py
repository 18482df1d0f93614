"""A z-buffer rasteriser."""

import numpy as np

from sal_ros.runtime.kernel import kernel, leaf_kernel

NEAREST = 0.02  # metres to the near clipping plane


@kernel
def rasterize(
    corners: np.ndarray, focal: float, height: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw Tx3x3 triangles, given in the frame of a pinhole camera with a central principal point.

    Returns each pixel's depth (HxW metres, infinite for none), triangle (HxW, -1 for none) and
    barycentric weights (HxWx3). `focal` is in pixels.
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
        if left >= right or top >= bottom:
            continue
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
                    for corner, weight in enumerate((wa, wb, wc)):
                        weights[y, x, corner] = weight / total
    return depth, triangles, weights


@kernel
def interpolate(values: np.ndarray, triangles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Interpolate Tx3xC values at the triangles' corners over the image, and return HxWxC."""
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
def reflect(
    color: np.ndarray, points: np.ndarray, normals: np.ndarray, mirror: np.ndarray, focal: float
) -> np.ndarray:
    """Return the HxWx3 `color` with screen-space reflections blended in.

    `points` (metres) and `normals` are HxWx3 in the camera's frame, `mirror` is the HxW reflectance
    from 0 to 1, and `focal` is in pixels.
    """
    height, width = mirror.shape
    blended = color.copy()
    for y in range(height):
        for x in range(width):
            if mirror[y, x] == 0:
                continue
            (px, py, pz), (nx, ny, nz) = points[y, x], normals[y, x]
            twice = 2 * (px * nx + py * ny + pz * nz)
            rx, ry, rz = px - twice * nx, py - twice * ny, pz - twice * nz
            reach = 0.004
            while reach < 0.4 and pz + reach * rz > NEAREST:
                z = pz + reach * rz
                u = int(focal * (px + reach * rx) / z + width / 2)
                v = int(focal * (py + reach * ry) / z + height / 2)
                if not (0 <= u < width and 0 <= v < height):
                    break
                if 0.002 * z < z - points[v, u, 2] < (0.3 * reach + 0.02) * pz:
                    share = mirror[y, x] * (1 - reach / 0.4)
                    for channel in range(3):
                        blended[y, x, channel] += share * (
                            color[v, u, channel] - color[y, x, channel]
                        )
                    break
                reach *= 1.25
    return blended


@leaf_kernel
def _span(triangle: np.ndarray, axis: int, focal: float, size: int) -> tuple[int, int]:
    """Return the range of pixels along one image axis that a 3x3 triangle may cover."""
    low, high = np.inf, -np.inf
    for corner in range(3):
        for other in range(3):
            side, z = triangle[corner, axis], triangle[corner, 2]
            if z < NEAREST:  # Take the point where the edge to the other corner is clipped.
                if triangle[other, 2] < NEAREST:
                    continue
                side += (triangle[other, axis] - side) * (NEAREST - z) / (triangle[other, 2] - z)
            pixel = focal * side / max(z, NEAREST) + (size - 1) / 2
            low, high = min(low, pixel), max(high, pixel)
    return max(int(low), 0), min(int(high) + 1, size)


@leaf_kernel
def _cross(a: np.ndarray, b: np.ndarray) -> tuple[float, float, float]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
