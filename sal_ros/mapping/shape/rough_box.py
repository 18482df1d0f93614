"""Places a dark or shiny object, which has no depth of its own, by the depth around it."""

import cv2
import numpy as np

from sal_ros.data.cloud import CLOUD
from sal_ros.data.detection import SAMPLES, Detection
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.geometry.box import Box, fit_box, transform
from sal_ros.geometry.grid import Grid
from sal_ros.mapping.shape.triangulation import TRIANGULATION


def rough_box(detection: Detection, located: LocatedFrame, earlier: Box | None) -> Box | None:
    """Return an object's rough box in the world, given a detection and the box so far.

    The box lies on the latest line of sight, at a distance that is averaged over the recent views.
    A frame that cannot improve on the `earlier` box returns it.
    """
    if not (pose := located.depth_pose) or located.is_blocked:
        return earlier
    known = earlier if earlier and earlier.frame_id == pose.world.name else None
    if (known and detection.is_truncated) or not (depth := _depth_around(detection, located.grid)):
        return earlier
    if known and (expected := transform(pose.inverse, known.center)[2]) > 0:
        depth = expected + (depth - expected) / TRIANGULATION.fewest_rays

    roi, inside = detection.cells
    contours = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    cells = np.concatenate([detection.samples, *(each[:, 0] + roi[:2] for each in contours)])
    flat = fit_box(located.camera.rays(cells) * depth, "", detection.supports)
    assert flat
    length, width, height = np.maximum(flat.size, CLOUD.voxel)
    size = np.array([length, max(width, min(length, height)), height])  # Its far side is unseen.
    return Box("", flat.center, flat.rotation, size).transformed(pose.matrix, pose.world.name)


def _depth_around(detection: Detection, grid: Grid) -> float | None:
    """Return the lower quartile of the depths in and nearest to a mask, or None if there are none.

    What a thing stands or hangs on is among the nearest of these, and the rest is background.
    """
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
            return float(np.sort(depths)[len(depths) // 4]) if len(depths) else None
