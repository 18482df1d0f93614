"""Back-projection: where a frame's detections lie in the world."""

import cv2
import numpy as np

from sal_ros.data.detection import SAMPLES, Detection
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Places
from sal_ros.geometry.box import FEWEST_POINTS
from sal_ros.geometry.grid import Grid
from sal_ros.runtime.kernel import kernel


def place_detections(detections: list[Detection], located: LocatedFrame) -> Places:
    """Return each detection's place in the world. That takes a pose and a clear view.

    A detection without depth of its own gets a rough place, as if it were flat.
    """
    count, pose = len(detections), located.pose
    if located.is_blocked or not (pose and detections and located.has_camera):
        return Places.nowhere(count)
    camera, cells = located.camera, np.concatenate([each.samples for each in detections])
    point_counts = np.array([len(each.points) for each in detections])
    own_depths = np.concatenate([each.points[:, 2] for each in detections])
    depths, mean_depths = _sample_depths(cells, located.grid.points, own_depths, point_counts)
    is_placed = point_counts >= FEWEST_POINTS
    for row in np.flatnonzero(~is_placed).tolist():
        mean_depths[row] = _rough_depth(detections[row], located)
        depths[row * SAMPLES : (row + 1) * SAMPLES] = mean_depths[row]
    samples, centers = _back_project(camera.rays(cells), depths, pose.matrix)
    areas = np.array([each.area for each in detections])
    radii = mean_depths * np.sqrt(areas / (np.pi * camera.fx * camera.fy))
    x, y = cells.T
    is_guessed = ~located.grid.measured[y, x] | (depths != located.grid.points[y, x, 2])
    is_rough = ~is_placed & (mean_depths > 0)
    return Places(is_placed, is_rough, samples, centers, radii, is_guessed.reshape(count, SAMPLES))


def _rough_depth(detection: Detection, located: LocatedFrame) -> float:
    """Return a detection's depth by the features or the measured depths around it, or else 0."""
    if located.rough_depth is None:
        return _depth_around(detection, located.grid)
    x, y = detection.samples.T
    return float(np.median(located.rough_depth[y, x]))


def _depth_around(detection: Detection, grid: Grid) -> float:
    """Return the lower quartile of the depths in and nearest to a mask, or 0 if there are none.

    What a thing stands or hangs on is among the nearest of these, and the rest is background.
    """
    if not grid.measured.any():
        return 0.0
    (x, y, width, height), inside = detection.cells
    margin = 1
    while True:
        margin *= 2
        left, top = max(x - margin, 0), max(y - margin, 0)
        window = np.s_[top : y + height + margin, left : x + width + margin]
        mask = np.zeros(grid.measured[window].shape, np.uint8)
        mask[y - top :, x - left :][:height, :width] = inside
        is_near = cv2.dilate(mask, np.ones((2 * margin + 1,) * 2, np.uint8)).view(bool)
        depths = grid.points[window][is_near & grid.measured[window], 2]
        # The samples must outnumber the mask's outline, so that they come from all around it.
        if len(depths) > max(SAMPLES, 4 * (width + height)) or margin > max(grid.measured.shape):
            return float(np.sort(depths)[len(depths) // 4]) if len(depths) else 0.0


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
