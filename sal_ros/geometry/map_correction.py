"""When the camera's path turns out to be wrong, what was seen along it moves."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.geometry.poses import CoordinateFrame, Pose


class MapCorrection(NamedTuple):
    """A motion that takes effect gradually along a stretch of the path.

    All that the camera has seen is anchored to its odometer's reading at the time: metres of
    path, turns included, from which a closed loop is taken out again.
    """

    world: CoordinateFrame  # whose contents move
    target: CoordinateFrame  # where they are afterwards; another if two frames are merged
    motion: np.ndarray  # 4x4, in full
    pivot: np.ndarray  # the place about which a part of it turns
    start: float = -math.inf  # What was seen up to this reading stays,
    end: float = -math.inf  # and what was seen from this one on moves in full.
    moves_past: bool = False  # The other way round, since given poses have the last word.
    closes_loop: bool = False  # The camera is back where it was at `start`.
    is_jump: bool = False  # of the given poses, so that `start` is only a guess

    @classmethod
    def of_pose(cls, wrong: Pose, right: Pose) -> "MapCorrection":
        """Moves everything in the wrong pose's world."""
        return cls(wrong.world, right.world, right.matrix @ wrong.inverse, wrong.position)

    @classmethod
    def merging(cls, first: Pose, second: Pose) -> "MapCorrection":
        """One camera's pose in two coordinate frames. A given frame goes on, or else the older."""
        older, younger = sorted([first, second], key=lambda pose: pose.world.number or 0)
        return cls.of_pose(younger, older)

    @classmethod
    def closing(
        cls, drifted: Pose, known: Pose, start: float, end: float, moves_past: bool = False
    ) -> "MapCorrection":
        """The camera's pose at the `end` of a loop, by its path and by what it saw at `start`."""
        whole = cls.of_pose(known, drifted) if moves_past else cls.of_pose(drifted, known)
        return whole._replace(start=start, end=end, moves_past=moves_past, closes_loop=True)

    @property
    def highest_reading(self) -> float:
        """Of the odometer, and of all anchors, afterwards."""
        return self.start if self.closes_loop else math.inf

    @property
    def length(self) -> float:
        """Metres by which it moves the pivot, and turns what is a metre from there."""
        shift = self.motion[:3, :3] @ self.pivot + self.motion[:3, 3] - self.pivot
        return math.hypot(*shift) + math.hypot(*cv2.Rodrigues(self.motion[:3, :3])[0].ravel())

    def share_at(self, odometer: float) -> float:
        """How much of the motion applies to what was seen at that reading."""
        if odometer >= self.end:
            share = 1.0
        elif odometer <= self.start:
            share = 0.0
        else:
            share = (odometer - self.start) / (self.end - self.start)
        return 1 - share if self.moves_past else share

    def motion_at(self, odometer: float) -> np.ndarray:
        share, part = self.share_at(odometer), np.eye(4)
        if share in (0, 1):
            return self.motion if share else part
        rotation, shift = self.motion[:3, :3], self.motion[:3, 3]
        part[:3, :3] = cv2.Rodrigues(share * cv2.Rodrigues(rotation)[0])[0]
        moved_pivot = self.pivot + share * (rotation @ self.pivot + shift - self.pivot)
        part[:3, 3] = moved_pivot - part[:3, :3] @ self.pivot
        return part

    def applied_to(self, pose: Pose, odometer: float) -> Pose:
        if pose.world != self.world:
            return pose
        return Pose(self.motion_at(odometer) @ pose.matrix, self.target)
