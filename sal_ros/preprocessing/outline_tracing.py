"""Refines masks from grid cells to the input's pixels, placing edges by colour and depth."""

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.data.outlines import Outlines
from sal_ros.geometry.depth_noise import is_depth_step
from sal_ros.geometry.grid import Grid
from sal_ros.preprocessing.outline_smoothing import smooth
from sal_ros.runtime.kernel import Number, kernel, leaf_kernel

STEP_COST = 90  # RGB levels that a depth step between pixel and cell counts for
NEIGHBOUR_COST = 12  # RGB levels by which another cell must beat the pixel's own

_Sample = tuple[Number, Number, Number, Number]  # red, green, blue, and a depth if it is positive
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
    stride, corners = grid.stride, _mixed_corners(cells)
    exceptions, count = np.empty((len(corners) * stride * stride, 3), np.uint32), 0
    for index in range(len(corners)):
        row, column = np.int64(corners[index, 0]), np.int64(corners[index, 1])
        v, u = top + row, left + column
        four = (
            _cell(grid, v, u),
            _cell(grid, v, u + 1),
            _cell(grid, v + 1, u),
            _cell(grid, v + 1, u + 1),
        )
        for dy in range(stride // 2, stride // 2 + stride):
            for dx in range(stride // 2, stride // 2 + stride):
                y, x = np.uint32(v * stride + dy), np.uint32(u * stride + dx)
                pixel = _sample(color, y, x, depth[y, x] if depth.size else np.float32(0))
                down, right, noise = np.int32(dy >= stride), np.int32(dx >= stride), grid.noise
                best = min(  # a cost, with its cell in the last two bits
                    4 * _cost(pixel, four[0], down + right, noise),
                    4 * _cost(pixel, four[1], down + 1 - right, noise) + 1,
                    4 * _cost(pixel, four[2], 1 - down + right, noise) + 2,
                    4 * _cost(pixel, four[3], 2 - down - right, noise) + 3,
                )
                number = cells[np.uint32(row + (best >> 1 & 1)), np.uint32(column + (best & 1))]
                exceptions[count, 0], exceptions[count, 1] = row * stride + dy, column * stride + dx
                exceptions[count, 2] = number
                count += number != cells[np.uint32(row + down), np.uint32(column + right)]
    return exceptions[:count]


@leaf_kernel
def _sample(color: np.ndarray, y: Number, x: Number, z: Number) -> _Sample:
    return np.int32(color[y, x, 0]), np.int32(color[y, x, 1]), np.int32(color[y, x, 2]), z


@leaf_kernel
def _cell(grid: Grid, row: Number, column: Number) -> _Sample:
    v, u = np.uint32(row), np.uint32(column)
    return _sample(grid.color, v, u, grid.points[v, u, 2] if grid.measured[v, u] else np.float32(0))


@kernel
def _cost(pixel: _Sample, cell: _Sample, steps: Number, noise: np.float32) -> Number:
    """Return how unlike a pixel is to a cell that lies so many steps from its own."""
    is_step = (pixel[3] > 0) & (cell[3] > 0) & is_depth_step(pixel[3], cell[3], noise)
    colors = abs(pixel[0] - cell[0]) + abs(pixel[1] - cell[1]) + abs(pixel[2] - cell[2])
    return colors + NEIGHBOUR_COST * steps + STEP_COST * is_step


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
