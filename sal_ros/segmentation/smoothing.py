"""Takes the ragged fringe off masks that are made of patches."""

import numpy as np

from sal_ros.kernel import Number, kernel
from sal_ros.segmentation.grid import Grid
from sal_ros.segmentation.normals import is_depth_step

REACH = 2  # cells
HALF_VOTE_COLOR = 60  # RGB levels of difference, summed, at which a neighbour's vote halves
STEP_VOTE = 0.05  # of a neighbour across a depth step


@kernel
def smooth(cells: np.ndarray, top: int, left: int, grid: Grid) -> np.ndarray:
    """Give each cell at an edge the label that its neighbours vote for, the similar ones loudest.

    `cells` is the part of the grid whose first cell is (`top`, `left`).
    """
    height, width = cells.shape
    color, points = grid.color[top:, left:], grid.points[top:, left:]
    smoothed, survivors = cells.copy(), {np.int32(0)}
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            own = rival = cells[y, x]
            for neighbour in (cells[y - 1, x], cells[y + 1, x], cells[y, x - 1], cells[y, x + 1]):
                rival = neighbour if neighbour != own else rival
            if rival == own:
                continue
            lead = 0.0
            for v in range(max(y - REACH, 0), min(y + REACH + 1, height)):
                for u in range(max(x - REACH, 0), min(x + REACH + 1, width)):
                    difference: Number = 0
                    for channel in range(3):
                        difference += abs(
                            np.int32(color[y, x, channel]) - np.int32(color[v, u, channel])
                        )
                    vote = 1 / (1 + (difference / HALF_VOTE_COLOR) ** 2)
                    if is_depth_step(points[y, x, 2], points[v, u, 2]):
                        vote *= STEP_VOTE
                    lead += vote * ((cells[v, u] == rival) - (cells[v, u] == own))
            if lead > 0:
                smoothed[y, x] = rival
            else:
                survivors.add(own)
    for y in range(height):
        for x in range(width):
            if smoothed[y, x] != cells[y, x] and cells[y, x] not in survivors:
                smoothed[y, x] = cells[y, x]  # Something as thin as a wire is all fringe.
    return smoothed
