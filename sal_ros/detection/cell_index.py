"""Looks up the grid cells and 3D points of a set of patches."""

from typing import NamedTuple

import numpy as np

from sal_ros.geometry.grid import Grid
from sal_ros.runtime.kernel import kernel

MOST_CELLS = 600  # A larger region is subsampled evenly.
MARGIN = 3  # cells around a window, for edges that move at full resolution
DEPTH_REACH = 0.8  # times the region's diagonal; points farther from its median depth are outliers


class RegionSample(NamedTuple):
    """A region's size and window on the grid, with an even sample of its cells and points."""

    area: int  # cells
    # Top, left, bottom, right in cells; bottom and right are exclusive.
    window: tuple[int, int, int, int]
    cells: np.ndarray  # Nx2 (x, y), spread evenly over the region
    points: np.ndarray  # Mx3 metres in the camera's frame, for the `cells` with reliable depth
    colors: np.ndarray  # Mx3 RGB colours of `points`


class CellIndex:
    """An index of one frame's cells by patch."""

    def __init__(self, grid: Grid, patches: np.ndarray, areas: np.ndarray) -> None:
        self.grid, self.patches = grid, patches
        self._starts = np.append(0, areas.cumsum()).astype(np.int64)
        self._cells, self._bounds = _index(patches, self._starts)

    def sample(self, patches: np.ndarray) -> RegionSample:
        """Sample the region that a boolean mask over the patches selects."""
        grid, shape = self.grid, self.patches.shape
        area, window, cells = _cells(patches, self._starts, self._cells, self._bounds, *shape)
        points, colors = _points(cells, grid.measured, grid.points, grid.color)
        return RegionSample(area, window, cells, points, colors)


@kernel
def _index(patches: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return all cells (x, y) sorted by patch, and each patch's first and last column."""
    cells = np.empty((patches.size, 2), np.int32)
    bounds = np.empty((len(starts) - 1, 2), np.int32)
    bounds[:, 0], bounds[:, 1] = patches.shape[1], 0
    free = starts.astype(np.uint32)
    for y in range(patches.shape[0]):
        for x in range(patches.shape[1]):
            patch = np.uint32(patches[y, x])
            cells[free[patch], 0], cells[free[patch], 1] = x, y
            free[patch] += 1
            bounds[patch, 0], bounds[patch, 1] = min(bounds[patch, 0], x), max(bounds[patch, 1], x)
    return cells, bounds


@kernel
def _cells(
    members: np.ndarray,
    starts: np.ndarray,
    index: np.ndarray,
    bounds: np.ndarray,
    height: int,
    width: int,
) -> tuple[int, tuple[int, int, int, int], np.ndarray]:
    """Return the `area`, `window` and `cells` of a `RegionSample` for a mask over the patches."""
    patches = np.flatnonzero(members)
    area, top, left, bottom, right = 0, height, width, 0, 0
    for patch in patches:
        area += starts[patch + 1] - starts[patch]
        top = min(top, index[starts[patch], 1])
        bottom = max(bottom, index[starts[patch + 1] - 1, 1])
        left, right = min(left, bounds[patch, 0]), max(right, bounds[patch, 1])
    cells = np.empty((min(area, MOST_CELLS), 2), np.int32)
    count, passed, wanted = 0, 0, 0
    for patch in patches:
        size = starts[patch + 1] - starts[patch]
        while wanted < passed + size:
            slot = np.uint32(starts[patch] + wanted - passed)
            cells[count, 0], cells[count, 1] = index[slot, 0], index[slot, 1]
            count += 1
            wanted = count * area // len(cells)
        passed += size
    bottom, right = min(bottom + MARGIN + 1, height), min(right + MARGIN + 1, width)
    return area, (max(top - MARGIN, 0), max(left - MARGIN, 0), bottom, right), cells


@kernel
def _points(
    cells: np.ndarray, measured: np.ndarray, all_points: np.ndarray, all_colors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the Mx3 points and colours of Nx2 cells, without the background at a mask's edge."""
    points, colors = np.empty((len(cells), 3)), np.empty((len(cells), 3), np.uint8)
    count = 0
    left, right, top, bottom = np.inf, -np.inf, np.inf, -np.inf
    for index in range(len(cells)):
        x, y = np.uint32(cells[index, 0]), np.uint32(cells[index, 1])
        if measured[y, x]:
            for axis in range(3):
                points[count, axis] = all_points[y, x, axis]
                colors[count, axis] = all_colors[y, x, axis]
            u, v = points[count, 0] / points[count, 2], points[count, 1] / points[count, 2]
            left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
            count += 1
    if count == 0:
        return points[:0], colors[:0]
    median = np.median(points[:count, 2])
    reach, kept = DEPTH_REACH * median * np.hypot(right - left, bottom - top), 0
    for index in range(count):
        for axis in range(3):
            points[kept, axis], colors[kept, axis] = points[index, axis], colors[index, axis]
        kept += abs(points[index, 2] - median) <= reach
    return points[:kept], colors[:kept]
