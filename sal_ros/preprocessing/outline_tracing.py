"""Refines masks from grid cells to the input's pixels, placing edges by colour and depth."""

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.data.outlines import Outlines
from sal_ros.geometry.depth_noise import is_depth_step
from sal_ros.geometry.grid import Grid
from sal_ros.preprocessing.outline_smoothing import color_distance, smooth
from sal_ros.runtime.kernel import Number, kernel

STEP_COST = 90  # RGB levels that a depth step between pixel and cell counts for
NEIGHBOUR_COST = 12  # RGB levels by which another cell must beat the pixel's own

_NO_DEPTH = np.empty((0, 0), np.float32)
_NO_EXCEPTIONS = np.empty((0, 3), np.uint32)


def trace_outlines(
    cells: np.ndarray, frame: Frame, grid: Grid, top: int = 0, left: int = 0
) -> Outlines:
    """Smooth labelled cells, and refine their outlines to pixels.

    `cells` labels regions from 1, on the grid or on its part that starts at cell (`top`, `left`).
    """
    return exact_outlines(smooth(cells, top, left, grid), frame, grid, top, left)


def exact_outlines(
    cells: np.ndarray, frame: Frame, grid: Grid, top: int = 0, left: int = 0
) -> Outlines:
    """Refine the outlines of labelled cells to pixels, without smoothing them first."""
    depth = _NO_DEPTH if frame.depth is None else frame.depth
    exceptions = _find_exceptions(cells, top, left, grid, frame.color, depth)
    return cell_outlines(cells, frame, grid, top, left)._replace(exceptions=exceptions)


def cell_outlines(
    cells: np.ndarray, frame: Frame, grid: Grid, top: int = 0, left: int = 0
) -> Outlines:
    """Return outlines that follow the edges of the labelled cells, without any refinement."""
    rows = _pixels(top, cells.shape[0], grid.color.shape[0], frame.color.shape[0], grid.stride)
    columns = _pixels(left, cells.shape[1], grid.color.shape[1], frame.color.shape[1], grid.stride)
    return Outlines(
        cells,
        grid.stride,
        (rows.stop - rows.start, columns.stop - columns.start),
        _NO_EXCEPTIONS,
        None if frame.ignore is None else frame.ignore[rows, columns],
    )


def number_windows(cells: np.ndarray, count: int) -> list[tuple[slice, slice] | None]:
    """Return the row and column slices of each label from 1 to `count`, or None if it is absent."""
    return [
        (slice(top, bottom + 1), slice(left, right + 1)) if top <= bottom else None
        for top, bottom, left, right in zip(*extents_of(cells, count)[:, 1:].tolist(), strict=True)
    ]


@kernel
def extents_of(cells: np.ndarray, count: int) -> np.ndarray:
    """Return 4 x (`count` + 1) bounds: each label's first and last row, first and last column.

    The first row of an absent label is greater than its last.
    """
    extents = np.empty((4, count + 1), np.int64)
    for number in range(count + 1):
        extents[0, number] = extents[2, number] = cells.size
        extents[1, number] = extents[3, number] = -1
    for y in range(cells.shape[0]):
        for x in range(cells.shape[1]):
            number = cells[y, x]
            if x in (0, cells.shape[1] - 1) or not cells[y, x - 1] == number == cells[y, x + 1]:
                extents[0, number], extents[1, number] = min(extents[0, number], y), y
                extents[2, number] = min(extents[2, number], x)
                extents[3, number] = max(extents[3, number], x)
    return extents


def _pixels(first: int, count: int, all_cells: int, all_pixels: int, stride: int) -> slice:
    """Return the pixels of some cells along one axis. The last cell takes those left over."""
    end = first + count
    return slice(first * stride, all_pixels if end == all_cells else end * stride)


@kernel
def _find_exceptions(
    cells: np.ndarray, top: int, left: int, grid: Grid, color: np.ndarray, depth: np.ndarray
) -> np.ndarray:
    """Return Nx3 (y, x, label) for the pixels whose label differs from that of their cell.

    A pixel between cells with different labels follows the most similar of the four around it.
    """
    stride, cell_colors, measured, points = grid.stride, grid.color, grid.measured, grid.points
    corners, half = _mixed_corners(cells), stride // 2
    exceptions, count = np.empty((len(corners) * stride * stride, 3), np.uint32), 0
    for index in range(len(corners)):
        row, column = np.int64(corners[index, 0]), np.int64(corners[index, 1])
        for dy in range(half, half + stride):
            for dx in range(half, half + stride):
                y = np.uint32((top + row) * stride + dy)
                x = np.uint32((left + column) * stride + dx)
                rgb = color[y, x, 0], color[y, x, 1], color[y, x, 2]
                z = depth[y, x] if depth.size else np.float32(np.nan)
                best: Number = 1 << 30  # a cost, with its cell in the last two bits
                for corner in range(4):
                    down, right = corner >> 1, corner & 1
                    v, u = np.uint32(top + row + down), np.uint32(left + column + right)
                    steps = (down != (dy >= stride)) + (right != (dx >= stride))
                    is_step = (
                        measured[v, u] & (z > 0) & is_depth_step(z, points[v, u, 2], grid.noise)
                    )
                    cost = NEIGHBOUR_COST * steps + STEP_COST * is_step
                    best = min(best, 4 * (cost + color_distance(rgb, cell_colors, v, u)) + corner)
                number = cells[row + (best >> 1 & 1), column + (best & 1)]
                exceptions[count, 0], exceptions[count, 1] = row * stride + dy, column * stride + dx
                exceptions[count, 2] = number
                count += number != cells[row + (dy >= stride), column + (dx >= stride)]
    return exceptions[:count]


@kernel
def _mixed_corners(cells: np.ndarray) -> np.ndarray:
    """Return the first cell (row, column) of each 2x2 block that has more than one label."""
    corners, count = np.empty((cells.size, 2), np.int32), 0
    is_mixed = np.empty(cells.shape[1] - 1, np.bool_)
    for row in range(len(cells) - 1):
        for x in range(len(is_mixed)):  # On its own, this loop becomes vector code.
            own = cells[row, x]
            is_mixed[x] = (own != cells[row, x + 1]) | (own != cells[row + 1, x])
            is_mixed[x] |= own != cells[row + 1, x + 1]
        for x in range(len(is_mixed)):
            if is_mixed[x]:
                corners[count, 0], corners[count, 1] = row, x
                count += 1
    return corners[:count]
