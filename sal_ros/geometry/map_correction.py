"""The motion that corrects the map when the camera's path turns out to be wrong."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.geometry.poses import CoordinateFrame, Pose


class MapCorrection(NamedTuple):
    """A motion of the map that takes effect gradually along a stretch of the camera's path.

    Everything that the camera has seen is anchored to the odometer's reading at that time. The
    odometer counts metres of path, turns included, and is set back when a loop closes.
    """

    world: CoordinateFrame  # the coordinate frame whose contents move
    target: CoordinateFrame  # their frame afterwards, which differs if two frames are merged
    motion: np.ndarray  # the whole 4x4 motion
    pivot: np.ndarray  # the point about which a partial motion rotates
    start: float = -math.inf  # What was seen up to this odometer reading stays in place.
    end: float = -math.inf  # What was seen from this odometer reading on moves in full.
    # The earlier part moves instead, because the latest given pose is trusted.
    moves_past: bool = False
    closes_loop: bool = False  # The camera is back where it was at `start`.
    is_jump: bool = False  # The given poses have jumped, so `start` is only a guess.

    @classmethod
    def of_pose(cls, wrong: Pose, right: Pose) -> "MapCorrection":
        """Make the correction that moves a whole world so that pose `wrong` becomes `right`."""
        return cls(wrong.world, right.world, right.matrix @ wrong.inverse, wrong.position)

    @classmethod
    def merging(cls, first: Pose, second: Pose) -> "MapCorrection":
        """Make the correction that merges two coordinate frames, from one camera's pose in both.

        A frame of given poses is kept, or else the older frame.
        """
        older, younger = sorted([first, second], key=lambda pose: pose.world.number or 0)
        return cls.of_pose(younger, older)

    @classmethod
    def closing(
        cls, drifted: Pose, known: Pose, start: float, end: float, moves_past: bool = False
    ) -> "MapCorrection":
        """Make the correction that closes a loop between odometer readings `start` and `end`.

        `drifted` is the camera's pose by odometry, and `known` its pose by what it saw at `start`.
        """
        whole = cls.of_pose(known, drifted) if moves_past else cls.of_pose(drifted, known)
        return whole._replace(start=start, end=end, moves_past=moves_past, closes_loop=True)

    @property
    def highest_reading(self) -> float:
        """The highest value that the odometer and any anchor may have after the correction."""
        return self.start if self.closes_loop else math.inf

    @property
    def length(self) -> float:
        """The size of the motion in metres: the pivot's shift, plus one metre per radian."""
        shift = self.motion[:3, :3] @ self.pivot + self.motion[:3, 3] - self.pivot
        return math.hypot(*shift) + math.hypot(*cv2.Rodrigues(self.motion[:3, :3])[0].ravel())

    def share_at(self, odometer: float) -> float:
        """Return the share of the motion that applies to what was seen at that reading."""
        if odometer >= self.end:
            share = 1.0
        elif odometer <= self.start:
            share = 0.0
        else:
            share = (odometer - self.start) / (self.end - self.start)
        return 1 - share if self.moves_past else share

    def motion_at(self, odometer: float) -> np.ndarray:
        """Return the part of the 4x4 motion that applies to what was seen at that reading."""
        share, part = self.share_at(odometer), np.eye(4)
        if share in (0, 1):
            return self.motion if share else part
        rotation, shift = self.motion[:3, :3], self.motion[:3, 3]
        part[:3, :3] = cv2.Rodrigues(share * cv2.Rodrigues(rotation)[0])[0]
        moved_pivot = self.pivot + share * (rotation @ self.pivot + shift - self.pivot)
        part[:3, 3] = moved_pivot - part[:3, :3] @ self.pivot
        return part

    def applied_to(self, pose: Pose, odometer: float) -> Pose:
        """Return the corrected pose for that reading. A pose in another world is unchanged."""
        if pose.world != self.world:
            return pose
        return Pose(self.motion_at(odometer) @ pose.matrix, self.target)
