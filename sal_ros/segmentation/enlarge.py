"""From cells back to the input's own pixels, with edges placed by the pixels' colour and depth."""

import numpy as np

from sal_ros.frame import Frame
from sal_ros.kernel import Number, kernel
from sal_ros.segmentation.grid import Grid
from sal_ros.segmentation.normals import is_depth_step
from sal_ros.segmentation.smoothing import smooth

STEP_COST = 90  # RGB levels that a depth step between pixel and cell counts for
NEIGHBOUR_COST = 12  # RGB levels by which another cell must beat the pixel's own

_NO_DEPTH = np.empty((0, 0), np.float32)


def enlarge(cells: np.ndarray, frame: Frame, grid: Grid, top: int = 0, left: int = 0) -> np.ndarray:
    """Turn int32 labels of cells into labels of pixels. Ignored pixels get 0.

    `cells` covers the grid, or the part of it whose first cell is (`top`, `left`).
    """
    cells = smooth(cells, top, left, grid)
    rows = _pixels(top, cells.shape[0], grid.color.shape[0], frame.color.shape[0], grid.stride)
    columns = _pixels(left, cells.shape[1], grid.color.shape[1], frame.color.shape[1], grid.stride)
    labels = _repeat(cells, grid.stride, rows.stop - rows.start, columns.stop - columns.start)
    _refine(
        labels,
        cells,
        top,
        left,
        grid,
        frame.color,
        _NO_DEPTH if frame.depth is None else frame.depth,
    )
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
        row = min(y // stride, len(cells) - 1)
        for x in range(width):
            labels[y, x] = cells[row, columns[x]]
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
    for row in range(cells.shape[0] - 1):
        for column in range(cells.shape[1] - 1):
            label = cells[row, column]
            if (
                label
                == cells[row, column + 1]
                == cells[row + 1, column]
                == cells[row + 1, column + 1]
            ):
                continue
            first_y = (top + row) * stride + stride // 2
            first_x = (left + column) * stride + stride // 2
            for y in range(first_y, first_y + stride):
                for x in range(first_x, first_x + stride):
                    z = depth[y, x] if depth.size else np.float32(np.nan)
                    lowest_cost = 1 << 30
                    for v in range(top + row, top + row + 2):
                        for u in range(left + column, left + column + 2):
                            cost: Number = NEIGHBOUR_COST * (
                                abs(v - y // stride) + abs(u - x // stride)
                            )
                            for channel in range(3):
                                cost += abs(
                                    np.int32(color[y, x, channel])
                                    - np.int32(cell_colors[v, u, channel])
                                )
                            if measured[v, u] and z > 0 and is_depth_step(z, points[v, u, 2]):
                                cost += STEP_COST
                            if cost < lowest_cost:
                                lowest_cost, label = cost, cells[v - top, u - left]
                    labels[y - top * stride, x - left * stride] = label
