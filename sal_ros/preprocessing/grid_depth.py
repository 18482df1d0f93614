"""Reduces depth to the grid, and fills its gaps. Zero means no depth."""

import numpy as np

from sal_ros.geometry.depth_noise import is_depth_step
from sal_ros.runtime.kernel import Number, kernel

WIDEST_GAP = 3  # cells between two samples of a sparse depth image
FILL_REACH = 4  # cells; wide enough for a projector's shadow, too narrow to invent a surface
# Lab levels by which a source of depth must be more similar for each cell of distance.
FILL_COST_PER_CELL = 6


@kernel
def reduce_depth(depth: np.ndarray, stride: int, noise: np.float32) -> np.ndarray:
    """Return the grid's depth in metres, as each cell's mean, but never averaged across a step."""
    height, width = depth.shape[0] // stride, depth.shape[1] // stride
    cells = np.empty((height, width), np.float32)
    line, first, total, count = np.empty((4, width), np.float32)
    for row in range(height):
        first[:] = total[:] = count[:] = 0
        for y in range(row * stride, (row + 1) * stride):
            for offset in range(stride):
                for column in range(width):  # This copy lets the next loop be vectorised.
                    line[column] = depth[y, np.uint32(column * stride + offset)]
                for column in range(width):
                    z = line[column] if line[column] > 0 else np.float32(0)
                    first[column] = first[column] if first[column] > 0 else z
                    counts = np.float32((z > 0) & (not is_depth_step(first[column], z, noise)))
                    total[column] += counts * z
                    count[column] += counts
        for column in range(width):
            cells[row, column] = total[column] / max(count[column], np.float32(1))
    return cells


def interpolate_gaps(depth: np.ndarray, noise: np.float32) -> np.ndarray:
    """Close narrow gaps within a smooth surface, so that sparse depth has normals."""
    closed = depth.copy()
    _interpolate_rows(closed, noise)
    _interpolate_rows(closed.T, noise)
    return closed


@kernel
def _interpolate_rows(image: np.ndarray, noise: np.float32) -> None:
    for line in range(image.shape[0]):
        last = -WIDEST_GAP - 2
        for cell in range(image.shape[1]):
            z = image[line, cell]
            if z == 0:
                continue
            if 1 < cell - last <= WIDEST_GAP + 1:
                rise = (z - image[line, last]) / (cell - last)
                if not is_depth_step(z, z - rise * np.sqrt(cell - last), noise):
                    for between in range(last + 1, cell):
                        image[line, between] = z - rise * (cell - between)
            last = cell


@kernel
def fill_holes(depth: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """Return depth in which a hole takes the value of the nearby cell of most similar colour."""
    height, width = depth.shape
    filled = depth.copy()
    for y in range(height):
        for x in range(width):
            if depth[y, x] > 0:
                continue
            lowest_cost = 1 << 30
            for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                for reach in range(1, FILL_REACH + 1):
                    v, u = y + reach * dy, x + reach * dx
                    if 0 <= v < height and 0 <= u < width and depth[v, u] > 0:
                        cost: Number = FILL_COST_PER_CELL * reach
                        for channel in range(3):
                            cost += abs(np.int32(lab[y, x, channel]) - np.int32(lab[v, u, channel]))
                        if cost < lowest_cost:
                            lowest_cost, filled[y, x] = cost, depth[v, u]
                        break
    return filled
