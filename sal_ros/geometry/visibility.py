"""The visibility check: what a frame's depth says about remembered points."""

from typing import NamedTuple

import numpy as np

from sal_ros.geometry.camera import Camera
from sal_ros.geometry.depth_noise import depth_noise
from sal_ros.geometry.grid import Grid
from sal_ros.geometry.poses import Pose
from sal_ros.runtime.kernel import kernel

NEAR_PLANE = 0.05  # metres in front of the camera
NOISE_MARGIN = 2  # multiples of the depth noise within which a point lies on the surface


class Visibility(NamedTuple):
    """Where points fall on a frame's grid and how they lie to its depth, one entry per point."""

    cells: np.ndarray  # the flat index of the cell that it falls on; -1 outside the image
    gaps: np.ndarray  # metres that the surface there lies beyond it, less noise; 0 if unknown


def check_visibility(points: np.ndarray, pose: Pose, camera: Camera, grid: Grid) -> Visibility:
    """Compare Nx3 points in the pose's world with the depth on the grid of that `camera`."""
    local = _in_front(points, pose.inverse)
    if camera.distortion:
        positions = camera.project(local)
    else:
        positions = _projected(local, camera.fx, camera.fy, camera.cx, camera.cy)
    cells = flat_cells(positions, grid.ignored)
    gaps = _gaps(cells, local, grid.measured.ravel(), grid.points.reshape(-1, 3), grid.noise)
    return Visibility(cells, gaps)


@kernel
def _in_front(points: np.ndarray, to_camera: np.ndarray) -> np.ndarray:
    """Return Nx3 points in the camera's frame, with a depth of NaN for those behind it."""
    local = np.empty_like(points)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        for axis in range(3):
            rotated = to_camera[axis, 0] * x + to_camera[axis, 1] * y + to_camera[axis, 2] * z
            local[index, axis] = rotated + to_camera[axis, 3]
        if local[index, 2] < NEAR_PLANE:
            local[index, 2] = np.nan
    return local


@kernel
def _projected(points: np.ndarray, fx: float, fy: float, cx: float, cy: float) -> np.ndarray:
    """Project Nx3 points to Nx2 positions (x, y), without distortion."""
    positions = np.empty((len(points), 2))
    for index in range(len(points)):
        positions[index, 0] = points[index, 0] / points[index, 2] * fx + cx
        positions[index, 1] = points[index, 1] / points[index, 2] * fy + cy
    return positions


@kernel
def flat_cells(positions: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """Return the flat cell index at each of Nx2 positions (x, y); -1 if outside or ignored."""
    height, width = ignored.shape
    cells = np.full(len(positions), -1, np.int64)
    for index in range(len(positions)):
        x, y = positions[index, 0] + 0.5, positions[index, 1] + 0.5
        if 0 <= x < width and 0 <= y < height and not ignored[int(y), int(x)]:
            cells[index] = int(y) * width + int(x)
    return cells


@kernel
def _gaps(
    cells: np.ndarray,
    points: np.ndarray,
    measured: np.ndarray,
    surface: np.ndarray,
    level: np.float32,
) -> np.ndarray:
    """Return the metres by which the surface lies behind each of Nx3 points, less noise."""
    gaps = np.zeros(len(cells))
    for index, cell in enumerate(cells):
        if cell >= 0 and measured[cell]:
            gap = surface[cell, 2] - points[index, 2]
            noise = NOISE_MARGIN * depth_noise(points[index, 2], level)
            gaps[index] = gap - min(max(gap, -noise), noise)
    return gaps
