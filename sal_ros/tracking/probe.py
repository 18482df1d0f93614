"""What the current depth image says about remembered points."""

from typing import NamedTuple

import numpy as np

from sal_ros.kernel import kernel
from sal_ros.segmentation.grid import Grid
from sal_ros.segmentation.normals import depth_noise
from sal_ros.tracking.algebra import turned
from sal_ros.tracking.motion import Viewpoint

NEAREST = 0.05  # metres in front of the camera


class Probe(NamedTuple):
    """One entry per point."""

    cells: np.ndarray  # the flat index of the cell that it falls on; -1 outside the image
    gaps: np.ndarray  # metres that the surface there lies beyond it, less noise; 0 if unknown


def probe(points: np.ndarray, viewpoint: Viewpoint, grid: Grid) -> Probe:
    """`points` is Nx3, in the viewpoint's world."""
    local, camera = _in_front(points, viewpoint.to_camera), viewpoint.camera
    if camera.distortion:
        places = camera.project(local)
    else:
        places = _projected(local, camera.fx, camera.fy, camera.cx, camera.cy)
    cells = flat_cells(places, grid.ignored)
    return Probe(cells, _gaps(cells, local, grid.measured.ravel(), grid.points.reshape(-1, 3)))


@kernel
def _in_front(points: np.ndarray, to_camera: np.ndarray) -> np.ndarray:
    """In the camera's frame. Those behind it become NaN, which falls on no cell."""
    local = np.empty_like(points)
    for index in range(len(points)):
        x, y, z = turned(to_camera, (points[index, 0], points[index, 1], points[index, 2]))
        local[index, 0], local[index, 1] = x + to_camera[0, 3], y + to_camera[1, 3]
        local[index, 2] = z + to_camera[2, 3] if z + to_camera[2, 3] >= NEAREST else np.nan
    return local


@kernel
def _projected(points: np.ndarray, fx: float, fy: float, cx: float, cy: float) -> np.ndarray:
    places = np.empty((len(points), 2))
    for index in range(len(points)):
        places[index, 0] = points[index, 0] / points[index, 2] * fx + cx
        places[index, 1] = points[index, 1] / points[index, 2] * fy + cy
    return places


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
