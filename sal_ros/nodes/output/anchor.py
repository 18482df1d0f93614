"""The frame in which candidates are reported."""

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from sal_ros.data.candidate import Candidate
from sal_ros.data.result import Result
from sal_ros.geometry.box import Box, transform


@dataclass(frozen=True)
class Anchor:
    """An estimated trajectory is no map of the robot's, so its boxes go into the camera's frame."""

    stamp_ns: int = 0
    frame_id: str = ""
    tracked_in: str | None = None  # What is tracked in any other frame has no known place.
    motion: np.ndarray = field(default_factory=lambda: np.eye(4))  # from there to `frame_id`

    def after(self, result: Result) -> "Anchor":
        frame, stamp = result.frame, result.frame.stamp_ns or 0
        if result.world_frame == frame.world_frame:
            return Anchor(stamp, frame.world_frame, frame.world_frame)
        if self.frame_id == self.tracked_in:  # A gap in TF moves nothing in the world.
            return dataclasses.replace(self, stamp_ns=stamp)
        if result.pose is None:
            return Anchor(stamp, frame.frame_id)
        return Anchor(stamp, frame.frame_id, result.world_frame, np.linalg.inv(result.pose))

    def box_of(self, candidate: Candidate) -> Box | None:
        return self.placed(candidate.box)

    def placed(self, box: Box | None) -> Box | None:
        if box and box.frame_id == self.tracked_in:
            return box.transformed(self.motion, self.frame_id)
        return None

    def points_of(self, candidate: Candidate) -> tuple[np.ndarray, np.ndarray]:
        """Nx3 metres and Nx3 RGB."""
        cloud = candidate.cloud
        if cloud and cloud.frame_id == self.tracked_in:
            return transform(self.motion, cloud.points), cloud.colors
        return np.empty((0, 3)), np.empty((0, 3), np.uint8)
