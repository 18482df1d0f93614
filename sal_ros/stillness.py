"""Whether a frame shows just what an earlier one did, but for the sensor's noise."""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.frame import Frame
from sal_ros.optical_flow import Glimpse


class StillnessRules(NamedTuple):
    """A change has to fill 2x2 samples, as the smallest objects do and noise does not."""

    color: int = 16  # levels in any channel
    depth: float = 0.02  # 1/m; a triangulating sensor's noise is the same at any inverse depth
    pose: float = 0.003  # metres, and radians


STILLNESS = StillnessRules()
_BLOCK = np.ones((2, 2), np.uint8)


def is_unchanged(earlier: Frame, before: Glimpse, frame: Frame, now: Glimpse) -> bool:
    """Both have the same size, and both or neither have depth and a pose."""
    if frame.late_pose:  # Only searches that lie close together can place it.
        return False
    if frame.pose is not None and np.abs(frame.pose - earlier.pose).max() > STILLNESS.pose:
        return False
    colors = (
        cv2.resize(each.color, now.grey.shape[::-1], interpolation=cv2.INTER_AREA)
        for each in (before, now)
    )
    if _has_block(cv2.inRange(cv2.absdiff(*colors), (0,) * 3, (STILLNESS.color,) * 3) == 0):
        return False
    if frame.depth is None or earlier.depth is None:
        return True
    samples = np.s_[:: max(len(frame.depth) // len(now.grey), 1)]
    inverses = [1 / depth[samples, samples] for depth in (earlier.depth, frame.depth)]
    return not _has_block(np.abs(inverses[0] - inverses[1]) > STILLNESS.depth)


def _has_block(mask: np.ndarray) -> bool:
    return bool(cv2.erode(mask.view(np.uint8), _BLOCK, borderValue=(0,)).any())
