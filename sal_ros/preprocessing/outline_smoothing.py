"""Smooths the ragged outlines of masks that are made of patches."""

import numpy as np

from sal_ros.geometry.depth_noise import is_depth_step
from sal_ros.geometry.grid import Grid
from sal_ros.runtime.kernel import Number, kernel, leaf_kernel

REACH = 2  # cells
HALF_VOTE_COLOR = 60  # RGB levels of difference, summed, at which a neighbour's vote halves
STEP_VOTE = 0.05  # the weight of a neighbour's vote across a depth step
# A vote's weight for each colour difference.
_VOTES = 1 / (1 + (np.arange(3 * 255 + 1) / HALF_VOTE_COLOR) ** 2)


@kernel
def smooth(cells: np.ndarray, top: int, left: int, grid: Grid) -> np.ndarray:
    """Return labels in which each edge cell follows its neighbours' vote, weighted by similarity.

    `cells` holds small labels for the part of the grid whose first cell is (`top`, `left`).
    """
    height, width = cells.shape
    color, depth = grid.color[top:, left:], grid.points[top:, left:, 2]
    smoothed, rivals = cells.copy(), np.empty(width, np.int32)
    is_all_fringe = np.ones(cells.max() + 1, np.bool_)
    is_all_fringe[0] = False
    for y in range(1, height - 1):
        _find_rivals(rivals, cells[y - 1], cells[y], cells[y + 1])
        for x in range(1, width - 1):
            own, rival = cells[y, x], rivals[x]
            if rival == own:
                continue
            lead, z = 0.0, depth[y, x]
            red, green, blue = color[y, x, 0], color[y, x, 1], color[y, x, 2]
            for row in range(max(y - REACH, 0), min(y + REACH + 1, height)):
                first = max(x - REACH, 0)  # Every second cell votes, as on a chessboard.
                for column in range(
                    first + (first + row + x + y & 1), min(x + REACH + 1, width), 2
                ):
                    v, u = np.uint32(row), np.uint32(column)
                    vote = _VOTES[color_distance((red, green, blue), color, v, u)]
                    vote *= STEP_VOTE if is_depth_step(z, depth[v, u], grid.noise) else 1.0
                    lead += vote * ((cells[v, u] == rival) - (cells[v, u] == own))
            smoothed[y, x] = rival if lead > 0 else own
            is_all_fringe[own] &= lead > 0
    if is_all_fringe.any():  # A region as thin as a wire would vanish, so it stays as it was.
        for y in range(height):
            for x in range(width):
                if is_all_fringe[np.uint32(cells[y, x])]:
                    smoothed[y, x] = cells[y, x]
    return smoothed


@leaf_kernel
def color_distance(rgb: tuple[Number, ...], image: np.ndarray, y: Number, x: Number) -> np.uint32:
    """Return the sum of the absolute RGB differences between a colour and the pixel (x, y)."""
    total: Number = 0
    for channel in range(3):
        total += abs(np.int32(rgb[channel]) - np.int32(image[y, x, channel]))
    return np.uint32(total)


@kernel
def _find_rivals(rivals: np.ndarray, above: np.ndarray, row: np.ndarray, below: np.ndarray) -> None:
    """Fill in for each inner cell of a row a neighbour's different label, or else its own."""
    for before in range(len(row) - 2):
        x = before + 1
        own = row[x]
        rival = below[x] if below[x] != own else above[x]
        rival = row[before] if row[before] != own else rival
        rivals[x] = row[x + 1] if row[x + 1] != own else rival
