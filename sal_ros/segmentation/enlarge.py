"""From cells back to the input's own pixels, with edges placed by the pixels' colour and depth."""

import numpy as np

from sal_ros.frame import Frame
from sal_ros.kernel import Number, kernel
from sal_ros.segmentation.grid import Grid
from sal_ros.segmentation.normals import is_depth_step
from sal_ros.segmentation.smoothing import color_distance, smooth

STEP_COST = 90  # RGB levels that a depth step between pixel and cell counts for
NEIGHBOUR_COST = 12  # RGB levels by which another cell must beat the pixel's own

_NO_DEPTH = np.empty((0, 0), np.float32)


def enlarge(cells: np.ndarray, frame: Frame, grid: Grid, top: int = 0, left: int = 0) -> np.ndarray:
    """Turn small int32 labels of cells into labels of pixels. Ignored pixels get 0.

    `cells` covers the grid, or the part of it whose first cell is (`top`, `left`).
    """
    cells = smooth(cells, top, left, grid)
    rows = _pixels(top, cells.shape[0], grid.color.shape[0], frame.color.shape[0], grid.stride)
    columns = _pixels(left, cells.shape[1], grid.color.shape[1], frame.color.shape[1], grid.stride)
    labels = _repeat(cells, grid.stride, rows.stop - rows.start, columns.stop - columns.start)
    depth = _NO_DEPTH if frame.depth is None else frame.depth
    _refine(labels, cells, top, left, grid, frame.color, depth)
    if frame.ignore is not None:
        labels[frame.ignore[rows, columns]] = 0
    return labels


def _pixels(first: int, count: int, all_cells: int, all_pixels: int, stride: int) -> slice:
    """The pixels of some cells along one axis. The last cell takes those left over."""
    end = first + count
    return slice(first * stride, all_pixels if end == all_cells else end * stride)


@kernel
def _repeat(cells: np.ndarray, stride: int, height: int, width: int) -> np.ndarray:
    labels = np.empty((height, width), np.int32)
    columns = np.minimum(np.arange(width) // stride, cells.shape[1] - 1).astype(np.uint32)
    for y in range(height):
        row, repeat = divmod(y, stride)
        if repeat or row >= len(cells):
            for x in range(width):
                labels[y, x] = labels[np.uint32(y - 1), x]
        else:
            for x in range(width):
                labels[y, x] = cells[np.uint32(row), columns[x]]
    return labels


@kernel
def _refine(
    labels: np.ndarray,
    cells: np.ndarray,
    top: int,
    left: int,
    grid: Grid,
    color: np.ndarray,
    depth: np.ndarray,
) -> None:
    """Let each pixel between unlike cells follow the most similar of the four around it."""
    stride, cell_colors, measured, points = grid.stride, grid.color, grid.measured, grid.points
    half = stride // 2
    for row in range(cells.shape[0] - 1):
        upper, lower = cells[row], cells[row + 1]
        for column in range(cells.shape[1] - 1):
            label = upper[column]
            if (label == upper[column + 1]) & (label == lower[column]) & (label == lower[column + 1]):
                continue
            for dy in range(half, half + stride):
                for dx in range(half, half + stride):
                    y = np.uint32((top + row) * stride + dy)
                    x = np.uint32((left + column) * stride + dx)
                    rgb = color[y, x, 0], color[y, x, 1], color[y, x, 2]
                    z = depth[y, x] if depth.size else np.float32(np.nan)
                    lowest_cost: Number = 1 << 30
                    for corner in range(4):
                        down, right = corner >> 1, corner & 1
                        v, u = np.uint32(top + row + down), np.uint32(left + column + right)
                        strays = (down != (dy >= stride)) + (right != (dx >= stride))
                        is_step = measured[v, u] & (z > 0) & is_depth_step(z, points[v, u, 2])
                        cost = NEIGHBOUR_COST * strays + STEP_COST * is_step
                        cost += color_distance(rgb, cell_colors, v, u)
                        own = cells[row + down, column + right]
                        label = own if cost < lowest_cost else label
                        lowest_cost = min(cost, lowest_cost)
                    labels[row * stride + dy, column * stride + dx] = label
