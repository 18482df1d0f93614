"""Refines masks from grid cells to the input's pixels, placing edges by colour and depth."""

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.data.outlines import Outlines
from sal_ros.geometry.depth_noise import is_depth_step
from sal_ros.geometry.grid import Grid
from sal_ros.preprocessing.outline_smoothing import smooth
from sal_ros.runtime.group_sums import listed
from sal_ros.runtime.kernel import Number, kernel, leaf_kernel

STEP_COST = 90  # RGB levels that a depth step between pixel and cell counts for
NEIGHBOUR_COST = 12  # RGB levels by which another cell must beat the pixel's own
BATCH = 256  # corners whose samples stay in the processor's fastest cache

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
    # Samples of the four cells and of a pixel are gathered first, to be compared in vector code.
    colors, depths = np.empty((5, BATCH), np.int32), np.zeros((5, BATCH), np.float32)
    choices = np.empty(BATCH, np.int32)
    for start in range(0, len(corners), BATCH):
        some = corners[start : start + BATCH]
        for index in range(len(some)):
            for corner in range(4):
                v = np.uint32(top + some[index, 0] + (corner >> 1))
                u = np.uint32(left + some[index, 1] + (corner & 1))
                colors[corner, index] = _packed(grid.color, v, u)
                depths[corner, index] = grid.points[v, u, 2] * grid.measured[v, u]
        for dy in range(stride // 2, stride // 2 + stride):
            for dx in range(stride // 2, stride // 2 + stride):
                for index in range(len(some)):
                    y = np.uint32((top + some[index, 0]) * stride + dy)
                    x = np.uint32((left + some[index, 1]) * stride + dx)
                    colors[4, index] = _packed(color, y, x)
                    depths[4, index] = depth[y, x] if depth.size else np.float32(0)
                own = 2 * (dy >= stride) + (dx >= stride)
                _choose_cells(choices, colors, depths, len(some), own, grid.noise)
                for index in range(len(some)):
                    row, column, best = some[index, 0], some[index, 1], choices[index]
                    number = cells[np.uint32(row + (best >> 1 & 1)), np.uint32(column + (best & 1))]
                    found = exceptions[np.uint32(count)]
                    found[0], found[1], found[2] = row * stride + dy, column * stride + dx, number
                    usual = cells[np.uint32(row + (own >> 1)), np.uint32(column + (own & 1))]
                    count += number != usual
    return exceptions[:count].copy()


@leaf_kernel
def _packed(color: np.ndarray, y: Number, x: Number) -> Number:
    return color[y, x, 0] | color[y, x, 1] << 8 | color[y, x, 2] << 16


@leaf_kernel
def _choose_cells(
    choices: np.ndarray,
    colors: np.ndarray,
    depths: np.ndarray,
    count: int,
    own: int,
    noise: np.float32,
) -> None:
    """Find each pixel's least cost among its four cells, with that cell in the last two bits.

    Rows 0 to 3 of the samples are the cells', and row 4 the pixels', which lie in cell `own`.
    """
    choices[:] = 2**30
    for corner in range(4):
        steps = ((corner ^ own) >> 1) + ((corner ^ own) & 1)
        for index in range(count):
            z, other = depths[4, index], depths[corner, index]
            is_step = (z > 0) & (other > 0) & is_depth_step(z, other, noise)
            cost = np.int32(NEIGHBOUR_COST * steps + STEP_COST * is_step)
            for shift in range(0, 24, 8):
                ours, theirs = colors[4, index] >> shift, colors[corner, index] >> shift
                cost = np.int32(cost + abs(np.int32((ours & 255) - (theirs & 255))))
            choices[index] = min(choices[index], np.int32(4 * cost + corner))


@kernel
def _mixed_corners(cells: np.ndarray) -> np.ndarray:
    """Return the first cell (row, column) of each 2x2 block that has more than one label."""
    corners, count = np.empty((cells.size, 2), np.int32), 0
    is_mixed, buffer = np.empty(cells.shape[1] - 1, np.bool_), np.empty(cells.shape[1], np.uint32)
    for row in range(len(cells) - 1):
        for x in range(len(is_mixed)):  # On its own, this loop becomes vector code.
            own = cells[row, x]
            is_mixed[x] = (own != cells[row, x + 1]) | (own != cells[row + 1, x])
            is_mixed[x] |= own != cells[row + 1, x + 1]
        for x in listed(is_mixed, buffer):
            corners[count, 0], corners[count, 1] = row, x
            count += 1
    return corners[:count]
