"""Back-projection: where a frame's detections lie in the world."""

import numpy as np

from sal_ros.data.detection import SAMPLES, Detection
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Places
from sal_ros.geometry.box import FEWEST_POINTS
from sal_ros.runtime.kernel import kernel


def place_detections(detections: list[Detection], located: LocatedFrame) -> Places:
    """Return each detection's place in the world. That takes depth, a pose and a clear view."""
    count, pose = len(detections), located.depth_pose
    if located.is_blocked or not (pose and detections):
        nowhere = np.zeros((count, SAMPLES, 3)), np.zeros((count, 3)), np.zeros(count)
        return Places(np.zeros(count, bool), *nowhere, np.zeros((count, SAMPLES), bool))
    camera, cells = located.camera, np.concatenate([each.samples for each in detections])
    point_counts = np.array([len(each.points) for each in detections])
    own_depths = np.concatenate([each.points[:, 2] for each in detections])
    depths, mean_depths = _sample_depths(cells, located.grid.points, own_depths, point_counts)
    samples, centers = _back_project(camera.rays(cells), depths, pose.matrix)
    areas = np.array([each.area for each in detections])
    radii = mean_depths * np.sqrt(areas / (np.pi * camera.fx * camera.fy))
    x, y = cells.T
    is_guessed = ~located.grid.measured[y, x] | (depths != located.grid.points[y, x, 2])
    is_placed = point_counts >= FEWEST_POINTS
    return Places(is_placed, samples, centers, radii, is_guessed.reshape(count, SAMPLES))


@kernel
def _sample_depths(
    cells: np.ndarray, image: np.ndarray, own_depths: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the depth of each of N x SAMPLES cells, and the mean depth of each of N detections.

    `own_depths` has the depths of the detections' points, `counts` for each. A cell whose depth is
    missing or outside its detection's range takes the mean.
    """
    depths, means, start = np.empty(len(cells)), np.zeros(len(counts)), 0
    for row, count in enumerate(counts):
        near, far, total = np.inf, 0.0, 0.0
        for z in own_depths[start : start + count]:
            near, far, total = min(near, z), max(far, z), total + z
        means[row] = total / max(count, 1)
        start += count
        for index in range(row * SAMPLES, (row + 1) * SAMPLES):
            z = image[cells[index, 1], cells[index, 0], 2]
            depths[index] = z if near <= z <= far else means[row]
    return depths, means


@kernel
def _back_project(
    rays: np.ndarray, depths: np.ndarray, pose: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the world points as N x SAMPLES x 3, and their Nx3 means."""
    count = len(depths) // SAMPLES
    points, centers = np.empty((count, SAMPLES, 3)), np.zeros((count, 3))
    for index, z in enumerate(depths):
        row, sample = divmod(index, SAMPLES)
        for axis in range(3):
            along = pose[axis, 0] * rays[index, 0] + pose[axis, 1] * rays[index, 1] + pose[axis, 2]
            points[row, sample, axis] = z * along + pose[axis, 3]
            centers[row, axis] += points[row, sample, axis] / SAMPLES
    return points, centers
