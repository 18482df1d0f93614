"""What the current depth image says about remembered points."""

from typing import NamedTuple

import numpy as np

from sal_ros.box import transform
from sal_ros.kernel import kernel
from sal_ros.segmentation.grid import Grid
from sal_ros.segmentation.normals import depth_noise
from sal_ros.tracking.motion import Viewpoint

NEAREST = 0.05  # metres in front of the camera


class Probe(NamedTuple):
    """One entry per point."""

    cells: np.ndarray  # the flat index of the cell that it falls on; -1 outside the image
    gaps: np.ndarray  # metres that the surface there lies beyond it, less noise; 0 if unknown


def probe(points: np.ndarray, viewpoint: Viewpoint, grid: Grid) -> Probe:
    """`points` is Nx3, in the viewpoint's world."""
    local = transform(viewpoint.to_camera, points)
    behind = local[:, 2] < NEAREST
    local[behind, 2] = 1
    cells = flat_cells(viewpoint.camera.project(local), grid.ignored)
    cells[behind] = -1
    return Probe(cells, _gaps(cells, local, grid.measured.ravel(), grid.points.reshape(-1, 3)))


@kernel
def flat_cells(places: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """The flat index of the cell at each of Nx2 places (x, y); -1 if outside or ignored."""
    height, width = ignored.shape
    cells = np.full(len(places), -1, np.int64)
    for index in range(len(places)):
        x, y = places[index, 0] + 0.5, places[index, 1] + 0.5
        if 0 <= x < width and 0 <= y < height and not ignored[int(y), int(x)]:
            cells[index] = int(y) * width + int(x)
    return cells


@kernel
def _gaps(
    cells: np.ndarray, points: np.ndarray, measured: np.ndarray, surface: np.ndarray
) -> np.ndarray:
    gaps = np.zeros(len(cells))
    for index, cell in enumerate(cells):
        if cell >= 0 and measured[cell]:
            gap, noise = surface[cell, 2] - points[index, 2], 2 * depth_noise(points[index, 2])
            gaps[index] = gap - min(max(gap, -noise), noise)
    return gaps
