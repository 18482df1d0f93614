"""Chooses the coordinate frame in which candidates are published."""

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from sal_ros.data.candidate import Candidate
from sal_ros.data.result import Result
from sal_ros.data.surface import Surface
from sal_ros.geometry.box import Box, transform


@dataclass(frozen=True)
class Anchor:
    """The coordinate frame and stamp of the published candidates, and the transform into it.

    Given poses put the candidates in the robot's world frame. An estimated trajectory has no frame
    in the robot's TF, so its candidates are published in the camera's frame.
    """

    stamp_ns: int = 0
    frame_id: str = ""
    # The map's coordinate frame. A box in any other has no known place in `frame_id`.
    tracked_in: str | None = None
    # The 4x4 transform from `tracked_in` to `frame_id`.
    motion: np.ndarray = field(default_factory=lambda: np.eye(4))

    @property
    def is_in_world(self) -> bool:
        """True if the published frame is the robot's world frame, and not the camera's."""
        return self.frame_id == self.tracked_in

    def after(self, result: Result) -> "Anchor":
        """Return the anchor that holds once `result` has been processed."""
        frame, stamp = result.frame, result.frame.stamp_ns or 0
        if result.world_frame == frame.world_frame:
            return Anchor(stamp, frame.world_frame, frame.world_frame)
        # During a gap in TF, the candidates stay in the world frame.
        if self.is_in_world:
            return dataclasses.replace(self, stamp_ns=stamp)
        if result.pose is None:
            return Anchor(stamp, frame.frame_id)
        return Anchor(stamp, frame.frame_id, result.world_frame, np.linalg.inv(result.pose))

    def box_of(self, candidate: Candidate) -> Box | None:
        """Return a candidate's box in the published frame, or None if its place is not known."""
        return self.placed(candidate.box)

    def placed(self, box: Box | None) -> Box | None:
        """Transform a box into the published frame, or return None if its place is not known."""
        if box and box.frame_id == self.tracked_in:
            return box.transformed(self.motion, self.frame_id)
        return None

    def placed_surface(self, surface: Surface) -> Surface | None:
        """Transform a surface into the published frame, or return None if its place is unknown."""
        if surface.frame_id != self.tracked_in:
            return None
        up, outline = self.motion[:3, :3] @ surface.up, transform(self.motion, surface.outline)
        height = surface.height + float(up @ self.motion[:3, 3])
        return dataclasses.replace(
            surface, frame_id=self.frame_id, height=height, up=up, outline=outline
        )

    def points_of(self, candidate: Candidate) -> tuple[np.ndarray, np.ndarray]:
        """Return a candidate's Nx3 points in the published frame, in metres, and Nx3 RGB."""
        cloud = candidate.cloud
        if cloud and cloud.frame_id == self.tracked_in:
            return transform(self.motion, cloud.points), cloud.colors
        return np.empty((0, 3)), np.empty((0, 3), np.uint8)
