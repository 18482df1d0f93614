"""The motions that correct the map when the camera's path turns out to be wrong."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.geometry.poses import CoordinateFrame, Pose


class Discrepancy(NamedTuple):
    """Two poses of one camera at one moment: where it was taken to be, and where it is."""

    assumed: Pose
    actual: Pose
    scale: float = 1.0  # by which lengths around the camera grow, if they came from colour alone

    @property
    def motion(self) -> np.ndarray:
        """The 4x4 similarity of the world that takes the assumed pose to the actual one."""
        return (self.actual.matrix * (*[self.scale] * 3, 1)) @ self.assumed.inverse

    @property
    def length(self) -> float:
        """The size of the motion in metres: the camera's shift, plus one metre per radian."""
        turn = cv2.Rodrigues(self.motion[:3, :3] / self.scale)[0].ravel()
        return math.dist(self.assumed.position, self.actual.position) + math.hypot(*turn)

    @property
    def reversed(self) -> "Discrepancy":
        """The discrepancy in the other direction, from the actual pose to the assumed one."""
        return Discrepancy(self.actual, self.assumed, 1 / self.scale)


class Recognition(NamedTuple):
    """A known place that the camera sees again, and the pose that this gives the camera."""

    discrepancy: Discrepancy
    keyframe: int  # the id of the keyframe on which that place hangs


class MapCorrection(NamedTuple):
    """The motion of each keyframe that has moved. Whatever hangs on a keyframe moves with it."""

    world: CoordinateFrame  # the coordinate frame whose contents move
    target: CoordinateFrame  # their frame afterwards
    motions: dict[int, np.ndarray]  # 4x4 by keyframe id; under 0, for what hangs on none
    length: float  # that of the `Discrepancy` which caused it
    is_merge: bool = False  # All of `world` moves into `target`, by one similarity.
