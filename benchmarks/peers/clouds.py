"""Turns a frame into the cloud that a peer segments, and its segments back into a label image."""

from typing import NamedTuple

import numpy as np

from sal_ros import Config, Frame
from sal_ros.evaluation.truth import SMALLEST_OBJECT

FARTHEST = 3.0  # metres; farther depth is noise to the peers, and costs them time


class Labelling(NamedTuple):
    """A method's label image for one frame, and the seconds that the method took."""

    labels: np.ndarray  # HxW: objects from 1 up
    seconds: float


class FrameCloud:
    """A frame's points up to `FARTHEST` away, in the camera's frame."""

    def __init__(self, frame: Frame) -> None:
        assert frame.depth is not None and frame.camera is not None
        self._used = frame.depth <= FARTHEST
        rays = frame.camera.ray_image(*frame.depth.shape)
        self.points = rays[self._used] * frame.depth[self._used, None]  # Nx3 float32

    def objects(self, segments: np.ndarray) -> np.ndarray:
        """Return the HxW label image for the points' segment numbers, of which 0 is none.

        Segments that are too small to be scored, or larger than sal_ros accepts, are left out.
        """
        numbers, count = np.zeros(segments.max(initial=0) + 1, np.int32), 0
        for segment in np.flatnonzero(np.bincount(segments)[1:] >= SMALLEST_OBJECT) + 1:
            if np.ptp(self.points[segments == segment], axis=0).max() <= Config.max_size:
                numbers[segment] = count = count + 1
        labels = np.zeros(self._used.shape, np.int32)
        labels[self._used] = numbers[segments]
        return labels
