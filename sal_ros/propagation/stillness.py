"""Tells whether a frame shows the same as an earlier one, apart from the sensor's noise."""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.geometry.optical_flow import FlowImage


class StillnessRules(NamedTuple):
    """Thresholds for a change, which must fill a block of samples, as noise does not."""

    color: int = 16  # levels in any channel
    depth: float = 0.04  # 1/m; a triangulating sensor's noise is the same at any inverse depth
    color_block: int = 2  # samples along the block's side
    depth_block: int = 3  # larger, since depth flickers at edges
    pose: float = 0.003  # metres, and radians


STILLNESS = StillnessRules()


def is_unchanged(earlier: Frame, before: FlowImage, frame: Frame, now: FlowImage) -> bool:
    """Return whether the pose, colours and depth are the same in two frames, but for noise.

    The frames must have the same size, and both or neither must have depth and a pose.
    """
    # A late pose can be placed only between detected frames that lie close together.
    if frame.late_pose:
        return False
    if frame.pose is not None and np.abs(frame.pose - earlier.pose).max() > STILLNESS.pose:
        return False
    colors = (
        cv2.resize(each.color, now.grey.shape[::-1], interpolation=cv2.INTER_AREA)
        for each in (before, now)
    )
    is_alike = cv2.inRange(cv2.absdiff(*colors), (0,) * 3, (STILLNESS.color,) * 3)
    if _has_block(is_alike == 0, STILLNESS.color_block):
        return False
    if frame.depth is None or earlier.depth is None:
        return True
    samples = np.s_[:: max(len(frame.depth) // len(now.grey), 1)]
    inverses = [1 / depth[samples, samples] for depth in (earlier.depth, frame.depth)]
    return not _has_block(
        np.abs(inverses[0] - inverses[1]) > STILLNESS.depth, STILLNESS.depth_block
    )


def _has_block(mask: np.ndarray, side: int) -> bool:
    return bool(cv2.erode(mask.view(np.uint8), np.ones((side, side)), borderValue=(0,)).any())
